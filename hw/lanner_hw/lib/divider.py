"""Unsigned division, a bit per cycle."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out


class Divider(wiring.Component):
    """quotient = ⌊numerator / denominator⌋, which must fit `quotient_bits`.

    `start` samples the numerator; the denominator must hold until `done`, which pulses
    `quotient_bits` + 1 cycles later. The quotient then holds. Division by zero ends in the same
    time, with some quotient.
    """

    start: Signal
    numerator: Signal
    denominator: Signal
    done: Signal
    quotient: Signal

    def __init__(self, *, denominator_bits: int, quotient_bits: int) -> None:
        super().__init__(
            {
                "start": In(1),
                "numerator": In(denominator_bits + quotient_bits),
                "denominator": In(denominator_bits),
                "done": Out(1),
                "quotient": Out(quotient_bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # The numerator's low bits leave `bits` at the top as the quotient's enter at the bottom.
        bits = Signal(len(self.quotient), reset_less=True)
        remainder = Signal(len(self.denominator), reset_less=True)
        steps = Signal(range(len(bits) + 1))
        grown = Cat(bits[-1], remainder)
        less = grown - self.denominator
        short = less[-1]
        m.d.comb += self.quotient.eq(bits)
        m.d.sync += self.done.eq((steps == 1) & ~self.start)
        with m.If(self.start):
            m.d.sync += [Cat(bits, remainder).eq(self.numerator), steps.eq(len(bits))]
        with m.Elif(steps != 0):
            m.d.sync += remainder.eq(Mux(short, grown, less)[: len(remainder)])
            m.d.sync += [bits.eq(Cat(~short, bits[:-1])), steps.eq(steps - 1)]
        return m
