"""The zero checker, which passes on only the inputs that are worth multiplying."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import (
    held_in_parts,
    hold,
    lowest_bit,
    named,
    one_of,
    struct_register,
    tree_sum,
)
from lanner_hw.neue.block import Block
from lanner_hw.neue.pacer import Pacer
from lanner_hw.neue.shapes import (
    INPUTS,
    NIBBLE,
    OFFSET_BITS,
    PICKED,
    Move,
    Picked,
    last_lane,
    pass_shape,
    window_bytes,
)
from lanner_spec.neue import layout
from lanner_spec.neue.build import PARTIAL_BYTES, WORD_BYTES, NeueBuild

_FINE_BITS = 5
_BYTES = range(WORD_BYTES)
_PLACES = 2 * WORD_BYTES
"""In a word: one for each nibble. An input that fills a byte has the place of its lower nibble."""
_ALL = (1 << WORD_BYTES) - 1
_CHANNELS = sum(1 << n for n in _BYTES if (n + 1) % PARTIAL_BYTES)
"""The bytes of a word of pixels that hold a colour."""


class ZeroChecker(Block):
    """Tests a word's inputs at once, then gives the non-zero ones, with their places in the window.

    A word has 8 inputs, or 16 if `layer.packed`. It takes a cycle per non-zero input, and one if it
    has none. A window whose last word has none is closed by a zero with index 0. A fill gives a
    place for each of its bytes. Windows close no faster than `layer.spacing` allows; `move` and
    `tail` describe the last one closed. `macs` and `skipped` count. Latency 2.
    """

    layer: data.View
    i: stream.Interface
    o: Picked
    move: Signal
    tail: Signal
    macs: Signal
    skipped: Signal

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        super().__init__(
            {
                "layer": In(pass_shape(build)),
                "i": In(stream.Signature(INPUTS)),
                "o": Out(PICKED),
                "move": Out(Move),
                "tail": Out(1),
                "macs": Out(range(build.paired_lanes + 1)),
                "skipped": Out(range(_PLACES + 1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.pacer = pacer = Pacer(self._build)
        word, loaded, packed = struct_register("word", INPUTS), Signal(), self.layer.packed
        # The places of `word` that are still to go. The upper nibbles' are clocked only if in use.
        lower, upper = Signal(WORD_BYTES), Signal(WORD_BYTES)
        pending = named(m, "pending", Cat(Cat(lower[n], upper[n] & packed) for n in _BYTES))
        pick = named(m, "pick", lowest_bit(pending))
        rest = named(m, "rest", pending & ~pick)
        final_pick = named(m, "final_pick", ~rest.any())
        closes = named(m, "closes", final_pick & word.tag.last)

        m.d.comb += self.i.ready.eq(~loaded | final_pick & ~(word.tag.last & pacer.draining))
        taking = named(m, "taking", self.i.valid & self.i.ready)
        wanted_lower, wanted_upper = self._test(m, word, taking)
        with m.If(self.i.ready):
            m.d.sync += loaded.eq(self.i.valid)
        with m.If(taking | loaded & ~final_pick):
            m.d.sync += lower.eq(Mux(taking, wanted_lower, rest[::2]))
            with m.If(packed):
                m.d.sync += upper.eq(Mux(taking, wanted_upper, rest[1::2]))

        picking = loaded & (~final_pick | self.i.ready & (pending.any() | word.tag.last))
        self._give(m, word, named(m, "picking", picking), pick, closes)
        m.d.comb += [
            pacer.layer.eq(self.layer),
            pacer.tag.eq(word.tag),
            pacer.closing.eq(loaded & closes & ~pacer.draining),
            self.move.eq(pacer.move),
            self.tail.eq(pacer.tail),
            self.active.eq(self.i.valid | loaded | pacer.draining | self.o.valid),
        ]
        return m

    def _test(self, m: Module, word: data.View, taking: Value) -> tuple[Value, Value]:
        """Take a word in, and count its zeros. The results mark the places to pass on."""
        given, tag, packed = self.i.payload.bytes, self.i.payload.tag, self.layer.packed
        in_window = named(m, "in_window", window_bytes(tag))
        stored = Mux(tag.padding | tag.fill, 0, Mux(self.layer.pixels, _CHANNELS, _ALL))
        inputs = named(m, "inputs", in_window & stored)
        low_set = named(m, "low_set", inputs & Cat(given[n][:NIBBLE].any() for n in _BYTES))
        high_set = named(m, "high_set", inputs & Cat(given[n][NIBBLE:].any() for n in _BYTES))
        nonzero = named(m, "nonzero", low_set | high_set)
        lower = named(m, "lower_set", Mux(packed, low_set, nonzero))
        zeros = named(m, "zeros", Cat(inputs & ~lower, Mux(packed, inputs & ~high_set, 0)))
        with m.If(taking):
            m.d.sync += word.tag.eq(tag)
            zero_count = hold(m, "zero_count", tree_sum([zeros[n] for n in range(_PLACES)]))
        for half in (slice(0, PARTIAL_BYTES), slice(PARTIAL_BYTES, WORD_BYTES)):
            with m.If(taking & nonzero[half].any()):
                m.d.sync += word.bytes[half].eq(given[half])

        just_taken = Signal()
        m.d.sync += just_taken.eq(taking)
        m.d.comb += self.skipped.eq(Mux(just_taken, zero_count, 0))
        return Mux(tag.fill, in_window, lower), high_set

    def _give(self, m: Module, word: data.View, picking: Value, pick: Value, closes: Value) -> None:
        """Put out the input that `pick` marks, and count its MACs."""
        tag, layer, bits = word.tag, self.layer, word.bytes.as_value()
        chosen = named(m, "chosen", Mux(tag.fill, 0, pick))
        low = one_of((chosen[n], bits.word_select(n, NIBBLE)) for n in range(_PLACES))
        high = one_of((chosen[2 * n] & ~layer.packed, word.bytes[n][NIBBLE:]) for n in _BYTES)
        picked = named(m, "picked", Cat(low, high))
        place = named(
            m, "place", one_of((pick[n], Const(n, OFFSET_BITS + 1)) for n in range(_PLACES))
        )
        byte = named(m, "byte_index", tag.index + place[1:])
        has_pick = named(m, "has_pick", pick.any())
        index = Mux(layer.packed & ~tag.fill, Cat(place[0], byte), byte)
        index = named(m, "index", Mux(has_pick, index, 0)[: layout.INDEX_BITS])
        m.d.sync += self.o.valid.eq(picking)
        with m.If(picking):
            value = hold(m, "value", Cat(picked, picked[-1] & layer.signed))
            fill, last = hold(m, "fill", tag.fill), hold(m, "last", closes)
            multiplied = hold(m, "multiplied", has_pick & ~tag.fill)
            of_tail = hold(m, "of_tail", tag.tail)
        m.d.comb += [
            self.o.value.eq(value),
            self.o.index.eq(held_in_parts(m, "index", index, picking, _FINE_BITS)),
            self.o.fill.eq(fill),
            self.o.last.eq(last),
        ]
        with m.If(self.o.valid & multiplied):
            m.d.comb += self.macs.eq(last_lane(layer, self._build, of_tail) + 1)
