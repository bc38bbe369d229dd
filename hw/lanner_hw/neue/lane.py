"""One neuron unit (NU): a multiplier and an accumulator, arranged to toggle little."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held, named, one_of, register
from lanner_hw.lib.ports import Port
from lanner_spec.neue.formats import ACCUMULATOR, NARROW_MAGNITUDE, VALUE, WEIGHT

_LOW_BITS = VALUE.bits + NARROW_MAGNITUDE.bits + 1
"""The part of a sum that changes with every product. A narrow product fits half its range."""
_PRODUCT_BITS = (VALUE.max * -WEIGHT.min).bit_length()
"""Of a product's magnitude."""
_DIGIT_BITS = 2
OFFSET = (1 << _LOW_BITS) // 3
"""Where every sum starts: at 0101..., as far as can be from where many bits turn over at once."""

FACTOR = data.StructLayout({"once": VALUE.bits, "thrice": VALUE.bits + 2, "negative": 1})
"""An input as the lanes take it: one and three times its magnitude, and its sign."""


def factor(m: Module, value: Value) -> Value:
    """An input as a `FACTOR`."""
    once = named(m, "magnitude", abs(value)[: VALUE.bits])
    return Cat(once, (once + once.shift_left(1))[: FACTOR["thrice"].width], value[-1])


class Steps(Port):
    """What every lane does in a cycle."""

    multiply: Signal
    """In a `dsp` build, a cycle before `add`."""
    add: Signal
    first: Signal
    """The next product opens a window."""
    wide: Signal
    """With `add`: the product's top bits may change."""
    added: Signal
    opened: Signal
    closed: Signal
    """These three come a cycle after any product, a window's first, and its last."""


STEPS = Steps.signature(multiply=1, add=1, first=1, wide=1, added=1, opened=1, closed=1)


class Lane(wiring.Component):
    """Adds up value × weight from `OFFSET`, and keeps the last window's sum in `result`.

    The weight is a sign and a magnitude. Most magnitudes are small, so their upper bits rest where
    two's complement would toggle with every change of sign. The magnitudes are multiplied first, so
    that the sign stirs only the last adder. With `dsp`, the product is a plain one with its own
    register.

    Only the sum's low part changes with every product. The carry and the product's top bits reach
    the high part a cycle later, and that part is clocked only when they change it.
    """

    steps: Steps
    value: data.View
    weight: Signal
    result: Signal

    def __init__(self, *, dsp: bool) -> None:
        self._dsp = dsp
        super().__init__(
            {
                "steps": In(STEPS),
                "value": In(FACTOR),
                "weight": In(WEIGHT.bits),
                "result": Out(ACCUMULATOR.shape),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        steps = self.steps
        product = self._multiply(m)
        subtract = named(m, "subtract", self.weight[-1] ^ self.value.negative)
        if self._dsp:
            product = held(m, "held_product", product, steps.multiply)
            subtract = held(m, "held_subtract", subtract, steps.multiply)

        # A product is subtracted as ~product + 1.
        term = product[:_LOW_BITS] ^ subtract.replicate(_LOW_BITS)
        low, carry, negative = (
            register("low", _LOW_BITS),
            register("carry", 1),
            register("negative", 1),
        )
        with m.If(steps.add):
            m.d.sync += Cat(low, carry).eq(Mux(steps.first, OFFSET, low) + term + subtract)
            m.d.sync += negative.eq(subtract)
        top = held(m, "top", product[_LOW_BITS:], steps.wide)

        high = self._add_to_high(m, top, carry, negative)
        # The mask keeps every product's toggles from the flip-flops' inputs.
        total = Cat(Mux(steps.closed, low, 0), high)
        m.d.comb += self.result.eq(held(m, "last_sum", total, steps.closed))
        return m

    def _multiply(self, m: Module) -> Signal:
        """The product of the magnitudes, with a row for every two bits of the weight."""
        value, sign, bits = self.value, self.weight[-1], self.weight[:-1]
        # -0 stands for the most negative weight.
        magnitude = named(m, "magnitude", Cat(bits, sign & ~bits.any()))
        if self._dsp:
            return named(m, "product", (value.once * magnitude)[:_PRODUCT_BITS])
        multiples = {1: value.once, 2: value.once.shift_left(1), 3: value.thrice}
        rows = []
        for shift in range(0, len(magnitude), _DIGIT_BITS):
            digit = magnitude[shift : shift + _DIGIT_BITS]
            possible = [n for n in multiples if n << shift <= -WEIGHT.min]
            row = one_of((digit == n, multiples[n]) for n in possible)
            rows.append((shift, named(m, f"row_{shift}", row)))

        # From the top row down, so that the adders of rows that are zero rest. As one sum, the rows
        # would become a carry-save tree, in which every adder toggles.
        _, product = rows.pop()
        for shift, row in reversed(rows):
            joined = Cat(row[:_DIGIT_BITS], row[_DIGIT_BITS:] + product)
            product = named(m, f"product_from_{shift}", joined[: _PRODUCT_BITS - shift])
        return product

    def _add_to_high(self, m: Module, top: Value, carry: Value, negative: Value) -> Value:
        """The sum's high part, with the last product's `top` bits and the low part's `carry`."""
        high = register("high", ACCUMULATOR.bits - _LOW_BITS)
        changes = named(m, "changes", top.any() | (carry ^ negative))
        down = named(m, "down", negative & changes)
        step = Cat(top ^ down.replicate(len(top)), down).as_signed()
        total = Mux(self.steps.opened, 0, high) + step + (carry & changes)
        total = named(m, "next_high", total[: len(high)])
        with m.If(self.steps.opened | self.steps.added & changes):
            m.d.sync += high.eq(total)
        return total
