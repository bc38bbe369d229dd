"""How the blocks from the N-block on take their part of a memory image."""

from dataclasses import replace

from amaranth import Cat, Module, Mux, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from lanner_hw.lib.idioms import named
from lanner_hw.sapphire.ports import LOAD_WORDS, Records
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.sapphire import layout
from lanner_spec.sapphire.banks import Bank
from lanner_spec.sapphire.layout import Region


def loading(load: Records, region: Region) -> Value:
    """Whether a word for `region` is being loaded."""
    return load.valid & (load.payload.address[layout.REGION_SHIFT :] == region.value)


def setting(m: Module, load: Records, name: str, *, below: int | None = None) -> Signal:
    """A register that takes one of `layout.SETTINGS`, cut to what a build's limit `below` needs."""
    width = layout.SETTINGS[name] if below is None else max(1, ceil_log2(below))
    register = Signal(Shape(width, name in layout.SIGNED_SETTINGS), name=name)
    address = Region.SETTINGS.base + list(layout.SETTINGS).index(name)
    with m.If(load.valid & (load.payload.address == address)):
        m.d.sync += register.eq(load.payload.data[:width])
    return register


class Table(wiring.Component):
    """A memory that the image's `region` fills, lowest bits first, and that is then only read.

    With `en` high, `rdata` shows the word at `addr` from the next cycle until the next read.
    """

    load: Records
    en: Signal
    addr: Signal
    rdata: Signal

    def __init__(self, bank: Bank, region: Region) -> None:
        self._bank, self._region = bank, region
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "en": In(1),
                "addr": In(ceil_log2(bank.words)),
                "rdata": Out(bank.bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, word = Module(), self.load.payload
        part = replace(self._bank, bits=layout.load_bits(self._bank.bits))
        rams = [RamGrid(part) for _ in range(self._bank.bits // part.bits)]
        low = exact_log2(len(rams))
        filling = named(m, "filling", loading(self.load, self._region))
        address = named(m, "address", Mux(filling, word.address[low:][: len(self.addr)], self.addr))
        for number, ram in enumerate(rams):
            m.submodules[f"part{number}"] = ram
            m.d.comb += [
                ram.we.eq(filling & (word.address[:low] == number) if low else filling),
                ram.en.eq(ram.we | self.en),
                ram.addr.eq(address),
                ram.wdata.eq(word.data),
            ]
        m.d.comb += self.rdata.eq(Cat(ram.rdata for ram in rams))
        return m
