"""When each of SAPPHIRE's blocks finishes each point and frame, for frames back to back.

The blocks form a chain of queues. Each point is followed down the chain; a full queue holds back
the block before it, and in the end the pixels. Constants are the pipelines' fixed latencies.
"""

import heapq
import math
from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lanner_model.cost.sapphire_back_timing import BackDurations
from lanner_model.cost.sapphire_front import DIVISION, PLACE_POINT, pool_latency, pool_steps
from lanner_model.models.sapphire import SapphireModel
from lanner_spec.sapphire import front_load, layout
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_formats import BINS, CORNER_MARGIN

MEMORY_LATENCY = 20
"""Cycles from a read address to its first beat, unless told otherwise."""

_CHECKPOINT = 5


@dataclass(frozen=True)
class Work:
    """All that a frame's timing depends on."""

    corners: NDArray[np.integer]
    """[T, 2]: x and y in the scaled frame, in the raster order of their tiles."""
    shared: NDArray[np.bool_]
    """[T, K]: the posteriors that are not zero."""
    polynomial: bool


@dataclass(frozen=True)
class Times:
    """The cycles at which a frame's first and last pixels go in, and its result has come out."""

    first_pixel: float
    last_pixel: float
    result: float


class Durations(BackDurations):
    """Cycles that each block needs, when it waits for nothing."""

    def __init__(self, model: SapphireModel, build: SapphireBuild, memory_latency: int) -> None:
        super().__init__(model, build, memory_latency)
        front = model.front
        self.pool_steps = pool_steps(front, build) + pool_latency(build)
        """Before a descriptor's values go out, or between them."""
        self.lead = front.entries * max(front.bins // build.s_lanes, 1) / front.regions
        """Before the first of them."""
        # The S-block stands still while the N-block takes roots, except that of a region's last.
        hidden = min(self.root, self.lead) * (front.regions - 1) + self.root
        extras = (front.colours + layout.POSITION_VALUES) * DIVISION
        self.pool = self.pool_steps + front.dimensions * (1 + self.root) - hidden + extras


class Timeline:
    """Give it each frame's work in turn. The source offers a pixel every `pace` cycles.

    It goes no more than `window` frames past the start of one whose result is still to come.
    """

    def __init__(
        self,
        model: SapphireModel,
        build: SapphireBuild,
        *,
        memory_latency: int = MEMORY_LATENCY,
        pace: float = 1,
        window: float = math.inf,
    ) -> None:
        self.durations = d = Durations(model, build, memory_latency)
        self._front = front = model.front
        self._scaled, self._cells = front.scaled_size(model.size), front.cell_grid(model.size)
        self._tiles = front.tile_grid(model.size)
        self._window = window
        self._latency = 38 if build.deep_pipelines else 20  # from a pixel to its point or cell
        self._ring = build.ring_cells - front_load.RING_MARGIN

        # A place is a cycle of the input as it would run if it never waited for room. Only the
        # last of the lines that make a scaled line waits for the G-block, and any line after it
        # hides the wait for its last pixel.
        width, height = model.size
        self._step = max(front.scale * pace, front_load.beat(front, build))
        slower = (self._step - front.scale * pace) * (width // front.scale - (front.scale > 1))
        self._line = width * pace + slower
        self._row = front.scale * width * pace + slower
        self._frame = width * height * pace + slower * self._scaled[1]
        # Each write to the ring stops the pooling for a cycle, but a row of tiles has only so many.
        writes = front.bins // (BINS // 2) + front.patch_colour
        self._point_writes = d.pool_steps * writes * self._cells[0] / (front.cell * self._row)
        self._row_writes = writes * self._cells[0] * front.tile / front.cell

        self._frames, self._delay, self._freed = 0, 0.0, 0
        self._holds: list[tuple[float, float]] = []
        fifo = build.point_fifo - front_load.FIFO_MARGIN + 1
        self._popped = deque([0.0] * fifo, fifo)
        burst = -(-build.max_dimensions // build.fisher_lanes)
        slots = (build.queue_bytes // build.fisher_lanes - burst + 1) // d.words + 1
        self._loaded = deque([0.0] * slots, slots)
        # When each block is next free.
        self._patches = self._normalise = self._embed = self._fisher = self._svm = 0.0
        self._handover = 0.0

    def add(self, work: Work) -> Times:
        front, d = self._front, self.durations
        start = self._frames * self._frame
        first_pixel = self._time(start)
        tiles = (work.corners - CORNER_MARGIN) // front.tile
        bounds = np.searchsorted(tiles[:, 1], np.arange(self._tiles[1] + 1)).tolist()
        reach = (work.corners[:, 1] - front.patch_offset) // front.cell + front.patch_cells
        found = start + self._place(tiles[:, 0], tiles[:, 1], front.tile, CORNER_MARGIN)
        covered = start + self._place(self._cells[0], reach - 1, front.cell, front.margin)
        fisher = d.fisher(work.shared).tolist()
        points = list(zip(found.tolist(), covered.tolist(), fisher, strict=True))

        for row in range(self._tiles[1]):
            own = points[bounds[row] : bounds[row + 1]]
            pool = d.pool + min(self._point_writes, self._row_writes / max(len(own), 1))
            for point in own:
                self._point(*point, pool)
            self._release(start, row)

        last_pixel = self._time(start + self._frame - 1) + 1
        closed = max(self._patches, last_pixel + 2, self._handover, self._normalise)
        self._frames += 1
        self._hold(start + front_load.FRAMES_IN_FLIGHT * self._frame, closed)
        self._handover = max(closed + 4, self._fisher + 1, self._svm) + _CHECKPOINT
        self._patches = self._normalise = self._handover
        self._fisher = self._handover + d.finish
        self._svm = self._fisher + d.linear + work.polynomial * d.polynomial + d.packet
        self._hold(start + self._window * self._frame, self._svm)
        return Times(first_pixel, last_pixel, self._svm)

    def _point(self, found: float, covered: float, fisher: int, pool: float) -> None:
        d = self.durations
        self._hold(found, self._popped[0])
        placed = max(self._patches, self._time(found) + self._latency) + PLACE_POINT
        begun = max(placed, self._time(covered) + self._latency, self._normalise - d.lead - 2)
        self._patches = begun + pool
        self._popped.append(self._patches)
        # The E-block waits for room in the queue, and the N-block for the E-block.
        room = self._loaded[0]
        self._normalise = max(
            self._patches + d.normalise, (self._embed if d.embed else room) + d.scale
        )
        self._embed = max(self._normalise, room) + d.embed
        loaded = max(self._embed + d.through_queue, self._fisher + d.words)
        self._loaded.append(loaded)
        self._fisher = loaded + fisher

    def _release(self, start: float, row: int) -> None:
        """A row of tiles is done, so the rows of cells above the next one's patches are freed."""
        front, (across, down) = self._front, self._cells
        ended = start + float(self._place(self._tiles[0], row, front.tile, CORNER_MARGIN))
        self._patches = max(self._patches, self._time(ended) + self._latency) + 8
        frame, cell = divmod(self._freed + self._ring, across * down)
        full = self._place(cell % across, cell // across, front.cell, front.margin)
        self._hold(frame * self._frame + float(full) + self._latency, self._patches)
        top = (CORNER_MARGIN + (row + 1) * front.tile - front.patch_offset) // front.cell
        top = down if row == self._tiles[1] - 1 else min(max(top, 0), down)
        self._freed = (self._frames * down + top) * across

    def _place(
        self,
        column: NDArray[np.integer] | int,
        row: NDArray[np.integer] | int,
        side: int,
        margin: int,
    ) -> NDArray[np.float64]:
        """The place in its frame of the last pixel that a tile or a cell depends on."""
        x = np.minimum((column + 1) * side + 2 * margin, self._scaled[0])
        y = np.minimum((row + 1) * side + 2 * margin, self._scaled[1])
        return np.asarray(y * self._row - self._line + x * self._step, np.float64)

    def _hold(self, place: float, until: float) -> None:
        if until - place > self._delay:
            heapq.heappush(self._holds, (place, until))

    def _time(self, place: float) -> float:
        """When the input passes a place. Places are asked for in order, or else do not matter."""
        while self._holds and self._holds[0][0] <= place:
            held, until = heapq.heappop(self._holds)
            self._delay = max(self._delay, until - held)
        return place + self._delay
