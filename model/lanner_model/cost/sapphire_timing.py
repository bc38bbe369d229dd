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

from lanner_model.models.sapphire import SapphireModel
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire import front_load, layout
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_formats import CORNER_MARGIN

MEMORY_LATENCY = 20
"""Cycles from a read address to its first beat, unless told otherwise."""

_FRONT_LATENCY = 30
_PLACE_POINT = 13
_PACKET = 13


@dataclass(frozen=True)
class Work:
    """All that a frame's timing depends on."""

    corners: NDArray[np.integer]
    """[T, 2]: x and y in the scaled frame, in the raster order of their tiles."""
    updates: NDArray[np.integer]
    """[T]: how many of each point's posteriors are not zero."""
    polynomial: bool


@dataclass(frozen=True)
class Times:
    """The cycles at which a frame's first and last pixels go in, and its result has come out."""

    first_pixel: float
    last_pixel: float
    result: float


class Durations:
    """Cycles that each block needs, when it waits for nothing."""

    def __init__(self, model: SapphireModel, build: SapphireBuild, memory_latency: int) -> None:
        front, mixture, settings = model.front, model.mixture, model.normalisation
        elements, components = front.dimensions, mixture.components
        self.pool_latency = 9 if build.deep_pipelines else 8
        entries = front.entries * max(front.bins // build.s_lanes, 1)
        self.pool = entries + elements + self.pool_latency

        gain = f.length_format(build.max_dimensions).bits + f.GAIN.bits
        one_pass = 2 * elements + gain + 13
        self.store = 1 + 5 * settings.root
        self.scale = elements + 5 + layout.POSITION_ELEMENTS * settings.position
        self.normalise = one_pass + (settings.passes - 1) * (one_pass + elements - 1)
        self.normalise += layout.POSITION_ELEMENTS * settings.position

        self.words = mixture.dimensions // build.fisher_lanes
        # With one lane the queue is written in every cycle, so it cannot be read meanwhile.
        self.through_queue = 4 + self.words * (build.fisher_lanes == 1)
        self.measure = components * (self.words + 3) + 15
        self.update = 2 * self.words + 11
        self.finish = 2 * mixture.length + 68

        steps = mixture.length // build.svm_lanes + 5
        product = max(f.dot_format(build.max_terms).bits, f.KERNEL.bits) + 2
        self.linear = steps + 2 * product + 6
        self.polynomial = 0.0
        if poly := model.polynomial:
            kernel = (poly.degree + 1) * product + 2
            window = layout.BURST_BEATS * layout.BURSTS_IN_FLIGHT
            beat = max(1, (memory_latency + layout.BURST_BEATS + 2) / window)
            each = max(steps, kernel, layout.vector_beats(poly.length, poly.bits) * beat)
            self.polynomial = memory_latency + steps + (poly.count - 1) * each + kernel + 5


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
        self._ring = build.ring_cells - front_load.RING_MARGIN

        # A place is a cycle of the input as it would run if it never waited for room. Only the
        # last of the lines that make a scaled line waits for the G-block.
        width, height = model.size
        self._step = max(front.scale * pace, front_load.beat(front, build))
        slower = (self._step - front.scale * pace) * (width // front.scale - 1)
        self._line = width * pace + slower
        self._row = front.scale * width * pace + slower
        self._frame = width * height * pace + slower * self._scaled[1]
        # Each write to the ring stops the pooling for a cycle, but a row of tiles has only so many.
        self._point_writes = d.pool / (front.cell * self._row / self._cells[0] - 1)
        self._row_writes = self._cells[0] * front.tile / front.cell
        self._lead = (d.pool - front.dimensions) / front.regions

        self._frames, self._delay, self._freed = 0, 0.0, 0
        self._holds: list[tuple[float, float]] = []
        fifo = build.point_fifo - front_load.FIFO_MARGIN + 1
        self._popped = deque([0.0] * fifo, fifo)
        burst = -(-build.max_dimensions // build.fisher_lanes)
        slots = (build.queue_bytes // build.fisher_lanes - burst + 1) // d.words + 1
        self._loaded = deque([0.0] * slots, slots)
        # When each block is next free.
        self._patches = self._bank = self._normalise = self._fisher = self._svm = 0.0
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
        points = list(zip(found.tolist(), covered.tolist(), work.updates.tolist(), strict=True))

        for row in range(self._tiles[1]):
            own = points[bounds[row] : bounds[row + 1]]
            pool = d.pool + min(self._point_writes, self._row_writes / max(len(own), 1))
            for point in own:
                self._point(*point, pool)
            self._release(start, row)

        last_pixel = self._time(start + self._frame - 1) + 1
        closed = max(self._patches, last_pixel + 2, self._handover, self._bank)
        self._frames += 1
        self._hold(start + front_load.FRAMES_IN_FLIGHT * self._frame, closed)
        self._patches = closed + 1
        self._bank = max(closed + 2, self._normalise)
        self._handover = max(self._bank + 2, self._fisher + 1, self._svm) + d.finish
        self._normalise = self._fisher = self._handover
        self._svm = self._handover + d.linear + work.polynomial * d.polynomial + _PACKET
        self._hold(start + self._window * self._frame, self._svm)
        return Times(first_pixel, last_pixel, self._svm)

    def _point(self, found: float, covered: float, updates: int, pool: float) -> None:
        d = self.durations
        self._hold(found, self._popped[0])
        placed = max(self._patches, self._time(found) + _FRONT_LATENCY) + _PLACE_POINT
        bank_free = self._bank - self._lead - d.pool_latency
        begun = max(placed, self._time(covered) + _FRONT_LATENCY, bank_free)
        self._patches = begun + pool + 2
        self._popped.append(self._patches)
        self._bank = max(self._patches + d.store, self._normalise)
        self._normalise = max(self._bank + d.normalise, self._loaded[0] + d.scale)
        loaded = max(self._normalise + d.through_queue, self._fisher + d.words)
        self._loaded.append(loaded)
        self._fisher = loaded + d.measure + updates * d.update

    def _release(self, start: float, row: int) -> None:
        """A row of tiles is done, so the rows of cells above the next one's patches are freed."""
        front, (across, down) = self._front, self._cells
        ended = start + float(self._place(self._tiles[0], row, front.tile, CORNER_MARGIN))
        self._patches = max(self._patches, self._time(ended) + _FRONT_LATENCY) + 8
        frame, cell = divmod(self._freed + self._ring, across * down)
        full = self._place(cell % across, cell // across, front.cell, front.margin)
        self._hold(frame * self._frame + float(full) + _FRONT_LATENCY, self._patches)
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
