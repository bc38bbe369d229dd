"""Multiplication, a bit or a digit per cycle."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


class SerialMultiplier(wiring.Component):
    """product = a·b, exactly.

    `start` samples both factors; `done` pulses `b_bits` + 1 cycles later; the product holds.
    """

    start: Signal
    a: Signal
    b: Signal
    done: Signal
    product: Signal

    def __init__(self, *, a_bits: int, b_bits: int) -> None:
        super().__init__(
            {
                "start": In(1),
                "a": In(signed(a_bits)),
                "b": In(signed(b_bits)),
                "done": Out(1),
                "product": Out(signed(a_bits + b_bits)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        a = Signal(self.a.shape())
        high = Signal(self.a.shape())
        low = Signal(len(self.b))  # b leaves as the product's low bits enter
        steps = Signal(range(len(low) + 1))
        # b's sign bit has a negative weight: add the complement, and carry one in.
        negative = Signal()
        addend = Mux(low[0], a, 0).as_unsigned() ^ negative.replicate(len(a))
        total = high + addend[: len(a)].as_signed() + negative
        m.d.comb += self.product.eq(Cat(low, high))
        m.d.sync += self.done.eq((steps == 1) & ~self.start)
        m.d.sync += negative.eq(Mux(self.start, len(low) == 1, steps == 2))
        with m.If(self.start):
            m.d.sync += [a.eq(self.a), high.eq(0), low.eq(self.b), steps.eq(len(low))]
        with m.Elif(steps != 0):
            m.d.sync += [Cat(low, high).eq(Cat(low[1:], total[: len(a) + 1])), steps.eq(steps - 1)]
        return m


class DigitMultiplier(wiring.Component):
    """product = a·b, both unsigned, at three bits of b in a cycle. Three must divide `b_bits`.

    `start` samples both factors; `done` pulses `b_bits`/3 + 1 cycles later; the product holds.
    """

    DIGIT_BITS = 3

    start: Signal
    a: Signal
    b: Signal
    done: Signal
    product: Signal

    def __init__(self, *, a_bits: int, b_bits: int) -> None:
        ports = {"start": In(1), "a": In(a_bits), "b": In(b_bits), "done": Out(1)}
        super().__init__(ports | {"product": Out(a_bits + b_bits)})

    def elaborate(self, platform: object) -> Module:
        m, digits = Module(), len(self.b) // self.DIGIT_BITS
        a, high = Signal(len(self.a)), Signal(len(self.a))
        low = Signal(len(self.b))  # b leaves as the product's low bits enter
        steps = Signal(range(digits + 1))
        total = high + a * low[: self.DIGIT_BITS]
        m.d.comb += self.product.eq(Cat(low, high))
        m.d.sync += self.done.eq((steps == 1) & ~self.start)
        with m.If(self.start):
            m.d.sync += [a.eq(self.a), high.eq(0), low.eq(self.b), steps.eq(digits)]
        with m.Elif(steps != 0):
            m.d.sync += [Cat(low, high).eq(Cat(low[self.DIGIT_BITS :], total)), steps.eq(steps - 1)]
        return m
