"""The cycles, logic events and memory accesses of SAPPHIRE's front end."""

from collections import deque

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front import FrontConfig
from lanner_spec.sapphire.front_load import RING_MARGIN, passes

Size = tuple[int, int]

# From one point to the next, beyond the table's steps and the descriptor's values; from a pixel to
# its cell or corner; and to close a row of tiles, with each row of cells that it frees.
_POINT_CYCLES, _LATENCY, _ROW_CYCLES, _RELEASE_CYCLES = 22, 38, 5, 2


def point_cycles(config: FrontConfig, build: SapphireBuild) -> int:
    """The S-block's cycles for one point, when nothing stalls it."""
    groups = max(config.bins // build.s_lanes, 1)
    return config.entries * groups + config.dimensions + _POINT_CYCLES


def input_cycles(config: FrontConfig, build: SapphireBuild, size: Size) -> int:
    """The cycles in which a frame enters: its pixels, and any waits for the G-block's passes."""
    wait = max(passes(config, build) - config.scale, 0)
    return size[0] * size[1] + wait * (size[0] // config.scale) * (size[1] // config.scale)


def front_events(config: FrontConfig, size: Size, points: float) -> dict[str, float]:
    """A frame's logic events."""
    width, height = config.scaled_size(size)
    return {
        "pixels": size[0] * size[1],
        "scaled_pixels": width * height,
        "g_macs": width * height * int(np.count_nonzero(config.taps)),
        "t1_pixels": width * height * config.transform.startswith("T1"),
        "pool_macs": points * config.entries * config.bins,
    }


def front_accesses(
    config: FrontConfig, size: Size, corners: NDArray[np.int32]
) -> dict[str, tuple[int, int]]:
    """A frame's reads and writes, by the names of `front_banks`. Tile writes are an upper bound."""
    width, height = config.scaled_size(size)
    tiles_across, tiles_down = config.tile_grid(size)
    cells_across, cells_down = config.cell_grid(size)
    radius, points = config.margin - 1, len(corners)
    smooth_width, smooth_height = width - 2 * radius, height - 2 * radius
    both_ways = {
        "scale_sums": width * height * (config.scale - 1),
        "maxima": (width - f.HARRIS_WINDOW + 1) * (height - f.HARRIS_WINDOW + 1),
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
        "grey_lines": (width * (height - 1), width * height),
        "smooth_lines": (smooth_width * (smooth_height - 1), smooth_width * smooth_height),
        "ring": (int(reads), cells_across * cells_down),
        "pooling": (points * config.entries, 0),
    }


class FrontTimeline:
    """When points are pooled, for frames that are offered back to back at a pixel per cycle.

    A point waits for its corner, its cells and the point before it. The input waits when the ring
    is full. A place in the input is counted in the cycles that it would take with no such wait.
    """

    def __init__(self, config: FrontConfig, build: SapphireBuild, size: Size) -> None:
        self._config, self._size = config, size
        self._point = point_cycles(config, build)
        self._frame = input_cycles(config, build, size)
        self._line = self._frame / size[1] * config.scale
        self._across, self._down = config.cell_grid(size)
        self._ring = build.ring_cells - RING_MARGIN
        self._frames, self._now, self._delay = 0, 0.0, 0.0
        # Places that the input does not pass before a certain time, in order.
        self._holds: deque[tuple[float, float]] = deque()

    @property
    def stalled(self) -> float:
        """The cycles for which the ring has stopped the input so far."""
        return self._delay

    def frame(self, corners: NDArray[np.int32], least: ArrayLike = 0, start: float = 0) -> float:
        """Add a frame, and return the cycle in which its last descriptor is out.

        Each point takes at least `least` cycles (one number, or one for each), and none is begun
        before `start`: that is how the blocks behind hold the front end up.
        """
        config, (width, height) = self._config, self._config.scaled_size(self._size)
        cell, tile, cells = config.cell, config.tile, self._across * self._down
        cycles = np.maximum(np.broadcast_to(least, len(corners)), self._point)
        # The pooling pipeline stands still for each write to the ring.
        writes = np.maximum(self._point * (1 + cells / self._frame) - cycles, 0)
        x, y = (corners[:, :2] - f.CORNER_MARGIN).T // tile
        rows = np.minimum(
            (corners[:, 1] - config.patch_offset) // cell + config.patch_cells, self._down
        )
        ready = np.maximum(
            self._place((x + 1) * tile / width, (y + 1) * tile + 2 * f.CORNER_MARGIN - 1),
            self._place(1, rows * cell + 2 * config.margin - 1),
        )
        self._now, top = max(self._now, start), 0
        for row in range(last := config.tile_grid(self._size)[1]):
            mine = y == row
            for place, length in zip(ready[mine].tolist(), cycles[mine].tolist(), strict=True):
                self._now = max(self._now, self._time(place)) + length
            self._now += min(writes[mine].sum(), self._across * tile / cell)
            line = min((row + 1) * tile + 2 * f.CORNER_MARGIN, height) - 1
            self._now = max(self._now, self._time(float(self._place(1, line))))
            first = (line + 1 - f.CORNER_MARGIN - config.patch_offset) // cell
            freed = (self._down if row == last - 1 else max(first, 0)) - top
            self._now += _ROW_CYCLES + _RELEASE_CYCLES * freed
            if freed:
                self._hold(top * self._across + self._ring)
            top += freed
        self._frames += 1
        return self._now

    def _place(self, along: ArrayLike, line: ArrayLike) -> NDArray[np.float64]:
        """Where a share `along` of a scaled line of the current frame is complete."""
        width, scale = self._size[0], self._config.scale
        line = np.minimum(line, self._size[1] // scale - 1)
        before = (scale - 1) * width
        within = before + np.minimum(along, 1) * (self._line - before)
        return self._frames * self._frame + line * self._line + within

    def _hold(self, cell: int) -> None:
        """The input has waited until now, if it had reached a cell counted from this frame."""
        frames, rest = divmod(cell, self._across * self._down)
        row, column = divmod(rest, self._across)
        line = (row + 1) * self._config.cell + 2 * self._config.margin - 1
        place = float(self._place(column / self._across, line)) + frames * self._frame
        self._holds.append((place + _LATENCY, self._now))

    def _time(self, place: float) -> float:
        """When what the input gives at a place has come through the pipeline."""
        while self._holds and self._holds[0][0] <= place:
            held, until = self._holds.popleft()
            self._delay = max(self._delay, until - held)
        return place + self._delay + _LATENCY
