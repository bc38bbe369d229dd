"""The array of neuron units (NU)."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.neue.shapes import SUM, delayed, flow, register
from lanner_spec.neue import formats

_LOW_BITS = formats.VALUE_BITS + formats.WEIGHT_BITS - 1
"""The magnitude of every product fits in so many bits."""
FACTOR = data.StructLayout(
    {"once": formats.VALUE_BITS, "thrice": formats.VALUE_BITS + 2, "negative": 1}
)
"""An input as the lanes take it: one and three times its magnitude, and its sign."""


def factor(value: Value) -> Value:
    """An `INPUT` as a `FACTOR`."""
    once = abs(value)[: formats.VALUE_BITS]
    return Cat(once, (once + once.shift_left(1))[: FACTOR["thrice"].width], value[-1])


def operands(lanes: int) -> wiring.Signature:
    """One input, and its weight for every lane. `last` closes a window, and implies `valid`."""
    return flow(value=FACTOR.size, weights=formats.WEIGHT_BITS * lanes, last=1)


class NeuronArray(wiring.Component):
    """Each lane adds up value × weight over a window; the value is broadcast. One per cycle.

    From the second cycle after `i.last`, `sum` is the result of lane `lane`. It stays while the
    next window is added up.

    Weights are `layout.stored_weights`: a sign and a magnitude. Most magnitudes are small, so their
    upper bits rest where two's complement would toggle with every change of sign. A product is
    subtracted as ~(~sum + product). With `dsp`, it is a plain product, for an FPGA's multipliers.

    Only a sum's low half changes with every product. Its carry, -1, 0 or 1, reaches the high half
    a cycle later, and that half is clocked only when the carry is not zero.
    """

    i: Any
    lane: Signal
    sum: Signal

    def __init__(self, lanes: int, dsp: bool = False) -> None:
        self._lanes, self._dsp = lanes, dsp
        super().__init__({"i": In(operands(lanes)), "lane": In(range(lanes)), "sum": Out(SUM)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = self.i
        fresh = Signal(init=1)
        with m.If(i.valid):
            m.d.sync += fresh.eq(i.last)
        added = delayed(m, "added", i.valid)[-1]
        opened = delayed(m, "opened", i.valid & fresh)[-1]
        closed = delayed(m, "closed", i.last)[-1]

        value = FACTOR(i.value)
        results = []
        for lane in range(self._lanes):
            weight = i.weights.word_select(lane, formats.WEIGHT_BITS)
            subtract = weight[-1] ^ value.negative
            flip = subtract.replicate(_LOW_BITS)
            partial = register(f"low{lane}", _LOW_BITS + 2)
            low, carry = partial[:_LOW_BITS], partial[_LOW_BITS:].as_signed()
            high = register(f"high{lane}", SUM.width - _LOW_BITS)
            results.append(register(f"result{lane}", SUM))
            carried = (Mux(opened, 0, high) + carry)[: len(high)]
            total = sum(self._rows(value, weight), Mux(fresh, 0, low) ^ flip)
            over = total[_LOW_BITS]
            with m.If(i.valid):
                m.d.sync += partial.eq(Cat(total[:_LOW_BITS] ^ flip, over, over & subtract))
            with m.If(opened | added & carry[0]):
                m.d.sync += high.eq(carried)
            with m.If(closed):
                # The mask keeps every product's toggles from the flip-flops' inputs.
                m.d.sync += results[-1].eq(Cat(low & closed.replicate(_LOW_BITS), carried))
        m.d.comb += self.sum.eq(Array(results)[self.lane])
        return m

    def _rows(self, value: data.View, weight: Value) -> list[Value]:
        """Terms whose sum is the product of the magnitudes: one for every two bits."""
        bits = weight[:-1]
        magnitude = Cat(bits, weight[-1] & ~bits.any())
        if self._dsp:
            return [value.once * magnitude]
        twice = value.once.shift_left(1)
        rows = []
        for shift in range(0, len(bits) - 1, 2):
            digit = bits[shift : shift + 2]
            row = Mux(digit == 1, value.once, 0) | Mux(digit == 2, twice, 0)
            rows.append((row | Mux(digit == 3, value.thrice, 0)).shift_left(shift))
        top = Mux(magnitude[-2], value.once, 0) | Mux(magnitude[-1], twice, 0)
        return [*rows, top.shift_left(len(bits) - 1)]
