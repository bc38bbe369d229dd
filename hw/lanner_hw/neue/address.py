"""The address generator: every window of a pass, as reads of the activation memory."""

from amaranth import Module, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import named, struct_register
from lanner_hw.neue.block import Block
from lanner_hw.neue.shapes import OFFSET_BITS, pass_shape, read_shape
from lanner_hw.neue.windows import window_shape
from lanner_spec.neue import layout
from lanner_spec.neue.build import WORD_BYTES, NeueBuild


class AddressGenerator(Block):
    """Gives the words that each window of `i` covers, row by row.

    A dense layer is one window of one row. A row that is all padding is one word, which is not
    read. Latency 2; one word per cycle.
    """

    layer: data.View
    i: stream.Interface
    o: stream.Interface

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        super().__init__(
            {
                "layer": In(pass_shape(build)),
                "i": In(stream.Signature(window_shape(build))),
                "o": Out(stream.Signature(read_shape(build))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        has_row, last_word = Signal(), Signal()
        taken = named(m, "taken", self.o.valid & self.o.ready)
        wants_row = named(m, "wants_row", ~self.o.valid | self.o.ready & last_word)
        new_window = named(m, "new_window", self.i.valid & self.i.ready)
        new_row = named(m, "new_row", has_row & wants_row)
        m.d.comb += self.active.eq(new_window | new_row | taken)
        with m.If(wants_row):
            m.d.sync += self.o.valid.eq(has_row)
        row = self._walk_rows(m, new_window, new_row, has_row)
        m.d.comb += self.i.ready.eq(~has_row | new_row & (row.more_rows == 0))
        self._walk_words(m, row, new_row, taken, last_word)
        return m

    def _walk_rows(
        self, m: Module, new_window: Value, new_row: Value, has_row: Signal
    ) -> data.View:
        """The row of the kernel that is to be read next."""
        row = struct_register("row", window_shape(self._build))
        with m.If(new_window):
            m.d.sync += [row.eq(self.i.payload), has_row.eq(1)]
        with m.Elif(new_row):
            m.d.sync += [
                row.start.eq(row.start + self.layer.pitch),
                row.index.eq(row.index + self.layer.span),
                row.line.eq(row.line + 1),
                row.more_rows.eq(row.more_rows - 1),
                has_row.eq(row.more_rows != 0),
            ]
        return row

    def _walk_words(
        self, m: Module, row: data.View, new_row: Value, taken: Value, last_word: Signal
    ) -> None:
        """Step through a row's words. Only the first and the last can hold other bytes."""
        read = struct_register("read", read_shape(self._build))
        words_left = Signal(layout.INDEX_BITS - OFFSET_BITS)
        low = row.start[:OFFSET_BITS]
        high = named(m, "high", (row.last_byte + low)[: layout.INDEX_BITS])
        # A line above the input has wrapped to a large number.
        padding = named(m, "padding", ~row.fill & (row.line >= self.layer.height))
        with m.If(new_row):
            m.d.sync += [
                read.word.eq(row.start[OFFSET_BITS:]),
                read.tag.low.eq(low),
                read.tag.high.eq(high[:OFFSET_BITS]),
                read.tag.padding.eq(padding),
                read.tag.index.eq(row.index - low),
                read.tag.fill.eq(row.fill),
                read.tag.last.eq(~row.fill & (row.more_rows == 0) & ~row.more_columns),
                read.tag.move.eq(row.move),
                read.tag.tail.eq(row.tail),
                words_left.eq(high[OFFSET_BITS:]),
                last_word.eq(padding | (high < WORD_BYTES)),
            ]
        with m.Elif(taken):
            m.d.sync += [
                read.word.eq(read.word + 1),
                read.tag.low.eq(0),
                read.tag.index.eq(read.tag.index + WORD_BYTES),
                words_left.eq(words_left - 1),
                last_word.eq(words_left == 1),
            ]
        m.d.comb += self.o.payload.eq(read)
        with m.If(~last_word):
            m.d.comb += [self.o.payload.tag.high.eq(WORD_BYTES - 1), self.o.payload.tag.last.eq(0)]
