"""One neuron unit (NU): a multiplier and an accumulator, arranged to toggle little."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held, named, one_of, register
from lanner_hw.lib.ports import Port
from lanner_spec.neue.formats import ACCUMULATOR, NARROW_MAGNITUDE, VALUE, WEIGHT

LOW_BITS = VALUE.bits + NARROW_MAGNITUDE.bits + 1
"""The part of a sum that changes with every product. A narrow product fits half its range."""
_TOTAL_BITS = VALUE.bits + WEIGHT.bits
"""That part plus the magnitude of any product."""
_DIGIT_BITS = 2
OFFSET = (1 << LOW_BITS) // 3
"""Where every sum starts: at 0101..., as far as can be from where many bits turn over at once."""

FACTOR = data.StructLayout({"once": VALUE.bits, "thrice": VALUE.bits + 2, "negative": 1})
"""An input as the lanes take it: one and three times its magnitude, and its sign."""
RESULT = data.StructLayout({"low": LOW_BITS, "high": ACCUMULATOR.bits - LOW_BITS, "inverted": 1})
"""A sum, but for its `low` part, which may be `inverted`."""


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
    """With `add`: the total's top bits may change."""
    added: Signal
    opened: Signal
    closed: Signal
    """These three come a cycle after any product, a window's first, and its last."""


STEPS = Steps.signature(multiply=1, add=1, first=1, wide=1, added=1, opened=1, closed=1)


class Lane(wiring.Component):
    """Adds up value × weight from `OFFSET`, and keeps the last window's sum in `result`.

    The weight is a sign and a magnitude. Most magnitudes are small, so their upper bits rest where
    two's complement would toggle with every change of sign. Only magnitudes are multiplied, and a
    product is subtracted as ~(~sum + product). So signs never reach the multiplier, and its rows
    share one adder with the sum. With `dsp`, the product is a plain one with its own register.

    Only the sum's low part changes with every product. What that carries out reaches the high part
    a cycle later, which is clocked only when it changes.
    """

    steps: Steps
    value: data.View
    weight: Signal
    result: data.View

    def __init__(self, *, dsp: bool) -> None:
        self._dsp = dsp
        super().__init__(
            {
                "steps": In(STEPS),
                "value": In(FACTOR),
                "weight": In(WEIGHT.bits),
                "result": Out(RESULT),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        steps = self.steps
        terms, subtract = self._multiply(m)
        low, inverted = register("low", LOW_BITS), register("inverted", 1)
        carry, top = register("carry", 1), register("top", _TOTAL_BITS - LOW_BITS - 1)
        invert = named(m, "invert", subtract ^ inverted & ~steps.first)
        addend = Mux(steps.first, OFFSET, low) ^ invert.replicate(LOW_BITS)
        total = named(m, "total", sum(terms, addend)[:_TOTAL_BITS])
        with m.If(steps.add):
            m.d.sync += [Cat(low, carry).eq(total), inverted.eq(subtract)]
        with m.If(steps.wide):
            m.d.sync += top.eq(total[LOW_BITS + 1 :])

        high = self._carry(m, Cat(carry, top), inverted)
        # The mask keeps every product's toggles from the flip-flops' inputs.
        result = Cat(Mux(steps.closed, low, 0), high, inverted)
        m.d.comb += self.result.eq(held(m, "last_sum", result, steps.closed))
        return m

    def _multiply(self, m: Module) -> tuple[list[Value], Value]:
        """Terms that add up to the product's magnitude, and its sign."""
        value, sign, bits = self.value, self.weight[-1], self.weight[:-1]
        # -0 stands for the most negative weight.
        magnitude = named(m, "magnitude", Cat(bits, sign & ~bits.any()))
        negative = sign ^ value.negative
        if self._dsp:
            product = held(m, "product", value.once * magnitude, self.steps.multiply)
            return [product], held(m, "subtract", negative, self.steps.multiply)
        rows: list[Value] = []
        multiples = {1: value.once, 2: value.once.shift_left(1), 3: value.thrice}
        for shift in range(0, len(magnitude), _DIGIT_BITS):
            digit = magnitude[shift : shift + _DIGIT_BITS]
            possible = [n for n in multiples if n << shift <= -WEIGHT.min]
            row = named(m, f"row{len(rows)}", one_of((digit == n, multiples[n]) for n in possible))
            rows.append(row.shift_left(shift))
        return rows, named(m, "subtract", negative)

    def _carry(self, m: Module, carried: Value, subtract: Value) -> Value:
        """The sum's high part, once `carried` is added to it or subtracted."""
        high = register("high", RESULT["high"].width)
        changes = named(m, "changes", carried.any())
        down = named(m, "down", subtract & changes)
        step = Cat(carried ^ down.replicate(len(carried)), down).as_signed()
        total = named(m, "next_high", (Mux(self.steps.opened, 0, high) + step + down)[: len(high)])
        with m.If(self.steps.opened | self.steps.added & changes):
            m.d.sync += high.eq(total)
        return total
