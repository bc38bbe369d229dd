"""The zero checker, which passes on only the inputs that are worth multiplying."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held, hold, lowest_bit, named, one_of, struct_register
from lanner_hw.neue.block import Block
from lanner_hw.neue.shapes import (
    INPUTS,
    OFFSET_BITS,
    PICKED,
    Move,
    Picked,
    is_half_rate,
    pass_shape,
)
from lanner_spec.neue import layout
from lanner_spec.neue.build import PARTIAL_BYTES, WORD_BYTES, NeueBuild

_FINE_BITS = 5
_ALL = (1 << WORD_BYTES) - 1
_CHANNELS = sum(1 << n for n in range(WORD_BYTES) if (n + 1) % PARTIAL_BYTES)
"""The bytes of a word of pixels that hold a colour."""


class ZeroChecker(Block):
    """Tests eight inputs at once, then gives the non-zero ones, each with its place in the window.

    A word takes a cycle per non-zero input, and one if it has none. A window whose last word has
    none is closed by a zero with index 0. A fill gives each of its places. Windows close no faster
    than the lanes can be read out; `move` and `tail` describe the last one closed. `macs` and
    `skipped` count. Latency 2.
    """

    layer: data.View
    i: stream.Interface
    o: Picked
    move: Signal
    tail: Signal
    macs: Signal
    skipped: Signal

    def __init__(self, build: NeueBuild) -> None:
        self._lanes = build.lanes
        super().__init__(
            {
                "layer": In(pass_shape(build)),
                "i": In(stream.Signature(INPUTS)),
                "o": Out(PICKED),
                "move": Out(Move),
                "tail": Out(1),
                "macs": Out(range(build.lanes + 1)),
                "skipped": Out(range(WORD_BYTES + 1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        word, loaded, draining = struct_register("word", INPUTS), Signal(), Signal()
        pending = Signal(WORD_BYTES)  # the bytes of `word` that are still to go
        pick = named(m, "pick", lowest_bit(pending))
        rest = named(m, "rest", pending & ~pick)
        final_pick = named(m, "final_pick", ~rest.any())
        closes = named(m, "closes", final_pick & word.tag.last)

        m.d.comb += self.i.ready.eq(~loaded | final_pick & ~(word.tag.last & draining))
        taking = named(m, "taking", self.i.valid & self.i.ready)
        wanted = self._test(m, word, taking)
        with m.If(self.i.ready):
            m.d.sync += loaded.eq(self.i.valid)
        with m.If(taking):
            m.d.sync += pending.eq(wanted)
        with m.Elif(loaded & ~final_pick):
            m.d.sync += pending.eq(rest)

        self._space_windows(m, word.tag, loaded & closes & ~draining, draining)
        picking = loaded & (~final_pick | self.i.ready & (pending.any() | word.tag.last))
        self._give(m, word, named(m, "picking", picking), pick, closes)
        m.d.comb += self.active.eq(self.i.valid | loaded | draining | self.o.valid)
        return m

    def _test(self, m: Module, word: data.View, taking: Value) -> Value:
        """Take a word in, and count its zeros. The result marks the bytes to pass on."""
        given, tag = self.i.payload.bytes, self.i.payload.tag
        in_window = named(m, "in_window", (_ALL << tag.low)[:WORD_BYTES] & _ALL >> ~tag.high)
        stored = Mux(tag.padding | tag.fill, 0, Mux(self.layer.pixels, _CHANNELS, _ALL))
        inputs = named(m, "inputs", in_window & stored)
        nonzero = named(m, "nonzero", inputs & Cat(given[n].any() for n in range(WORD_BYTES)))
        with m.If(taking):
            m.d.sync += word.tag.eq(tag)
            zeros = hold(m, "zeros", inputs & ~nonzero)
        for half in (slice(0, PARTIAL_BYTES), slice(PARTIAL_BYTES, WORD_BYTES)):
            with m.If(taking & nonzero[half].any()):
                m.d.sync += word.bytes[half].eq(given[half])

        just_taken = Signal()
        m.d.sync += just_taken.eq(taking)
        with m.If(just_taken):
            m.d.comb += self.skipped.eq(sum(zeros[n] for n in range(WORD_BYTES)))
        return Mux(tag.fill, in_window, nonzero)

    def _space_windows(self, m: Module, tag: data.View, closing: Value, draining: Signal) -> None:
        """After a window closes, `draining` stays high for as long as its lanes are read out."""
        cycles_left = Signal(range(2 * self._lanes))
        with m.If(closing):
            m.d.sync += [
                cycles_left.eq(Mux(is_half_rate(self.layer), 2 * self._lanes - 1, self._lanes - 1)),
                draining.eq(tag.move != Move.END),
                self.move.eq(tag.move),
                self.tail.eq(tag.tail),
            ]
        with m.Elif(draining):
            m.d.sync += [cycles_left.eq(cycles_left - 1), draining.eq(cycles_left != 1)]

    def _give(self, m: Module, word: data.View, picking: Value, pick: Value, closes: Value) -> None:
        """Put out the byte that `pick` marks, and count its MACs."""
        tag, places = word.tag, range(WORD_BYTES)
        byte = named(m, "picked", one_of((pick[n] & ~tag.fill, word.bytes[n]) for n in places))
        offset = one_of((pick[n], Const(n, OFFSET_BITS)) for n in places)
        has_pick = named(m, "has_pick", pick.any())
        index = named(m, "index", Mux(has_pick, tag.index + offset, 0)[: layout.INDEX_BITS])
        # The upper bits seldom change, and are clocked only then.
        fine = held(m, "fine_index", index[:_FINE_BITS], picking)
        coarse = Signal(layout.INDEX_BITS - _FINE_BITS, name="coarse_index")
        with m.If(picking & (coarse != index[_FINE_BITS:])):
            m.d.sync += coarse.eq(index[_FINE_BITS:])
        m.d.sync += self.o.valid.eq(picking)
        with m.If(picking):
            value = hold(m, "value", Cat(byte, byte[-1] & self.layer.signed))
            fill, last = hold(m, "fill", tag.fill), hold(m, "last", closes)
            multiplied = hold(m, "multiplied", has_pick & ~tag.fill)
            of_tail = hold(m, "of_tail", tag.tail)
        m.d.comb += [
            self.o.value.eq(value),
            self.o.index.eq(Cat(fine, coarse)),
            self.o.fill.eq(fill),
            self.o.last.eq(last),
        ]
        with m.If(self.o.valid & multiplied):
            m.d.comb += self.macs.eq(Mux(of_tail, self.layer.last_lane + 1, self._lanes))
