"""The front end's line buffers, on single-port RAM."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.idioms import held, named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.raster import Raster, count, emit, follow
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.fixed import Q
from lanner_spec.sapphire.banks import Bank


class Lines(wiring.Component):
    """Each pixel with those above it: `o.payload.value[k]` is k lines up, or zero above the frame.

    Even and odd columns have a RAM each, so one is written while the other is read. Latency 2; one
    pixel per cycle. The output holds until the next one.
    """

    i: Raster
    o: Raster
    active: Signal

    def __init__(self, pixel: Q, bank: Bank) -> None:
        self._bank = bank
        column = data.ArrayLayout(pixel.shape, bank.bits // pixel.bits + 1)
        super().__init__(
            {"i": In(Raster.of(pixel.shape)), "o": Out(Raster.of(column)), "active": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.even = even = RamGrid(self._bank)
        m.submodules.odd = odd = RamGrid(self._bank)
        pixel = self.i.payload
        x = count(m, "x", len(even.addr) + 1, step=self.i.valid, restart=pixel.line_end)
        first_line = Signal(init=1)
        with m.If(self.i.valid & pixel.line_end):
            m.d.sync += first_line.eq(pixel.last_line)

        p = follow(m, "rows", self.i)
        p.stage(pixel=pixel.value, x=x, first_line=first_line)
        above = Mux(p["first_line"], 0, Mux(p["x"][0], odd.rdata, even.rdata))
        column = named(m, "column", Cat(p["pixel"], above))
        for parity, ram in enumerate((even, odd)):
            m.d.comb += [
                ram.we.eq(p.valid & (p["x"][0] == parity)),
                ram.en.eq(ram.we | (self.i.valid & (x[0] == parity) & ~first_line)),
                ram.addr.eq(Mux(ram.we, p["x"][1:], x[1:])),
                ram.wdata.eq(column[: self._bank.bits]),
            ]
        p.stage(column=column)
        emit(m, self.o, p, p["column"])
        m.d.comb += self.active.eq(self.i.valid | p.busy)
        return m


class RowStore(wiring.Component):
    """One word for each place along a line, read, changed and written back on each visit.

    Two cycles after `visit`, `stored` shows the word at `place` if `fetch` was high, and `keep`
    writes `value` there. Visits are at least two cycles apart, and five to the same place. A write
    that meets a read waits for one cycle.
    """

    visit: Signal
    place: Signal
    fetch: Signal
    stored: Signal
    keep: Signal
    value: Signal
    active: Signal

    def __init__(self, bank: Bank) -> None:
        self._bank = bank
        super().__init__(
            {
                "visit": In(1),
                "place": In(ceil_log2(bank.words)),
                "fetch": In(1),
                "stored": Out(bank.bits),
                "keep": In(1),
                "value": In(bank.bits),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = RamGrid(self._bank)
        read = named(m, "read", self.visit & self.fetch)
        p = Pipeline(m, "visits", self.visit, place=self.place)
        p.stage(fetch=self.fetch)
        m.d.comb += self.stored.eq(held(m, "word", ram.rdata, p.valid & p["fetch"]))
        p.stage()
        write = named(m, "write", p.valid & self.keep)
        pending = Signal()
        m.d.sync += pending.eq(write | (pending & read))
        m.d.comb += [
            ram.en.eq(read | pending),
            ram.we.eq(~read),
            ram.addr.eq(Mux(read, self.place, held(m, "pending_place", p["place"], write))),
            ram.wdata.eq(held(m, "pending_value", self.value, write)),
            self.active.eq(self.visit | p.busy | pending),
        ]
        return m
