"""The addresses at which the feature unit reads the image."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held, named, trim
from lanner_hw.neue.features.formats import DESCRIPTOR, PLACE, is_texture
from lanner_hw.neue.features.loops import MOVE, Loops
from lanner_spec.neue.features import INDEX_BITS, MAX_SIDE, STRIDES

_PITCH_BITS = (MAX_SIDE * STRIDES[-1]).bit_length()


class Walker(wiring.Component):
    """Asks on `read` for each pixel that `Loops` visits; `place` goes with the request.

    There are three stages: the move, then the column and the row, then their sum.
    """

    start: Signal
    descriptor: data.View
    read: stream.Interface
    place: data.View

    def __init__(self) -> None:
        super().__init__(
            {
                "start": In(1),
                "descriptor": In(DESCRIPTOR),
                "read": Out(stream.Signature(INDEX_BITS)),
                "place": Out(PLACE),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.loops = loops = Loops()
        advance = named(m, "advance", self.read.ready | ~self.read.valid)
        m.d.comb += [
            loops.start.eq(self.start),
            loops.descriptor.eq(self.descriptor),
            loops.advance.eq(advance),
        ]
        moved, placed = Signal(), Signal()
        with m.If(advance):
            m.d.sync += [moved.eq(loops.place.valid), placed.eq(moved), self.read.valid.eq(placed)]
        stepping = named(m, "stepping", advance & moved)
        adding = named(m, "adding", advance & placed)

        move = MOVE(held(m, "last_move", loops.move.as_value(), loops.place.valid))
        index = self._row(m, move, stepping) + self._column(m, move, stepping)
        m.d.comb += self.read.payload.eq(held(m, "index", trim(index, INDEX_BITS), adding))
        flags = loops.place.as_value()[1:]
        for stage, loading in enumerate((loops.place.valid, stepping, adding)):
            flags = held(m, f"place_{stage}", flags, loading)
        m.d.comb += self.place.eq(Cat(self.read.valid & self.read.ready, flags))
        return m

    def _column(self, m: Module, move: data.View, stepping: Value) -> Signal:
        """The pixel's column. Those at which its sample and strip began are kept to return to."""
        column, sample_column, previous_sample_column, strip_column = (
            Signal(range(MAX_SIDE + 1), name=f"{name}column")
            for name in ("", "sample_", "previous_sample_", "strip_")
        )
        stepped = named(m, "stepped", column + (1 << self.descriptor.stride))
        # Texture strips overlap, since each reads a sample to either side.
        next_strip = Mux(is_texture(self.descriptor), previous_sample_column, stepped)
        line_start = Mux(move.new_strip, Mux(move.first_strip, 0, next_strip), strip_column)
        within_line = Mux(move.new_row & move.same_column, sample_column, stepped)
        next_column = named(m, "next_column", Mux(move.new_line, line_start, within_line))
        with m.If(stepping):
            m.d.sync += column.eq(next_column)
            with m.If(move.new_sample):
                m.d.sync += [
                    sample_column.eq(next_column),
                    previous_sample_column.eq(sample_column),
                ]
            with m.If(move.new_strip):
                m.d.sync += strip_column.eq(next_column)
        return column

    def _row(self, m: Module, move: data.View, stepping: Value) -> Signal:
        """The index of the pixel's row. That at which its line began is kept to return to."""
        d = self.descriptor
        pitch = held(m, "pitch", trim(d.width << d.stride, _PITCH_BITS), self.start)
        row, line_row = Signal(INDEX_BITS), Signal(INDEX_BITS)
        within_strip = Mux(move.new_sample & move.same_row, line_row, row + pitch)
        next_row = named(m, "next_row", Mux(move.new_strip, d.origin, within_strip))
        with m.If(stepping & move.new_row):
            m.d.sync += row.eq(next_row)
        with m.If(stepping & move.new_line):
            m.d.sync += line_row.eq(next_row)
        return row
