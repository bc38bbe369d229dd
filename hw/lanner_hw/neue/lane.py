"""One neuron unit (NU): a multiplier and an accumulator, arranged to toggle little."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import follower, held, named, one_of, register
from lanner_hw.lib.ports import Port
from lanner_spec.neue.formats import ACCUMULATOR, HALF_SUM, HALF_SUM_START, VALUE, WEIGHT, Precision
from lanner_spec.neue.weights import PAIRED_MAGNITUDE_BITS

_DIGIT_BITS = 2
_PAIRED_INPUT = Precision.INT4.values()
_PAIRED_PRODUCT_BITS = _PAIRED_INPUT.bits + PAIRED_MAGNITUDE_BITS

FACTOR = data.StructLayout({"once": VALUE.bits, "thrice": VALUE.bits + 2, "negative": 1})
"""An input as the lanes take it: one and three times its magnitude, and its sign."""


def factor(m: Module, value: Value) -> Value:
    """An input as a `FACTOR`."""
    once = named(m, "magnitude", abs(value)[: VALUE.bits])
    return Cat(once, (once + once.shift_left(1))[: FACTOR["thrice"].width], value[-1])


class Steps(Port):
    """What a lane does in a cycle."""

    multiply: Signal
    """In a `dsp` build, a cycle before `add`."""
    add: Signal
    first: Signal
    """The next product opens a window."""
    closed: Signal
    """A cycle after a window's last product."""
    high_add: Signal
    high_last: Signal
    """These two mark any product, and a window's last, as the high half meets them."""


STEPS = Steps.signature(multiply=1, add=1, first=1, closed=1, high_add=1, high_last=1)


class Lane(wiring.Component):
    """Adds up value × weight from `SUM_START`, and keeps the last window's sum in `result`.

    The weight is a sign and a magnitude. Most magnitudes are small, so their upper bits rest where
    two's complement would toggle with every change of sign. The magnitudes are multiplied first, so
    that the sign stirs only the last adder. With `dsp`, the product is a plain one with its own
    register.

    Only the sum's low half changes with every product. Its carry reaches the high half a cycle
    later, and that half is clocked only when it changes.

    With `paired`, the value has four bits and `weight` holds two weights, as
    `lanner_spec.neue.weights` packs them. The high half then adds up the second one's products, in
    step with the low half.
    """

    steps: Steps
    paired: Signal
    value: data.View
    weight: Signal
    result: Signal

    def __init__(self, *, dsp: bool) -> None:
        self._dsp = dsp
        super().__init__(
            {
                "steps": In(STEPS),
                "paired": In(1),
                "value": In(FACTOR),
                "weight": In(WEIGHT.bits),
                "result": Out(ACCUMULATOR.bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        steps, sign = self.steps, self.weight[-1]
        shared = self.weight[PAIRED_MAGNITUDE_BITS:-1]
        bits = named(
            m, "bits", Cat(self.weight[:PAIRED_MAGNITUDE_BITS], Mux(self.paired, 0, shared))
        )
        # -0 stands for the most negative weight.
        magnitude = named(m, "magnitude", Cat(bits, sign & ~bits.any()))
        product = self._multiply(m, "product", VALUE.bits, magnitude, -WEIGHT.min)
        product = self._staged(m, "held_product", product)
        subtract = self._staged(m, "subtract", sign ^ self.value.negative)

        low, carry_out = self._add_to_low(m, product, subtract)
        carrying = named(m, "carrying", steps.add & ~self.paired)
        carry, negative = (
            held(m, "carry", carry_out, carrying),
            held(m, "negative", subtract, carrying),
        )
        wrapped = named(m, "wrapped", (carry ^ negative) & ~self.paired)

        second = named(m, "second_weight", Mux(self.paired, shared, 0))
        most = Precision.INT4.weight_limits[1]
        second_product = self._multiply(m, "second", _PAIRED_INPUT.bits, second[1:], most)
        high = self._add_to_high(
            m,
            step=self._staged(m, "second_step", second_product) | wrapped,
            down=self._staged(m, "second_down", second[0]) | wrapped & negative,
            moves=self._staged(m, "second_moves", second[1:].any()) | wrapped,
        )
        # The mask keeps every product's toggles from the flip-flops' inputs.
        last_low = follower(m, "last_low", Mux(steps.closed, low, 0), steps.closed)
        last_high = follower(m, "last_high", high, steps.high_last)
        m.d.comb += self.result.eq(Cat(last_low, last_high))
        return m

    def _staged(self, m: Module, name: str, value: Value) -> Signal:
        """Something made from the operands, as it is when they are added."""
        return held(m, name, value, self.steps.multiply) if self._dsp else named(m, name, value)

    def _multiply(self, m: Module, name: str, bits: int, magnitude: Value, most: int) -> Signal:
        """A value of `bits` bits times a `magnitude` up to `most`, with a row for every digit."""
        once, width = self.value.once[:bits], (((1 << bits) - 1) * most).bit_length()
        if self._dsp:
            return named(m, name, (once * magnitude)[:width])
        multiples = {1: once, 2: once.shift_left(1), 3: self.value.thrice[: bits + _DIGIT_BITS]}
        rows = []
        for shift in range(0, len(magnitude), _DIGIT_BITS):
            digit = magnitude[shift : shift + _DIGIT_BITS]
            row = one_of((digit == n, multiples[n]) for n in multiples if n << shift <= most)
            rows.append((shift, named(m, f"{name}_row_{shift}", row)))

        # From the top row down, so that the adders of rows that are zero rest. As one sum, the rows
        # would become a carry-save tree, in which every adder toggles.
        _, product = rows.pop()
        for shift, row in reversed(rows):
            joined = Cat(row[:_DIGIT_BITS], row[_DIGIT_BITS:] + product)
            product = named(m, f"{name}_from_{shift}", joined[: width - shift])
        return product

    def _add_to_low(self, m: Module, product: Value, subtract: Value) -> tuple[Value, Value]:
        """The sum's low half, and the carry out of this addition.

        The bits above a paired product's are clocked only when its carry reaches them.
        """
        steps, near = self.steps, register("low_near", _PAIRED_PRODUCT_BITS)
        far = register("low_far", HALF_SUM.bits - len(near))
        low = named(m, "low", Cat(near, far))
        # A product is subtracted as ~product + 1.
        term = product ^ subtract.replicate(len(low))
        total = named(m, "next_low", Mux(steps.first, HALF_SUM_START, low) + term + subtract)
        with m.If(steps.add):
            m.d.sync += near.eq(total)
        with m.If(steps.add & (~self.paired | steps.first | (total[len(near)] != far[0]))):
            m.d.sync += far.eq(total[len(near) :])
        return low, total[len(low)]

    def _add_to_high(self, m: Module, step: Value, down: Value, moves: Value) -> Value:
        """The sum's high half, after a `step` up or `down`. That is zero unless it `moves`.

        The bits above a step's are clocked only when its carry reaches them. After a window's last
        step the half starts again, through the gates that reset it.
        """
        steps, down = self.steps, named(m, "down", down)
        far_start, near_start = divmod(HALF_SUM_START, 1 << _PAIRED_PRODUCT_BITS)
        near = Signal(_PAIRED_PRODUCT_BITS, init=near_start)
        far = Signal(HALF_SUM.bits - len(near), init=far_start)
        nearer = named(m, "next_near", (near + (step ^ down.replicate(len(near))) + down))
        reaches = named(m, "reaches", nearer[len(near)] ^ down)
        farther = named(m, "next_far", far + Cat(reaches, reaches & down).as_signed())
        for part, after, changes in ((near, nearer, moves), (far, farther, reaches)):
            with m.If(steps.high_last):
                m.d.sync += part.eq(part.init)
            with m.Elif(steps.high_add & changes):
                m.d.sync += part.eq(after)
        return Cat(nearer[: len(near)], farther[: len(far)])
