"""The front end's line memories, on single-port RAM."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.idioms import held
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.ram import Ram
from lanner_hw.sapphire.front.raster import count, emit, follow, raster
from lanner_spec.sapphire.front_banks import Bank


def ram(bank: Bank) -> Ram:
    return Ram(depth=bank.depth, width=bank.width)


class Lines(wiring.Component):
    """Each pixel with those above it: `o.payload.value[k]` is k lines up, or zero above the frame.

    Even and odd columns have a RAM each, so one is written while the other is read. Latency 2; one
    pixel per cycle. The output holds until the next one.
    """

    i: Any
    o: Any

    def __init__(self, *, bits: int, bank: Bank) -> None:
        self._bank = bank
        column = data.ArrayLayout(bits, bank.width // bits + 1)
        super().__init__({"i": In(raster(bits)), "o": Out(raster(column))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pixel = self.i.payload
        x = count(
            m, "x", ceil_log2(self._bank.words) + 1, step=self.i.valid, restart=pixel.line_end
        )
        top = Signal(init=1)
        with m.If(self.i.valid & pixel.line_end):
            m.d.sync += top.eq(pixel.last_line)

        p = follow(m, "rows", self.i)
        p.stage(pixel=pixel.value, x=x, top=top)
        m.submodules.even = even = ram(self._bank)
        m.submodules.odd = odd = ram(self._bank)
        column = Cat(p["pixel"], Mux(p["top"], 0, Mux(p["x"][0], odd.rdata, even.rdata)))
        for parity, bank in enumerate((even, odd)):
            write = p.valid & (p["x"][0] == parity)
            m.d.comb += [
                bank.en.eq(write | (self.i.valid & (x[0] == parity) & ~top)),
                bank.we.eq(write),
                bank.addr.eq(Mux(write, p["x"], x)[1:]),
                bank.wdata.eq(column[: bank.width]),
            ]
        p.stage(column=column)
        emit(m, self.o, p, p["column"])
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

    def __init__(self, bank: Bank) -> None:
        self._bank = bank
        super().__init__(
            {
                "visit": In(1),
                "place": In(ceil_log2(bank.words)),
                "fetch": In(1),
                "stored": Out(bank.width),
                "keep": In(1),
                "value": In(bank.width),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = memory = ram(self._bank)
        read = self.visit & self.fetch
        p = Pipeline(m, "visits", self.visit, place=self.place)
        p.stage(fetch=self.fetch)
        m.d.comb += self.stored.eq(held(m, "word", memory.rdata, p.valid & p["fetch"]))
        p.stage()
        keep: Value = p.valid & self.keep
        pending = Signal()
        m.d.sync += pending.eq(keep | (pending & read))
        m.d.comb += [
            memory.en.eq(read | pending),
            memory.we.eq(~read),
            memory.addr.eq(Mux(read, self.place, held(m, "pending_place", p["place"], keep))),
            memory.wdata.eq(held(m, "pending_value", self.value, keep)),
        ]
        return m
