"""Unsigned division, a bit per cycle."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import named


class Divider(wiring.Component):
    """quotient = ⌊numerator / denominator⌋, which must fit `quotient_bits`.

    `start` samples the numerator; the denominator must hold until `done`, which pulses
    `quotient_bits` + 1 cycles later. The quotient then holds. Division by zero ends in the same
    time, with some quotient. `busy` is high from the cycle after `start` to that of `done`.
    """

    start: Signal
    numerator: Signal
    denominator: Signal
    busy: Signal
    done: Signal
    quotient: Signal

    def __init__(self, *, denominator_bits: int, quotient_bits: int) -> None:
        super().__init__(
            {
                "start": In(1),
                "numerator": In(denominator_bits + quotient_bits),
                "denominator": In(denominator_bits),
                "busy": Out(1),
                "done": Out(1),
                "quotient": Out(quotient_bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # The numerator's low bits leave `bits` at the top as the quotient's enter at the bottom.
        bits = Signal(len(self.quotient))
        remainder = Signal(len(self.denominator))
        steps = Signal(range(len(bits) + 1))
        grown = Cat(bits[-1], remainder)
        trial = named(m, "trial", grown - self.denominator)
        short, running = trial[-1], named(m, "running", steps != 0)
        m.d.comb += [self.quotient.eq(bits), self.busy.eq(running | self.done)]
        m.d.sync += self.done.eq((steps == 1) & ~self.start)
        with m.If(self.start):
            m.d.sync += [Cat(bits, remainder).eq(self.numerator), steps.eq(len(bits))]
        with m.Elif(running):
            m.d.sync += remainder.eq(Mux(short, grown, trial)[: len(remainder)])
            m.d.sync += [bits.eq(Cat(~short, bits[:-1])), steps.eq(steps - 1)]
        return m
