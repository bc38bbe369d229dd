"""Sequences one power domain on and off."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.ports import POWER_PINS, Port, PowerPins


class Control(Port):
    """What a domain is told."""

    reset: Signal
    """For one cycle, as the supply comes back."""
    awake: Signal
    """While it is low, the domain's outputs are isolated and its RAMs sleep."""


CONTROL = Control.signature(reset=1, awake=1)


class PowerSwitch(wiring.Component):
    """On `want`: supply, reset, then awake. Once the domain has `saved` itself: isolate, then off.

    `cold` says that nothing has been saved since the core's reset. For a domain inside another,
    `parent_cold` stands in for this block's own memory of that, which the parent's switch wipes.
    """

    want: Signal
    saved: Signal
    parent_cold: Signal
    pins: PowerPins
    control: Control
    cold: Signal
    off: Signal
    active: Signal

    def __init__(self) -> None:
        inputs = dict.fromkeys(("want", "saved", "parent_cold"), In(1))
        outputs = dict.fromkeys(("cold", "off", "active"), Out(1))
        super().__init__(inputs | {"pins": Out(POWER_PINS), "control": Out(CONTROL)} | outputs)

    def elaborate(self, platform: object) -> Module:
        m, on, control = Module(), self.pins.on, self.control
        # A reset may come while the supply is up, so it is taken to be until it is seen to fall.
        good_sampled, good = Signal(init=1), Signal(init=1)
        leaving, has_saved = Signal(), Signal()
        with m.If(on != good):
            m.d.sync += [good_sampled.eq(self.pins.good), good.eq(good_sampled)]

        start, stop = Signal(), Signal()
        m.d.comb += [
            self.off.eq(~on & ~good),
            start.eq(self.off & self.want),
            control.reset.eq(on & good & ~control.awake & ~leaving),
            stop.eq(control.awake & self.saved),
            self.cold.eq(self.parent_cold & ~has_saved),
            self.active.eq(Cat(on != good, start, control.reset, stop, leaving).any()),
        ]
        with m.If(start):
            m.d.sync += on.eq(1)
        with m.If(control.reset):
            m.d.sync += control.awake.eq(1)
        with m.If(stop):
            m.d.sync += [control.awake.eq(0), leaving.eq(1), has_saved.eq(1)]
        with m.If(leaving):
            m.d.sync += [on.eq(0), leaving.eq(0)]
        return m
