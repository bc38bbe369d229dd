"""The zero checker, which passes on only the inputs that are worth multiplying."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import one_of, register
from lanner_hw.neue.shapes import INPUT, INPUTS, OFFSET_BITS, PICKED, Move, is_slow, pass_shape
from lanner_spec.neue import layout
from lanner_spec.neue.build import PARTIAL_BYTES, WORD_BYTES, NeueBuild

_ALL = (1 << WORD_BYTES) - 1
_CHANNELS = sum(1 << n for n in range(WORD_BYTES) if (n + 1) % PARTIAL_BYTES)
"""The bytes of a word of pixels that hold a colour."""


class ZeroChecker(wiring.Component):
    """Tests eight inputs at once, then gives the non-zero ones, each with its place in the window.

    A word takes a cycle per non-zero input, and one if it has none. A window whose last word has
    none is closed by a zero with index 0. A fill gives each of its places. Windows close no faster
    than the lanes can be read out; `move` and `tail` describe the last one closed. `macs` and
    `skipped` count. Latency 2.
    """

    layer: data.View
    i: stream.Interface
    o: Any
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
        layer, given = self.layer, self.i.payload
        word: Any = register("word", INPUTS)
        loaded = Signal()
        todo, zeros = register("todo", WORD_BYTES), register("zeros", WORD_BYTES)
        wait, cooling = Signal(range(2 * self._lanes)), Signal()
        tag = word.tag

        below = Signal(WORD_BYTES)  # bit n: some input before byte n is still to go
        m.d.comb += below.eq(Cat(todo[:n].any() for n in range(WORD_BYTES)))
        pick, rest = todo & ~below, todo & below
        final = ~rest.any()
        closing = loaded & final & tag.last & ~cooling
        m.d.comb += self.i.ready.eq(~loaded | final & ~(tag.last & cooling))
        taking = self.i.valid & self.i.ready
        picking = loaded & ~final | loaded & self.i.ready & (todo.any() | tag.last)

        inside = (_ALL << given.tag.low)[:WORD_BYTES] & Const(_ALL) >> ~given.tag.high
        real = Mux(given.tag.padding | given.tag.fill, 0, Mux(layer.pixels, _CHANNELS, _ALL))
        nonzero = Cat(given.bytes[n].any() for n in range(WORD_BYTES))
        with m.If(self.i.ready):
            m.d.sync += loaded.eq(self.i.valid)
        with m.If(taking):
            m.d.sync += [tag.eq(given.tag), zeros.eq(inside & real & ~nonzero)]
            m.d.sync += todo.eq(inside & (real & nonzero | Mux(given.tag.fill, _ALL, 0)))
        with m.Elif(loaded & ~final):
            m.d.sync += todo.eq(rest)

        for half in (slice(0, PARTIAL_BYTES), slice(PARTIAL_BYTES, WORD_BYTES)):
            with m.If(taking & (inside & real & nonzero)[half].any()):
                m.d.sync += word.bytes[half].eq(given.bytes[half])

        with m.If(closing):
            lanes, more = self._lanes, tag.move != Move.END
            m.d.sync += [wait.eq(Mux(is_slow(layer), 2 * lanes - 1, lanes - 1)), cooling.eq(more)]
            m.d.sync += [self.move.eq(tag.move), self.tail.eq(tag.tail)]
        with m.Elif(cooling):
            m.d.sync += [wait.eq(wait - 1), cooling.eq(wait != 1)]

        value, index = register("value", INPUT), register("index", layout.INDEX_BITS)
        fill, last, counts, tail = (register(n, 1) for n in ("fill", "last", "counts", "of_tail"))
        m.d.sync += self.o.valid.eq(picking)
        with m.If(picking):
            byte = one_of((pick[n] & ~tag.fill, word.bytes[n]) for n in range(WORD_BYTES))
            offset = one_of((pick[n], Const(n, OFFSET_BITS)) for n in range(WORD_BYTES))
            m.d.sync += [
                value.eq(Cat(byte, byte[-1] & layer.signed)),
                index.eq(Mux(todo.any(), tag.index + offset, 0)),
                fill.eq(tag.fill),
                last.eq(final & tag.last),
                counts.eq(todo.any() & ~tag.fill),
                tail.eq(tag.tail),
            ]
        m.d.comb += [
            self.o.value.eq(value),
            self.o.index.eq(index),
            self.o.fill.eq(fill),
            self.o.last.eq(last),
        ]

        fresh = Signal()
        m.d.sync += fresh.eq(taking)
        with m.If(fresh):
            m.d.comb += self.skipped.eq(sum(zeros[n] for n in range(WORD_BYTES)))
        with m.If(self.o.valid & counts):
            m.d.comb += self.macs.eq(Mux(tail, layer.last_lane + 1, self._lanes))
        return m
