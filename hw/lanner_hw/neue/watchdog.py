"""Limits the time that an instruction may take."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_spec.neue.layout import TIMEOUT_BITS

_FINE_BITS = 4


class Watchdog(wiring.Component):
    """Counts the cycles with `running` high since `restart`. `expired` rises at 2**`timeout`.

    Only the count's lowest bits are clocked in every cycle.
    """

    restart: Signal
    running: Signal
    timeout: Signal
    expired: Signal

    def __init__(self) -> None:
        super().__init__(
            {"restart": In(1), "running": In(1), "timeout": In(TIMEOUT_BITS), "expired": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        fine = Signal(_FINE_BITS)
        coarse = Signal((1 << TIMEOUT_BITS) - _FINE_BITS)
        with m.If(self.restart | self.running):
            m.d.sync += fine.eq(Mux(self.restart, 0, fine + 1))
        with m.If(self.restart | self.running & fine.all()):
            m.d.sync += coarse.eq(Mux(self.restart, 0, coarse + 1))
        m.d.comb += self.expired.eq(Cat(fine, coarse).bit_select(self.timeout, 1))
        return m
