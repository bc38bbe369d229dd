"""The array of neuron units (NU)."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import delayed, flow, register
from lanner_hw.neue.shapes import SUM
from lanner_spec.neue import formats

_PRODUCT_BITS = formats.VALUE.bits + formats.WEIGHT.bits - 1
"""The magnitude of every product fits in so many bits."""
_LOW_BITS = formats.VALUE.bits + formats.NARROW_MAGNITUDE.bits + 1
"""That of a product with a narrow weight fits in half their range."""
OFFSET = (1 << _LOW_BITS) // 3
"""Where every sum starts: at 0101..., as far as can be from where many bits turn over at once."""
FACTOR = data.StructLayout(
    {"once": formats.VALUE.bits, "thrice": formats.VALUE.bits + 2, "negative": 1}
)
"""An input as the lanes take it: one and three times its magnitude, and its sign."""


def factor(value: Value) -> Value:
    """An `INPUT` as a `FACTOR`."""
    once = abs(value)[: formats.VALUE.bits]
    return Cat(once, (once + once.shift_left(1))[: FACTOR["thrice"].width], value[-1])


def operands(lanes: int) -> wiring.Signature:
    """One input, and its weight for every lane. `last` closes a window, and implies `valid`."""
    return flow(value=FACTOR.size, weights=formats.WEIGHT.bits * lanes, last=1)


class NeuronArray(wiring.Component):
    """Each lane adds up value × weight over a window; the value is broadcast. One per cycle.

    From the second cycle after `i.last`, `sum` is `OFFSET` plus the result of lane `lane`. It stays
    while the next window is added up.

    Weights are `layout.stored_weights`: a sign and a magnitude. Most magnitudes are small, so their
    upper bits rest where two's complement would toggle with every change of sign. The magnitudes
    are multiplied first, so that the sign stirs only the last adder. With `dsp`, theirs is a plain
    product, for an FPGA's multipliers, and everything comes a cycle later.

    Only a sum's low part changes with every product. The carry and the product's top bits reach
    the high part a cycle later, and that part is clocked only when they change it. `narrow`
    promises weights so small that the top bits are zero.
    """

    i: Any
    narrow: Signal
    lane: Signal
    sum: Signal

    def __init__(self, lanes: int, dsp: bool = False) -> None:
        self._lanes, self._dsp = lanes, dsp
        super().__init__(
            {"i": In(operands(lanes)), "narrow": In(1), "lane": In(range(lanes)), "sum": Out(SUM)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = self.i
        # A DSP block and its wires take most of an FPGA's cycle, so its product has a register.
        valid, last = (
            delayed(m, name, flag)[-1] if self._dsp else flag
            for name, flag in (("multiplied", i.valid), ("closing", i.last))
        )
        fresh = Signal(init=1)
        with m.If(valid):
            m.d.sync += fresh.eq(last)
        added = delayed(m, "added", valid)[-1]
        opened = delayed(m, "opened", valid & fresh)[-1]
        closed = delayed(m, "closed", last)[-1]

        value = FACTOR(i.value)
        results = []
        for lane in range(self._lanes):
            weight = i.weights.word_select(lane, formats.WEIGHT.bits)
            subtract = weight[-1] ^ value.negative
            product = Signal(_PRODUCT_BITS, name=f"product{lane}", reset_less=self._dsp)
            if self._dsp:
                sign, subtract = subtract, register(f"subtract{lane}", 1)
                with m.If(i.valid):
                    m.d.sync += [product.eq(self._multiply(value, weight)), subtract.eq(sign)]
            else:
                m.d.comb += product.eq(self._multiply(value, weight))
            # A product is subtracted as ~product + 1.
            term = product[:_LOW_BITS] ^ subtract.replicate(_LOW_BITS)
            partial, negative = register(f"low{lane}", _LOW_BITS + 1), register(f"sign{lane}", 1)
            low, carry = partial[:-1], partial[-1]
            top = register(f"top{lane}", _PRODUCT_BITS - _LOW_BITS)
            with m.If(valid):
                m.d.sync += partial.eq(Mux(fresh, OFFSET, low) + term + subtract)
                m.d.sync += negative.eq(subtract)
            with m.If(valid & (fresh | ~self.narrow)):
                m.d.sync += top.eq(product[_LOW_BITS:])

            high = register(f"high{lane}", SUM.width - _LOW_BITS)
            changes = top.any() | (carry ^ negative)
            down = negative & changes
            step = Cat(top ^ down.replicate(len(top)), down).as_signed()
            carried = (Mux(opened, 0, high) + step + (carry & changes))[: len(high)]
            with m.If(opened | added & changes):
                m.d.sync += high.eq(carried)
            results.append(register(f"result{lane}", SUM))
            with m.If(closed):
                # The mask keeps every product's toggles from the flip-flops' inputs.
                m.d.sync += results[-1].eq(Cat(low & closed.replicate(_LOW_BITS), carried))
        m.d.comb += self.sum.eq(Array(results)[self.lane])
        return m

    def _multiply(self, value: data.View, weight: Value) -> Value:
        """The product of the magnitudes, with a row for every two bits of the weight."""
        bits = weight[:-1]
        magnitude = Cat(bits, weight[-1] & ~bits.any())
        if self._dsp:
            return value.once * magnitude
        twice = value.once.shift_left(1)
        rows = []
        for shift in range(0, len(bits) - 1, 2):
            digit = bits[shift : shift + 2]
            row = Mux(digit == 1, value.once, 0) | Mux(digit == 2, twice, 0)
            rows.append((row | Mux(digit == 3, value.thrice, 0)).shift_left(shift))
        top = Mux(magnitude[-2], value.once, 0) | Mux(magnitude[-1], twice, 0)
        return sum(rows, top.shift_left(len(bits) - 1))
