"""The cycles, logic events and memory accesses of SAPPHIRE's front end."""

import numpy as np
from numpy.typing import NDArray

from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire import front_load
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front import FrontConfig

Size = tuple[int, int]

#: Cycles from one point's last beat until the next one's patch is offered to the S-block.
PLACE_POINT = 7
#: Cycles from the beat before it until a colour or a position can be taken.
DIVISION = f.PIXEL.bits + 3
#: In noise, a pixel is the largest of its 3×3 this often.
_PEAK_SHARE = 1 / 9


def pool_latency(build: SapphireBuild) -> int:
    """The cycles that the S-block's pipeline adds to a patch."""
    return 8 if build.deep_pipelines else 3


def pool_steps(config: FrontConfig, build: SapphireBuild) -> int:
    """The cycles in which the S-block multiplies, for one point."""
    colour_entries = front_load.table_entries(config) - config.entries
    regions, colours = (max(bins // build.s_lanes, 1) for bins in (config.bins, f.BINS // 2))
    return config.entries * regions + colour_entries * colours


def front_events(config: FrontConfig, size: Size, points: float) -> dict[str, float]:
    """A frame's logic events."""
    width, height = config.scaled_size(size)
    unit = f.TRANSFORM_UNIT[config.transform]
    colour_entries = front_load.table_entries(config) - config.entries
    return {
        "pixels": size[0] * size[1],
        "scaled_pixels": width * height,
        "g_macs": width * height * int(np.count_nonzero(config.taps)),
        **{
            f"{each}_pixels": width * height * (each == unit) for each in front_load.TRANSFORM_UNITS
        },
        "pool_macs": points * (config.entries * config.bins + colour_entries * len(f.COLOUR_CELL)),
    }


def front_accesses(
    config: FrontConfig, build: SapphireBuild, size: Size, corners: NDArray[np.int32]
) -> dict[str, tuple[int, int]]:
    """A frame's reads and writes, by the names of `Banks`.

    Those of the tiles and the cells' sums are a little too many, since zeros need none.
    """
    width, height = config.scaled_size(size)
    steps = front_load.g_steps(len(config.kernel), build)
    peaks = round(width * height * _PEAK_SHARE)
    both_ways = {
        "scale_sums": width // 2 * height * (config.scale - 1),
        "tiles": peaks,
        "points": len(corners) + config.tile_grid(size)[1],
    }

    def line_buffer(border: int) -> tuple[int, int]:
        across, down = width - border, height - border
        return across * (down - 1), across * down

    return {name: (count, count) for name, count in both_ways.items()} | {
        "grey_lines": line_buffer(0),
        "maxima": line_buffer(f.HARRIS_WINDOW - 1),
        "smooth_lines": line_buffer(len(config.taps) - 1),
        "taps": (width * height * steps * front_load.tap_tables(build), 0),
        "pooling": (len(corners) * front_load.table_entries(config), 0),
        **_cell_accesses(config, size, corners),
    }


def _cell_accesses(
    config: FrontConfig, size: Size, corners: NDArray[np.int32]
) -> dict[str, tuple[int, int]]:
    across, down = config.cell_grid(size)
    width, height = (side - 2 * config.margin for side in config.scaled_size(size))
    axes, halves = config.bins // 2, config.bins // (f.BINS // 2)
    # T1 gives at most two axes a size.
    sized = 2 if config.transform.startswith("T1") else axes
    sums = width * height * sized
    # Only the cells inside the frame are read.
    first = (corners[:, :2, None] - config.patch_offset) // config.cell
    place = first + np.arange(config.patch_cells)
    inside = (place >= 0) & (place < np.array([[across], [down]]))
    weighed = (inside[:, 1] @ np.count_nonzero(config.weights, axis=0) * inside[:, 0]).sum()
    accesses = {"cell_sums": (sums, sums), "ring": (int(weighed) * halves, across * down * halves)}
    if config.patch_colour:
        samples = width // f.COLOUR_PITCH * -(-height // f.COLOUR_PITCH)
        covered = int(inside.sum(2).prod(1).sum())
        accesses |= {"colour_sums": (samples, samples), "colour_ring": (covered, across * down)}
    return accesses
