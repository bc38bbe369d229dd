"""The logic that is always on."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.ports import POWER_PINS, PowerPins
from lanner_hw.power.switch import CONTROL, Control, PowerSwitch


class Controller(wiring.Component):
    """Switches the input domain on for each `call`, and holds the interrupt line while it is off.

    `needs_clock` is high from a call until the domain is off again.
    """

    call: Signal
    ready: Signal
    saved: Signal
    shell_irq: Signal
    pins: PowerPins
    control: Control
    cold: Signal
    irq: Signal
    needs_clock: Signal
    active: Signal

    def __init__(self) -> None:
        inputs = dict.fromkeys(("call", "ready", "saved", "shell_irq"), In(1))
        outputs = dict.fromkeys(("cold", "irq", "needs_clock", "active"), Out(1))
        super().__init__(inputs | {"pins": Out(POWER_PINS), "control": Out(CONTROL)} | outputs)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.power_switch = switch = PowerSwitch()
        wiring.connect(m, switch.pins, wiring.flipped(self.pins))
        wiring.connect(m, switch.control, wiring.flipped(self.control))
        irq_changes = Signal()
        m.d.comb += [
            switch.want.eq(self.call | switch.cold),
            switch.saved.eq(self.saved),
            switch.parent_cold.eq(1),
            self.cold.eq(switch.cold),
            irq_changes.eq(self.ready & (self.irq != self.shell_irq)),
            self.needs_clock.eq(switch.want | ~switch.off),
            self.active.eq(switch.active | irq_changes),
        ]
        with m.If(irq_changes):
            m.d.sync += self.irq.eq(self.shell_irq)
        return m
