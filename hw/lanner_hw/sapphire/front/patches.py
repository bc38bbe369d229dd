"""The patch tier of the pipeline: which point is pooled next, and which cells may be forgotten."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.lib.divider import Divider
from lanner_hw.lib.idioms import flow
from lanner_hw.sapphire.front.raster import setting_ports
from lanner_hw.sapphire.front.strongest import POINT
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_load import RING_MARGIN
from lanner_spec.streams import SIZE_BITS

GRID_BITS = SIZE_BITS - exact_log2(f.MIN_CELL)
#: Enough for the rows of cells that one row of tiles can touch.
BAND_BITS = (f.MAX_PATCH_CELLS + f.MAX_TILE // f.MIN_CELL).bit_length()


def patch_layout(build: SapphireBuild) -> data.StructLayout:
    """A patch to pool, or with `frame_end` the end of a frame.

    `oldest` is the ring address of the oldest row of cells. `row` (the patch's first) and `rows`
    (those that may be read) count from it. `x` and `y` are the point's position.
    """
    return data.StructLayout(
        {
            "oldest": exact_log2(build.ring_cells),
            "column": signed(GRID_BITS + 1),
            "row": signed(BAND_BITS),
            "rows": BAND_BITS,
            "x": f.POSITION.bits,
            "y": f.POSITION.bits,
            "frame_end": 1,
        }
    )


class Patches(wiring.Component):
    """Turns each point into a patch once its cells are in the ring, and frees rows behind it.

    `cell_written` and `row_written` follow the ring's writes, and `room` falls before it is full.
    A patch is accepted when it has been pooled. `corner` gives x, y and response of each point
    kept, and `points` counts them. A frame's end waits for `frame_in`, which says that all its
    pixels have arrived; a frame that does not fit has only its end. 14 cycles between patches.
    """

    i: stream.Interface
    o: stream.Interface
    corner: Any
    points: Signal
    cell_written: Signal
    row_written: Signal
    room: Signal
    frame_in: Signal
    fits: Signal
    scaled_width: Signal
    scaled_height: Signal
    cells_across: Signal
    cells_down: Signal
    last_in_tile: Signal
    max_points: Signal
    large_cells: Signal
    patch_cells: Signal
    patch_offset: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._depth = build.ring_cells
        super().__init__(
            {
                "i": In(stream.Signature(POINT)),
                "o": Out(stream.Signature(patch_layout(build))),
                "corner": Out(flow(payload=f.RESPONSE.bits)),
                "points": Out(f.MAX_POINTS.bit_length()),
                "room": Out(1),
                **dict.fromkeys(("cell_written", "row_written", "frame_in", "fits"), In(1)),
                **dict.fromkeys(("scaled_width", "scaled_height"), In(SIZE_BITS)),
                **dict.fromkeys(("cells_across", "cells_down"), In(GRID_BITS)),
                **setting_ports(
                    "last_in_tile", "max_points", "large_cells", "patch_cells", "patch_offset"
                ),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        point: Any = Signal(POINT, reset_less=True)
        patch = self.o.payload
        release, locate = Signal(), Signal()
        rows_held = self._keep_ring(m, release)
        located = self._locate(m, point, locate)

        # The oldest row of cells, and the first line of the current row of tiles.
        top = Signal(GRID_BITS)
        tile_y = Signal(SIZE_BITS + 1, init=f.CORNER_MARGIN)
        target = Signal(signed(GRID_BITS + 2), reset_less=True)
        column, row, rows = (
            Signal(patch[name].shape(), reset_less=True, name=name)
            for name in ("column", "row", "rows")
        )
        m.d.comb += [patch.column.eq(column), patch.row.eq(row), patch.rows.eq(rows)]
        rows_left = Signal(GRID_BITS, reset_less=True)

        with m.FSM():
            with m.State("next"):
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid):
                    m.d.sync += point.eq(self.i.payload)
                    m.next = "look"
                with m.Elif(self.frame_in & ~self.fits):
                    m.next = "close"
            with m.State("look"):
                m.next = "leave"
                with m.If((point.response != 0) & (self.points != self.max_points)):
                    m.next = "place"
            with m.State("place"):
                m.d.comb += locate.eq(1)
                m.d.sync += [
                    column.eq(self._first_cell(point.x)),
                    target.eq(self._first_cell(point.y)),
                    rows_left.eq(self.cells_down - top),
                    self.points.eq(self.points + 1),
                ]
                m.next = "lower"
            with m.State("lower"):
                m.d.sync += row.eq(target - top)
                m.next = "reach"
            with m.State("reach"):
                reach = (row + self.patch_cells)[:BAND_BITS]
                m.d.sync += rows.eq(Mux(reach < rows_left, reach, rows_left))
                with m.If(located):
                    m.next = "wait"
            with m.State("wait"):
                with m.If(rows_held >= rows):
                    m.next = "pool"
            with m.State("pool"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.next = "leave"
            with m.State("leave"):
                with m.If(point.row_end):
                    m.d.sync += tile_y.eq(tile_y + self.last_in_tile + 1)
                    m.next = "aim"
                with m.Else():
                    m.next = "next"
            with m.State("aim"):
                m.d.sync += target.eq(
                    Mux(point.frame_end, self.cells_down, self._first_cell(tile_y))
                )
                m.next = "check"
            with m.State("check"):
                with m.If(top >= target):
                    m.next = "row_done"
                with m.Elif(rows_held != 0):
                    m.next = "release"
            with m.State("release"):
                m.d.comb += release.eq(1)
                m.d.sync += top.eq(top + 1)
                m.next = "check"
            with m.State("row_done"):
                with m.If(~point.frame_end):
                    m.next = "next"
                with m.Elif(self.frame_in):
                    m.next = "close"
            with m.State("close"):
                m.d.comb += [self.o.valid.eq(1), patch.frame_end.eq(1)]
                with m.If(self.o.ready):
                    m.d.sync += [top.eq(0), tile_y.eq(tile_y.init), self.points.eq(0)]
                    m.next = "next"
        return m

    def _first_cell(self, place: Value) -> Value:
        """The first row or column of the patch round a corner."""
        start = place - self.patch_offset
        large, small = (start >> exact_log2(side) for side in (f.MAX_CELL, f.MIN_CELL))
        return Mux(self.large_cells, large, small)

    def _keep_ring(self, m: Module, release: Value) -> Signal:
        """Track the ring's contents, and return the number of whole rows in it."""
        newest, oldest, used = (
            Signal(range(2 * self._depth), name=name) for name in ("newest", "oldest", "used")
        )
        rows_held = Signal(range(self._depth))
        with m.If(self.cell_written):
            m.d.sync += newest.eq(newest + 1)
        with m.If(release):
            m.d.sync += oldest.eq(oldest + self.cells_across)
        with m.If(self.row_written != release):
            m.d.sync += rows_held.eq(rows_held + Mux(release, -1, 1))
        m.d.sync += used.eq(newest - oldest)
        m.d.comb += self.room.eq(used <= self._depth - RING_MARGIN)
        m.d.comb += self.o.payload.oldest.eq(oldest)
        return rows_held

    def _locate(self, m: Module, point: Any, start: Value) -> Value:
        """Report the corner and work out its position. Returns a pulse when both are done."""
        for axis, side in (("x", self.scaled_width), ("y", self.scaled_height)):
            divider = Divider(denominator_bits=SIZE_BITS, quotient_bits=f.POSITION.bits)
            m.submodules[f"position_{axis}"] = divider
            m.d.comb += [
                divider.start.eq(start),
                divider.numerator.eq(Cat(Const(0, f.POSITION.bits), point[axis])),
                divider.denominator.eq(side),
                self.o.payload[axis].eq(divider.quotient),
            ]
        parts = Array([0, point.response, point.y, point.x])
        left = Signal(range(len(parts)))
        with m.If(start | (left != 0)):
            m.d.sync += left.eq(left - 1)
        m.d.comb += [self.corner.valid.eq(left != 0), self.corner.payload.eq(parts[left])]
        return divider.done
