"""Stops a clock while nothing needs it."""

from amaranth import ClockSignal, Instance, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

LINGER_CYCLES = 15
"""Long enough for the last load word, trace event and counter increment to pass through NeuE."""


class Sleep(wiring.Component):
    """A clock and a reset for a domain that runs from just after `wake` until well after it.

    The domain is reset a cycle later than this block, with its clock running, so one cycle of
    reset is enough. In each cycle with `running` high, the domain takes the next edge and is out
    of reset; in others its outputs must be ignored. Without `gated` it always runs.
    """

    wake: Signal
    running: Signal
    clock: Signal
    reset: Signal

    def __init__(self, *, gated: bool) -> None:
        self._gated = gated
        super().__init__(
            {"wake": In(1), "running": Out(1), "clock": Out(1), "reset": Out(1, init=1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.sync += self.reset.eq(0)
        if not self._gated:
            m.d.comb += [self.clock.eq(ClockSignal()), self.running.eq(~self.reset)]
            return m
        enable, linger = Signal(init=1), Signal(range(LINGER_CYCLES + 1), init=LINGER_CYCLES)
        with m.If(self.wake):
            m.d.sync += linger.eq(LINGER_CYCLES)
        with m.Elif(linger.any()):
            m.d.sync += linger.eq(linger - 1)
        m.d.sync += [enable.eq(linger.any()), self.running.eq(linger.any())]
        m.submodules.gate = Instance(
            "lanner_clock_gate", i_clk=ClockSignal(), i_en=enable, o_gated=self.clock
        )
        return m
