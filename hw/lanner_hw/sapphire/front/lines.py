"""The front end's line buffers, on single-port RAM."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from lanner_hw.lib.idioms import held, named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.sapphire.front.raster import Raster, count, follow, on_first_line
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.fixed import Q
from lanner_spec.sapphire.banks import Bank


def read_latency(*, deep: bool) -> int:
    """The cycles from a RAM's read to the use of its word. A `deep` pipeline registers it first."""
    return 2 if deep else 1


class RowStore(wiring.Component):
    """One word for each place along a line.

    `stored` shows the word at `read_place` from `latency` cycles after a `read` until the next
    one's. Reads are at least two cycles apart, and so are writes. A write may meet a read only if
    the store is `deep`; it then waits. A word can be read again two cycles after its `write`.
    """

    read: Signal
    read_place: Signal
    stored: Signal
    write: Signal
    write_place: Signal
    value: Signal
    active: Signal

    def __init__(self, bank: Bank, *, deep: bool) -> None:
        self._bank, self._deep = bank, deep
        self.latency, self.place_bits = read_latency(deep=deep), ceil_log2(bank.words)
        super().__init__(
            {
                "read": In(1),
                "read_place": In(self.place_bits),
                "stored": Out(bank.bits),
                "write": In(1),
                "write_place": In(self.place_bits),
                "value": In(bank.bits),
                "active": Out(1),
            }
        )

    def wait(self, p: Pipeline) -> None:
        """Add the stages that a read takes."""
        for _ in range(self.latency):
            p.stage()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = RamGrid(self._bank)
        write, place, value, word = self.write, self.write_place, self.value, ram.rdata
        fetched = Signal()
        if self._deep:
            write = Signal(name="pending")
            m.d.sync += [write.eq(self.write | (write & self.read)), fetched.eq(self.read)]
            place = held(m, "pending_place", place, self.write)
            value = held(m, "pending_value", value, self.write)
            word = held(m, "word", word, fetched)
        m.d.comb += [
            ram.en.eq(self.read | write),
            ram.we.eq(~self.read),
            ram.addr.eq(Mux(self.read, self.read_place, place)),
            ram.wdata.eq(value),
            self.stored.eq(word),
            self.active.eq(ram.en | self.write | fetched),
        ]
        return m


class Lines(wiring.Component):
    """Each pixel with those above it: `o.payload.value[k]` is k lines up, or zero above the frame.

    Its latency is that of a read.
    """

    i: Raster
    o: Raster
    active: Signal

    def __init__(self, pixel: Q, bank: Bank, *, deep: bool) -> None:
        self._store = RowStore(bank, deep=deep)
        column = data.ArrayLayout(pixel.shape, bank.bits // pixel.bits + 1)
        super().__init__(
            {"i": In(Raster.of(pixel.shape)), "o": Out(Raster.of(column)), "active": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m, pixel = Module(), self.i.payload
        m.submodules.store = store = self._store
        x = count(m, "x", store.place_bits, step=self.o.valid, restart=pixel.line_end)
        first_line = on_first_line(m, self.o.valid, pixel)

        p = follow(m, "rows", self.i)
        for _ in range(store.latency - 1):
            p.stage()
        p.stage(pixel=pixel.value, first_line=first_line, marks=p["marks"])
        column = named(m, "column", Cat(p["pixel"], Mux(p["first_line"], 0, store.stored)))
        m.d.comb += [
            store.read.eq(self.i.valid & ~first_line),
            store.read_place.eq(x),
            store.write.eq(p.valid),
            store.write_place.eq(x),
            store.value.eq(column[: len(store.value)]),
            self.o.valid.eq(p.valid),
            self.o.payload.eq(Cat(column, p["marks"])),
            self.active.eq(self.i.valid | p.busy | store.active),
        ]
        return m
