"""Decides when the engine's domain, and then the input's, may be switched off."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.ports import POWER_PINS, Port, PowerPins
from lanner_hw.power.switch import CONTROL, Control, PowerSwitch
from lanner_spec.power import LINGER_CYCLES


class Lease(Port):
    """Between a domain and the block that switches it."""

    cold: Signal
    release: Signal
    """Nothing is sent to the domain in this cycle, and it may begin to save itself."""
    ready: Signal
    saved: Signal


LEASE = Lease.signature(cold=1, release=1, ready=In(1), saved=In(1))


class Governor(wiring.Component):
    """Keeps the engine's domain on while it is `wanted`, and for a few cycles more.

    Words and pixels may be sent to it only while it is `usable`.
    """

    wanted: Signal
    cold: Signal
    usable: Signal
    off: Signal
    active: Signal
    pins: PowerPins
    control: Control
    lease: Lease

    def __init__(self) -> None:
        outputs = dict.fromkeys(("usable", "off", "active"), Out(1))
        ports = {"pins": Out(POWER_PINS), "control": Out(CONTROL), "lease": Out(LEASE)}
        super().__init__({"wanted": In(1), "cold": In(1)} | outputs | ports)

    def elaborate(self, platform: object) -> Module:
        m, lease = Module(), self.lease
        m.submodules.power_switch = switch = PowerSwitch()
        wiring.connect(m, switch.pins, wiring.flipped(self.pins))
        wiring.connect(m, switch.control, wiring.flipped(self.control))
        linger, lingering = Signal(range(LINGER_CYCLES + 1)), Signal()
        m.d.comb += lingering.eq(linger != self.wanted * LINGER_CYCLES)
        with m.If(lingering):
            with m.If(self.wanted):
                m.d.sync += linger.eq(LINGER_CYCLES)
            with m.Else():
                m.d.sync += linger.eq(linger - 1)
        m.d.comb += [
            switch.want.eq(self.wanted),
            switch.saved.eq(lease.saved),
            switch.parent_cold.eq(self.cold),
            lease.cold.eq(switch.cold),
            lease.release.eq(linger == 0),
            self.usable.eq(lease.ready & ~lease.release),
            self.off.eq(switch.off & ~self.wanted),
            self.active.eq(lingering | switch.active),
        ]
        return m
