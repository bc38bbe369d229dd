"""The logic events and memory accesses of SAPPHIRE's front end."""

import numpy as np
from numpy.typing import NDArray

from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.front import FrontConfig

Size = tuple[int, int]


def front_events(config: FrontConfig, size: Size, points: float) -> dict[str, float]:
    """A frame's logic events."""
    width, height = config.scaled_size(size)
    return {
        "pixels": size[0] * size[1],
        "scaled_pixels": width * height,
        "g_macs": width * height * int(np.count_nonzero(config.taps)),
        "t1_pixels": width * height * config.transform.startswith("T1"),
        "t2_pixels": width * height * config.transform.startswith("T2"),
        "pool_macs": points * config.entries * config.bins,
    }


def front_accesses(
    config: FrontConfig, size: Size, corners: NDArray[np.int32]
) -> dict[str, tuple[int, int]]:
    """A frame's reads and writes, by the names of `Banks`. Tile writes are an upper bound."""
    width, height = config.scaled_size(size)
    tiles_across, tiles_down = config.tile_grid(size)
    cells_across, cells_down = config.cell_grid(size)
    radius, points = config.margin - 1, len(corners)
    smooth_width, smooth_height = width - 2 * radius, height - 2 * radius
    responses_across, responses_down = width - f.HARRIS_WINDOW + 1, height - f.HARRIS_WINDOW + 1
    both_ways = {
        "scale_sums": width * height * (config.scale - 1),
        "tiles": tiles_across * (height - 2 * f.CORNER_MARGIN - tiles_down),
        "points": points + tiles_down,
        "cell_sums": cells_across * (height - 2 * config.margin - cells_down),
    }
    # Only the cells inside the frame are read.
    first = (corners[:, :2, None] - config.patch_offset) // config.cell
    place = first + np.arange(config.patch_cells)
    inside = (place >= 0) & (place < np.array([[cells_across], [cells_down]]))
    reads = (inside[:, 1] @ np.count_nonzero(config.weights, axis=0) * inside[:, 0]).sum()
    return {name: (count, count) for name, count in both_ways.items()} | {
        "maxima": (responses_across * (responses_down - 1), responses_across * responses_down),
        "grey_lines": (width * (height - 1), width * height),
        "smooth_lines": (smooth_width * (smooth_height - 1), smooth_width * smooth_height),
        "ring": (int(reads), cells_across * cells_down),
        "pooling": (points * config.entries, 0),
    }
