"""The patch tier of the pipeline: which point is pooled next, and which cells may be forgotten."""

from typing import NamedTuple

from amaranth import Array, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.lib.idioms import register, struct_register
from lanner_hw.sapphire.front.raster import setting_ports
from lanner_hw.sapphire.front.ring_space import RingSpace
from lanner_hw.sapphire.front.strongest import point_layout
from lanner_hw.sapphire.ports import Values
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.streams import SIZE_BITS

GRID_BITS = SIZE_BITS - exact_log2(f.MIN_CELL)
#: Enough for the rows of cells that one row of tiles can touch.
BAND_BITS = (f.MAX_PATCH_CELLS + f.MAX_TILE // f.MIN_CELL).bit_length()


def column_bits(build: SapphireBuild) -> int:
    """Enough for the count of cells along a line."""
    return min((build.max_line // f.MIN_CELL).bit_length(), GRID_BITS)


def patch_layout(build: SapphireBuild) -> data.StructLayout:
    """A patch to pool, or with `frame_end` the end of a frame.

    `oldest` is the ring address of the oldest row of cells. `row` (the patch's first) and `rows`
    (those that may be read) count from it. `x` and `y` are the point's, in scaled pixels.
    """
    return data.StructLayout(
        {
            "oldest": exact_log2(build.ring_cells),
            "column": signed(column_bits(build) + 1),
            "row": signed(BAND_BITS),
            "rows": BAND_BITS,
            "x": build.x_bits,
            "y": SIZE_BITS,
            "frame_end": 1,
        }
    )


class _Span(NamedTuple):
    """The registers that say which cells a patch covers; see `patch_layout`."""

    column: Signal
    row: Signal
    rows: Signal


class Patches(wiring.Component):
    """Turns each point into a patch once its cells are in the ring, and frees rows behind it.

    `cell_written` and `row_written` follow the ring's writes, and `room` falls before it is full.
    A patch is accepted when it has been pooled, and its point after that. `corner` gives x, y and
    response of each point kept, and `points` counts them. A frame's end waits for `frame_in`, which
    says that all its pixels have arrived; a frame that does not fit has only its end. 7 cycles
    between patches.
    """

    i: stream.Interface
    o: stream.Interface
    corner: Values
    points: Signal
    cell_written: Signal
    row_written: Signal
    room: Signal
    frame_in: Signal
    fits: Signal
    cells_across: Signal
    cells_down: Signal
    last_in_tile: Signal
    max_points: Signal
    large_cells: Signal
    patch_cells: Signal
    patch_offset: Signal
    active: Signal

    def __init__(self, build: SapphireBuild) -> None:
        self._ring = RingSpace(depth=build.ring_cells, row_bits=column_bits(build))
        self._point, self._deep = (
            struct_register("point", point_layout(build)),
            build.deep_pipelines,
        )
        self._top = Signal(GRID_BITS, name="top")  # the oldest row of cells in the ring
        self._target = register("target", signed(GRID_BITS + 2))  # the first row that is needed
        self._waiting = Signal(name="waiting")
        super().__init__(
            {
                "i": In(stream.Signature(point_layout(build))),
                "o": Out(stream.Signature(patch_layout(build))),
                "corner": Out(Values.signature(payload=f.RESPONSE.shape)),
                "points": Out(f.MAX_POINTS.bit_length()),
                "room": Out(1),
                **dict.fromkeys(("cell_written", "row_written", "frame_in", "fits"), In(1)),
                "cells_across": In(column_bits(build)),
                "cells_down": In(GRID_BITS),
                **setting_ports(
                    "last_in_tile", "max_points", "large_cells", "patch_cells", "patch_offset"
                ),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ring = ring = self._ring
        m.d.comb += [
            ring.cell_written.eq(self.cell_written),
            ring.row_written.eq(self.row_written),
            ring.row_cells.eq(self.cells_across),
            self.room.eq(ring.room),
            self.o.payload.oldest.eq(ring.oldest),
            self.active.eq(ring.active | self.corner.valid | ~self._waiting),
        ]
        patch = self.o.payload
        span = _Span(*(register(name, patch[name].shape()) for name in _Span._fields))
        m.d.comb += [patch.column.eq(span.column), patch.row.eq(span.row), patch.rows.eq(span.rows)]
        m.d.comb += [patch.x.eq(self._point.x), patch.y.eq(self._point.y)]
        report = self._report_corner(m)
        if not self._deep:
            m.d.comb += self._point.eq(self.i.payload)
        with m.FSM(name="patches"):
            with m.State("NEXT"):
                with m.If(self.i.valid):
                    if self._deep:
                        m.d.sync += self._point.eq(self.i.payload)
                    m.next = "LOOK"
                with m.Elif(self.frame_in & ~self.fits):
                    m.next = "CLOSE"
                with m.Else():
                    m.d.comb += self._waiting.eq(1)
            self._point_states(m, report, span)
            self._row_states(m)
        return m

    def _point_states(self, m: Module, report: Signal, span: _Span) -> None:
        """Place a point's patch, wait for its cells, and offer it."""
        point, (column, row, rows) = self._point, span
        rows_left, reach = register("rows_left", GRID_BITS), Signal(BAND_BITS)
        with m.State("LOOK"):
            with m.If((point.response != 0) & (self.points != self.max_points)):
                m.next = "PLACE"
            with m.Else():
                m.next = "LEAVE"
        with m.State("PLACE"):
            m.d.comb += report.eq(1)
            m.d.sync += [
                column.eq(self._first_cell(point.x)),
                self._target.eq(self._first_cell(point.y)),
                rows_left.eq(self.cells_down - self._top),
                self.points.eq(self.points + 1),
            ]
            m.next = "FIRST_ROW"
        with m.State("FIRST_ROW"):
            m.d.sync += row.eq(self._target - self._top)
            m.next = "LAST_ROW"
        with m.State("LAST_ROW"):
            m.d.comb += reach.eq(row + self.patch_cells)
            m.d.sync += rows.eq(Mux(reach < rows_left, reach, rows_left))
            m.next = "AWAIT_CELLS"
        with m.State("AWAIT_CELLS"):
            with m.If(self._ring.rows >= rows):
                m.next = "POOL"
            with m.Else():
                m.d.comb += self._waiting.eq(1)
        with m.State("POOL"):
            m.d.comb += [self.o.valid.eq(1), self._waiting.eq(~self.o.ready)]
            with m.If(self.o.ready):
                m.next = "LEAVE"

    def _row_states(self, m: Module) -> None:
        """After a row of tiles, free the cells that no later patch needs; then close the frame."""
        point, top, target = self._point, self._top, self._target
        tile_y = Signal(SIZE_BITS + 1, init=f.CORNER_MARGIN)  # the row's first line
        with m.State("LEAVE"):
            with m.If(point.row_end):
                m.d.sync += tile_y.eq(tile_y + self.last_in_tile + 1)
                m.next = "AIM"
            with m.Else():
                m.d.comb += self.i.ready.eq(1)
                m.next = "NEXT"
        with m.State("AIM"):
            m.d.sync += target.eq(Mux(point.frame_end, self.cells_down, self._first_cell(tile_y)))
            m.next = "CHECK"
        with m.State("CHECK"):
            with m.If(top >= target):
                m.next = "ROW_DONE"
            with m.Elif(self._ring.rows != 0):
                m.next = "RELEASE"
            with m.Else():
                m.d.comb += self._waiting.eq(1)
        with m.State("RELEASE"):
            m.d.comb += self._ring.release.eq(1)
            m.d.sync += top.eq(top + 1)
            m.next = "CHECK"
        with m.State("ROW_DONE"):
            with m.If(~point.frame_end):
                m.d.comb += self.i.ready.eq(1)
                m.next = "NEXT"
            with m.Elif(self.frame_in):
                m.d.comb += self.i.ready.eq(1)
                m.next = "CLOSE"
            with m.Else():
                m.d.comb += self._waiting.eq(1)
        with m.State("CLOSE"):
            m.d.comb += [self.o.valid.eq(1), self.o.payload.frame_end.eq(1)]
            m.d.comb += self._waiting.eq(~self.o.ready)
            with m.If(self.o.ready):
                m.d.sync += [top.eq(0), tile_y.eq(tile_y.init), self.points.eq(0)]
                m.next = "NEXT"

    def _first_cell(self, place: Value) -> Value:
        """The first row or column of the patch round a corner."""
        return (place - self.patch_offset).shift_right(exact_log2(f.MIN_CELL)) >> self.large_cells

    def _report_corner(self, m: Module) -> Signal:
        """Give `corner` the point's three parts. Returns the pulse that starts them."""
        point, start = self._point, Signal(name="report")
        parts = Array([0, point.response, point.y, point.x])
        parts_left = Signal(range(len(parts)))
        m.d.comb += [
            self.corner.valid.eq(parts_left != 0),
            self.corner.payload.eq(parts[parts_left]),
        ]
        with m.If(start | self.corner.valid):
            m.d.sync += parts_left.eq(parts_left - 1)
        return start
