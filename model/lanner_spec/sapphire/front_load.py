"""The front end's part of the memory image, and what a build needs in order to run it."""

import numpy as np
from numpy.typing import NDArray

from lanner_spec.bits import pack_fields, power_of_two
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.build import LINE_STEP, SapphireBuild
from lanner_spec.sapphire.front import FrontConfig
from lanner_spec.streams import SIZE_BITS

SETTINGS_BASE, TAPS_BASE, POOLING_BASE, FRONT_END = 0x0000, 0x0100, 0x2000, 0x4000

#: Bits of each setting. One word each, in this order from SETTINGS_BASE.
SETTINGS = {
    "grey": 1,
    "scale_shift": 2,
    "threshold": f.RESPONSE.bits,
    "last_in_tile": (f.MAX_TILE - 1).bit_length(),
    "max_points": f.MAX_POINTS.bit_length(),
    "kernel_radius": (f.MAX_KERNEL // 2).bit_length(),
    "last_pass": (f.MAX_KERNEL - 1).bit_length(),
    "rectify": 1,
    "diagonals": 1,
    "large_cells": 1,
    "patch_cells": f.MAX_PATCH_CELLS.bit_length(),
    "patch_offset": 7,
    "last_entry": 13,
    "widest_line": SIZE_BITS,
}

#: The tap for the pixel `up` lines above and `left` columns before the newest one is at
#: TAPS_BASE + up * TAP_STRIDE + left.
TAP_STRIDE = 16

_CELL_INDEX_BITS = (f.MAX_PATCH_CELLS - 1).bit_length()
#: A pooling entry's fields, from bit 0 of its word up. `last` ends a region.
ENTRY = {"weight": f.WEIGHT.bits, "column": _CELL_INDEX_BITS, "row": _CELL_INDEX_BITS, "last": 1}

#: Room kept for what is still in the pipeline when the input is stopped.
RING_MARGIN, FIFO_MARGIN = 24, 16
#: The input also stops while this many whole frames are waiting.
FRAMES_IN_FLIGHT = 2


def passes(config: FrontConfig, build: SapphireBuild) -> int:
    """The G-block's cycles for each scaled pixel."""
    return -(-len(config.kernel) // build.g_rows)


def ring_rows(config: FrontConfig) -> int:
    """The rows of cells that the patches of one row of tiles can touch."""
    return config.patch_cells + -(-(config.tile - 1) // config.cell)


def waiting_tile_rows(config: FrontConfig) -> int:
    """The most rows of tiles that are found before the first of them has its cells."""
    return (config.margin + (config.patch + config.cell) // 2) // config.tile + 2


def widest_line(config: FrontConfig, build: SapphireBuild) -> int:
    """The widest scaled frame that the build's line buffers, ring and point FIFO take."""
    cells = (build.ring_cells - RING_MARGIN) // ring_rows(config)
    tiles = (build.point_fifo - FIFO_MARGIN) // waiting_tile_rows(config)
    return min(
        build.max_line,
        cells * config.cell + 2 * config.margin,
        tiles * config.tile + 2 * f.CORNER_MARGIN,
        (1 << SIZE_BITS) - 2,
    )


def needs(config: FrontConfig, size: tuple[int, int]) -> dict[str, int]:
    """The least value of each build parameter that runs the configuration on frames of a size."""
    points = config.tile_grid(size)[0] * waiting_tile_rows(config) + FIFO_MARGIN
    cells = config.cell_grid(size)[0] * ring_rows(config) + RING_MARGIN
    return {
        "max_line": -(-config.scaled_size(size)[0] // LINE_STEP) * LINE_STEP,
        "g_columns": len(config.kernel),
        "point_fifo": power_of_two(points),
        "ring_cells": power_of_two(cells),
        "pooling_entries": config.entries,
        "max_dimensions": config.dimensions,
    }


def front_segments(
    config: FrontConfig, size: tuple[int, int], build: SapphireBuild
) -> dict[int, NDArray[np.uint32]]:
    """The load words by address. Raises InputError, naming the parameters, if they do not fit."""
    build.require(needs(config, size))
    values = settings(config, build)
    taps = np.zeros((f.MAX_KERNEL, TAP_STRIDE), np.uint32)
    taps[: len(config.kernel), : len(config.kernel)] = np.flip(config.kernel)
    return {
        SETTINGS_BASE: np.array([values[name] for name in SETTINGS], np.uint32),
        TAPS_BASE: taps.ravel(),
        POOLING_BASE: _entries(config),
    }


def settings(config: FrontConfig, build: SapphireBuild) -> dict[str, int]:
    """The value of each of SETTINGS."""
    return {
        "grey": int(config.colour == "grey"),
        "scale_shift": config.scale.bit_length() - 1,
        "threshold": config.threshold,
        "last_in_tile": config.tile - 1,
        "max_points": config.max_points,
        "kernel_radius": len(config.kernel) // 2,
        "last_pass": passes(config, build) - 1,
        "rectify": int(config.transform.startswith("T2")),
        "diagonals": int(config.bins == f.BINS),
        "large_cells": int(config.cell == f.MAX_CELL),
        "patch_cells": config.patch_cells,
        "patch_offset": config.patch_offset,
        "last_entry": config.entries - 1,
        "widest_line": widest_line(config, build),
    }


def _entries(config: FrontConfig) -> NDArray[np.uint32]:
    weights = config.weights
    region, row, column = np.nonzero(weights)
    last = np.diff(region, append=config.regions)
    fields = {"weight": weights[region, row, column], "column": column, "row": row, "last": last}
    return np.asarray(pack_fields(ENTRY, fields), np.uint32)
