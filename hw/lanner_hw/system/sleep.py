"""Decides when NeuE may sleep."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

LINGER_CYCLES = 15
"""Long enough for the last load word, trace event and counter increment to pass through NeuE."""


class Sleep(wiring.Component):
    """`running` is high from just after `wake` until well after it; without `gated`, always.

    `reset` is this block's own, a cycle later, and `running` is low during it.
    """

    wake: Signal
    running: Signal
    reset: Signal
    active: Signal

    def __init__(self, *, gated: bool) -> None:
        self._gated = gated
        super().__init__(
            {"wake": In(1), "running": Out(1), "reset": Out(1, init=1), "active": Out(1, init=1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.sync += self.reset.eq(0)
        if not self._gated:
            m.d.comb += self.running.eq(~self.reset)
            return m
        linger = Signal(range(LINGER_CYCLES + 1), init=LINGER_CYCLES)
        with m.If(self.wake):
            m.d.sync += linger.eq(LINGER_CYCLES)
        with m.Elif(linger.any()):
            m.d.sync += linger.eq(linger - 1)
        m.d.sync += self.running.eq(linger.any())
        m.d.comb += self.active.eq(self.wake | linger.any() | self.running)
        return m
