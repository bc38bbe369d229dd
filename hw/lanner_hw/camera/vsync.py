"""Notices the start of a DVP camera's frame, even while the rest of the core is off."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.ports import Port


class Announcement(Port):
    """`pending` is high from the edge of VSYNC that comes before a frame until it is `taken`."""

    pending: Signal
    taken: Signal
    vsync_low: Signal
    """That edge is the falling one. It is read while `listening`."""
    listening: Signal


ANNOUNCEMENT = Announcement.signature(pending=1, taken=In(1), vsync_low=In(1), listening=In(1))


class VsyncWatch(wiring.Component):
    """`vsync` must hold each level for four clock cycles. `needs_clock` rises with any change."""

    vsync: Signal
    o: Announcement
    needs_clock: Signal

    def __init__(self) -> None:
        super().__init__({"vsync": In(1), "o": Out(ANNOUNCEMENT), "needs_clock": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sampled, level, before, vsync_low = Signal(), Signal(), Signal(), Signal()
        m.d.sync += [sampled.eq(self.vsync), level.eq(sampled), before.eq(level)]
        with m.If(self.o.listening):
            m.d.sync += vsync_low.eq(self.o.vsync_low)
        with m.If((level != before) & (level != vsync_low)):
            m.d.sync += self.o.pending.eq(1)
        with m.Elif(self.o.taken):
            m.d.sync += self.o.pending.eq(0)
        stale = Cat(each != self.vsync for each in (sampled, level, before))
        m.d.comb += self.needs_clock.eq(stale.any())
        return m
