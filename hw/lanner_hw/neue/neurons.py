"""The array of neuron units (NU)."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.neue.shapes import INPUT, SUM, delayed, flow, register
from lanner_spec.neue import formats

_LOW_BITS = formats.VALUE_BITS + formats.WEIGHT_BITS
"""Every product fits in so many bits, with its sign."""


def operands(lanes: int) -> wiring.Signature:
    """One input, and its weight for every lane. `last` closes a window, and implies `valid`."""
    return flow(value=INPUT, weights=formats.WEIGHT_BITS * lanes, last=1)


class NeuronArray(wiring.Component):
    """Each lane adds up value × weight over a window; the value is broadcast. One per cycle.

    From the second cycle after `i.last`, `sum` is the result of lane `lane`. It stays while the
    next window is added up.

    Only a sum's low half changes with every product. Its carry, -1, 0 or 1, reaches the high half
    a cycle later, and that half is clocked only when the carry is not zero.
    """

    i: Any
    lane: Signal
    sum: Signal

    def __init__(self, lanes: int) -> None:
        self._lanes = lanes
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

        results = []
        for lane in range(self._lanes):
            weight = i.weights.word_select(lane, formats.WEIGHT_BITS).as_signed()
            partial = register(f"low{lane}", signed(_LOW_BITS + 2))
            low, carry = partial[:_LOW_BITS], partial[_LOW_BITS:].as_signed()
            high = register(f"high{lane}", SUM.width - _LOW_BITS)
            results.append(register(f"result{lane}", SUM))
            carried = (Mux(opened, 0, high) + carry)[: len(high)]
            with m.If(i.valid):
                m.d.sync += partial.eq(Mux(fresh, 0, low) + i.value * weight)
            with m.If(opened | added & carry[0]):
                m.d.sync += high.eq(carried)
            with m.If(closed):
                m.d.sync += results[-1].eq(Cat(low, carried))
        m.d.comb += self.sum.eq(Array(results)[self.lane])
        return m
