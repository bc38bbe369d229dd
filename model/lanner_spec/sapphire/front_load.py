"""The front end's part of the memory image, and what a build needs in order to run it."""

import math

import numpy as np
from numpy.typing import NDArray

from lanner_spec.bits import pack_fields, power_of_two
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.build import LINE_STEP, SapphireBuild
from lanner_spec.sapphire.front import FrontConfig
from lanner_spec.streams import SIZE_BITS, WORD_BYTES

SETTINGS_BASE, TAPS_BASE, POOLING_BASE, FRONT_END = 0x0000, 0x1000, 0x2000, 0x4000

#: The fewest cycles from one scaled pixel to the next. At scale 4 they are this far apart anyway.
BEAT = 4
#: The build parameter that each code of the setting `transform` needs.
TRANSFORM_UNITS = ("t1", "t2", "t3", "t4")
_STEP_BITS = (f.MAX_KERNEL**2 - 1).bit_length()

#: Bits of each setting. One word each, in this order from SETTINGS_BASE.
SETTINGS = {
    "grey": 1,
    "scale_shift": 2,
    "threshold": f.RESPONSE.bits,
    "last_in_tile": (f.MAX_TILE - 1).bit_length(),
    "max_points": f.MAX_POINTS.bit_length(),
    "kernel_radius": (f.MAX_KERNEL // 2).bit_length(),
    "last_pass": (f.MAX_KERNEL - 1).bit_length(),
    "last_step": _STEP_BITS,
    "last_in_beat": _STEP_BITS,
    "transform": (len(TRANSFORM_UNITS) - 1).bit_length(),
    "margin": f.MAX_MARGIN.bit_length(),
    "patch_colour": 1,
    "diagonals": 1,
    "large_cells": 1,
    "patch_cells": f.MAX_PATCH_CELLS.bit_length(),
    "patch_offset": 7,
    "last_bin_entry": 13,
    "last_entry": 13,
    "widest_line": SIZE_BITS,
}

#: The taps of one of the G-block's steps are bytes, lane by lane and row by row. Each four are a
#: word, at TAPS_BASE + word * TAP_STRIDE + step.
TAP_STRIDE = 1 << _STEP_BITS

_CELL_INDEX_BITS = (f.MAX_PATCH_CELLS - 1).bit_length()
#: A pooling entry's fields, from bit 0 of its word up. `last` ends a region.
ENTRY = {"weight": f.WEIGHT.bits, "column": _CELL_INDEX_BITS, "row": _CELL_INDEX_BITS, "last": 1}

#: Room kept for what is still in the pipeline when the input is stopped.
RING_MARGIN, FIFO_MARGIN = 24, 16
#: The input also stops while this many whole frames are waiting.
FRAMES_IN_FLIGHT = 2


def g_steps(side: int, build: SapphireBuild) -> int:
    """The G-block's cycles for each scaled pixel, with a kernel of `side` taps a side."""
    return math.prod(-(-side // size) for size in build.g_array)


def beat(config: FrontConfig, build: SapphireBuild) -> int:
    """The fewest cycles from one scaled pixel to the next."""
    return max(BEAT, g_steps(len(config.kernel), build))


def tap_tables(build: SapphireBuild) -> int:
    """The words that hold a step's taps."""
    return -(-math.prod(build.g_array) // WORD_BYTES)


def table_entries(config: FrontConfig) -> int:
    """The pooling weights that are not zero, and with `patch_colour` one more for each cell."""
    return config.entries + config.patch_colour * config.patch_cells**2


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
        f.TRANSFORM_UNIT[config.transform]: True,
        "colour": config.patch_colour,
        "pooling_entries": table_entries(config),
        "max_dimensions": config.dimensions,
    }


def front_segments(
    config: FrontConfig, size: tuple[int, int], build: SapphireBuild
) -> dict[int, NDArray[np.uint32]]:
    """The load words by address. Raises InputError, naming the parameters, if they do not fit."""
    build.require(needs(config, size))
    values = settings(config, build)
    return {
        SETTINGS_BASE: np.array([values[name] for name in SETTINGS], np.uint32),
        **{TAPS_BASE + n * TAP_STRIDE: words for n, words in enumerate(_taps(config, build))},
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
        "last_pass": (len(config.kernel) - 1) // build.g_rows,
        "last_step": g_steps(len(config.kernel), build) - 1,
        "last_in_beat": beat(config, build) - 1,
        "transform": TRANSFORM_UNITS.index(f.TRANSFORM_UNIT[config.transform]),
        "margin": config.margin,
        "patch_colour": int(config.patch_colour),
        "diagonals": int(config.bins == f.BINS),
        "large_cells": int(config.cell == f.MAX_CELL),
        "patch_cells": config.patch_cells,
        "patch_offset": config.patch_offset,
        "last_bin_entry": config.entries - 1,
        "last_entry": table_entries(config) - 1,
        "widest_line": widest_line(config, build),
    }


def _taps(config: FrontConfig, build: SapphireBuild) -> NDArray[np.uint32]:
    """[word, step]. Steps make every pass up a group of columns before they move left."""
    (rows, lanes), side = build.g_array, len(config.kernel)
    from_newest = np.pad(np.flip(config.kernel), ((0, -side % rows), (0, -side % lanes)))
    by_pass = from_newest.astype(np.uint8).reshape(-(-side // rows), rows, -1, lanes)
    steps = by_pass.transpose(2, 0, 3, 1).reshape(-1, lanes * rows)
    padded = np.pad(steps, ((0, 0), (0, -lanes * rows % WORD_BYTES)))
    return np.ascontiguousarray(padded).view("<u4").T


def _entries(config: FrontConfig) -> NDArray[np.uint32]:
    weights = config.weights
    if config.patch_colour:
        weights = np.concatenate([weights, np.ones_like(weights[:1])])
    region, row, column = np.nonzero(weights)
    last = np.diff(region, append=len(weights))
    fields = {"weight": weights[region, row, column], "column": column, "row": row, "last": last}
    return np.asarray(pack_fields(ENTRY, fields), np.uint32)
