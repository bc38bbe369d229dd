"""The one large memory."""

from amaranth import ClockSignal, Instance, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.clocking import Asic


class Ram(wiring.Component):
    """A single-port RAM: an instance of `cells/lanner_ram.v`, which users swap for a macro.

    With `en` high, the write lanes whose `we` bit is high are written. If none is, the word
    is read: `rdata` shows it from the next cycle until the next read. Nothing is initialised.
    """

    en: Signal
    we: Signal
    addr: Signal
    wdata: Signal
    rdata: Signal

    def __init__(self, *, depth: int, width: int, lane_bits: int | None = None) -> None:
        if width % (lane_bits or width):
            raise ValueError(f"a word of {width} bits has no whole number of {lane_bits}-bit lanes")
        self.depth, self.width = depth, width
        super().__init__(
            {
                "en": In(1),
                "we": In(width // (lane_bits or width)),
                "addr": In(max(1, ceil_log2(depth))),
                "wdata": In(width),
                "rdata": Out(width),
            }
        )

    def elaborate(self, platform: object) -> Instance | Module:
        sleep = platform.sleep if isinstance(platform, Asic) else None
        return Instance(
            "lanner_ram" if sleep is None else "lanner_retained_ram",
            *([] if sleep is None else [("i", "sleep", sleep)]),
            p_DEPTH=self.depth,
            p_ADDR_BITS=len(self.addr),
            p_WIDTH=self.width,
            p_GRAINS=len(self.we),
            i_clk=ClockSignal(),
            i_en=self.en,
            i_we=self.we,
            i_addr=self.addr,
            i_wdata=self.wdata,
            o_rdata=self.rdata,
        )
