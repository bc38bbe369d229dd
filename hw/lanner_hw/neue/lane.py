"""One neuron unit (NU): a multiplier and an accumulator, arranged to toggle little."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held, named, one_of, tree_sum
from lanner_hw.neue.half_sum import NEAR_BITS, STEPS, HalfSum, Steps
from lanner_spec.neue.formats import ACCUMULATOR, VALUE, WEIGHT, Precision
from lanner_spec.neue.weights import PAIRED_MAGNITUDE_BITS

_DIGIT_BITS = 2
_NIBBLE = Precision.INT4.values()
_PRODUCT_BITS = (VALUE.max * -WEIGHT.min).bit_length()

FACTOR = data.StructLayout({"once": VALUE.bits, "thrice": VALUE.bits + 2, "negative": 1})
"""An input as the lanes take it: one and three times its magnitude, and its sign."""


def factor(m: Module, value: Value) -> Value:
    """An input as a `FACTOR`."""
    once = named(m, "magnitude", abs(value)[: VALUE.bits])
    return Cat(once, (once + once.shift_left(1))[: FACTOR["thrice"].width], value[-1])


class Lane(wiring.Component):
    """Adds up value × weight from `SUM_START`, and keeps the last window's sum in `result`.

    The weight is a sign and a magnitude. Most magnitudes are small, so their upper bits rest where
    two's complement would toggle with every change of sign. The magnitudes are multiplied, and the
    product is added or subtracted. With `dsp`, the product is a plain one, and is registered when
    `multiply` is high, a cycle before it is added.

    Only the sum's low half takes the products. Its carry reaches the high half a cycle later, so
    the `high` steps follow the `low` by a cycle, and so does that half of `result`. A `prompt` lane
    shows both halves at once.

    With `paired`, the value has four bits and `weight` holds two weights, as
    `lanner_spec.neue.weights` packs them. The high half then adds up the second one's products, in
    step with the low half.
    """

    multiply: Signal
    low: Steps
    high: Steps
    paired: Signal
    value: data.View
    weight: Signal
    result: Signal

    def __init__(self, *, dsp: bool, prompt: bool) -> None:
        self._dsp, self._prompt = dsp, prompt
        super().__init__(
            {
                "multiply": In(1),
                "low": In(STEPS),
                "high": In(STEPS),
                "paired": In(1),
                "value": In(FACTOR),
                "weight": In(WEIGHT.bits),
                "result": Out(ACCUMULATOR.bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, paired, weight = Module(), self.paired, self.weight
        m.submodules.low_half = low = HalfSum(dsp=self._dsp)
        m.submodules.high_half = high = HalfSum(dsp=self._dsp, term_bits=NEAR_BITS)
        wiring.connect(m, wiring.flipped(self.low), low.steps)
        wiring.connect(m, wiring.flipped(self.high), high.steps)

        # The magnitude's nibbles. -0 stands for the most negative weight.
        sign, second_sign = weight[-1], weight[PAIRED_MAGNITUDE_BITS]
        lower = named(m, "lower", Cat(weight[:PAIRED_MAGNITUDE_BITS], second_sign & ~paired))
        upper = named(m, "upper", Cat(weight[_NIBBLE.bits : -1], sign & ~weight[:-1].any()))
        product, second = (self._plain if self._dsp else self._by_rows)(m, lower, upper)
        wrapped = named(m, "wrapped", low.wrapped & ~paired)
        second_down = self._staged(m, "second_down", second_sign)
        m.d.comb += [
            low.term.eq(self._staged(m, "held_product", product)),
            low.down.eq(self._staged(m, "subtract", sign ^ self.value.negative)),
            low.small.eq(paired),
            low.moves.eq(1),
            high.term.eq(self._staged(m, "held_second", second) | wrapped),
            high.down.eq(Mux(paired, second_down, wrapped & low.wrapped_down)),
            high.small.eq(1),
            high.moves.eq(paired & upper.any() | wrapped),
        ]
        early = self.high.closed & ~paired if self._prompt else 0
        m.d.comb += self.result.eq(Cat(low.last, Mux(early, high.running, high.last)))
        return m

    def _staged(self, m: Module, name: str, value: Value) -> Value:
        """Something made from the operands, as it is when they are added."""
        return held(m, name, value, self.multiply) if self._dsp else value

    def _plain(self, m: Module, lower: Value, upper: Value) -> tuple[Value, Value]:
        """The product of the magnitudes; and the second one, which is zero unless `paired`."""
        once, paired = self.value.once, self.paired
        magnitude = named(m, "magnitude", Cat(lower, Mux(paired, 0, upper[:-1])))
        second = named(m, "second_magnitude", Mux(paired, upper[:PAIRED_MAGNITUDE_BITS], 0))
        # The top bit stands alone and takes long to find, so it bypasses the DSP block.
        product = once * magnitude | Mux(upper[-1], once, 0).shift_left(len(magnitude))
        # This one is too small to be worth a block, and the long wires to it.
        rows = [Mux(second[n], once[: _NIBBLE.bits], 0).shift_left(n) for n in range(len(second))]
        return product[:_PRODUCT_BITS], tree_sum(rows)[:NEAR_BITS]

    def _by_rows(self, m: Module, lower: Value, upper: Value) -> tuple[Value, Value]:
        """The same from a small multiplier for each nibble, whose products are joined or parted."""
        by_lower = self._times(m, "by_lower", lower, _NIBBLE.max)
        by_upper = self._times(m, "by_upper", upper, -WEIGHT.min >> _NIBBLE.bits)
        near, far = by_upper[:NEAR_BITS], by_upper[NEAR_BITS:]
        joining = named(m, "joining", Cat(Mux(self.paired, 0, near), far))
        product = _shifted_sum(by_lower, joining, _NIBBLE.bits)[:_PRODUCT_BITS]
        return named(m, "product", product), Mux(self.paired, near, 0)

    def _times(self, m: Module, name: str, nibble: Value, most: int) -> Signal:
        """The value's magnitude times a `nibble` up to `most`, with a row for each digit."""
        multiples = {1: self.value.once, 2: self.value.once.shift_left(1), 3: self.value.thrice}
        rows = []
        for shift in (0, _DIGIT_BITS):
            digit = nibble[shift : shift + _DIGIT_BITS]
            row = one_of((digit == n, multiples[n]) for n in multiples if n << shift <= most)
            rows.append(named(m, f"{name}_row_{shift}", row))
        total = _shifted_sum(rows[0], rows[1], _DIGIT_BITS)
        return named(m, name, total[: (VALUE.max * most).bit_length()])


def _shifted_sum(low: Value, high: Value, shift: int) -> Value:
    """`low + (high << shift)`, in a form that synthesis keeps as an adder of its own.

    It would make one carry-save tree of all the rows, in which every adder toggles.
    """
    return Cat(low[:shift], low[shift:] + high)
