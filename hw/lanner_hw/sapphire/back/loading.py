"""How the blocks from the N-block on take their part of a memory image."""

from dataclasses import replace

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from lanner_hw.lib.idioms import held, named
from lanner_hw.sapphire.ports import LOAD_WORDS, Records
from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.sapphire import layout
from lanner_spec.sapphire.banks import Bank
from lanner_spec.sapphire.layout import Region
from lanner_spec.streams import WORD_BITS


def loading(load: Records, region: Region) -> Value:
    """Whether a word for `region` is being loaded."""
    return load.valid & (load.payload.address[layout.REGION_SHIFT :] == region.value)


def setting(m: Module, load: Records, name: str, *, below: int | None = None) -> Signal:
    """A register that takes one of `layout.SETTINGS`, cut to what a build's limit `below` needs."""
    width = layout.SETTINGS[name] if below is None else max(1, ceil_log2(below))
    register = Signal(width, name=name)
    index = load.payload.address[: ceil_log2(len(layout.SETTINGS))]
    with m.If(loading(load, Region.SETTINGS) & (index == list(layout.SETTINGS).index(name))):
        m.d.sync += register.eq(load.payload.data[:width])
    return register


class Table(wiring.Component):
    """A memory that the image's `region` fills, lowest bits first, and that is then only read.

    With `en` high, `rdata` shows the entry at `addr` from the next cycle until the next read.
    Entries of `entry_bits` may share a word of the bank. The RAM then wakes only for a word's first
    entry, so they must be read in order.
    """

    load: Records
    en: Signal
    addr: Signal
    rdata: Signal

    def __init__(self, bank: Bank, region: Region, *, entry_bits: int | None = None) -> None:
        self._bank, self._region = bank, region
        self._entries_in_word = bank.bits // (entry_bits or bank.bits)
        super().__init__(
            {
                "load": In(LOAD_WORDS),
                "en": In(1),
                "addr": In(ceil_log2(bank.words * self._entries_in_word)),
                "rdata": Out(entry_bits or bank.bits),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, loaded = Module(), self.load.payload
        column = replace(self._bank, bits=min(self._bank.bits, WORD_BITS))
        rams = [RamGrid(column) for _ in range(self._bank.bits // column.bits)]
        column_bits, entry_bits = exact_log2(len(rams)), exact_log2(self._entries_in_word)
        entry, row = self.addr[:entry_bits], self.addr[entry_bits:]
        filling = named(m, "filling", loading(self.load, self._region))
        address = named(m, "address", Mux(filling, loaded.address[column_bits:][: len(row)], row))
        read = named(m, "read", self.en & (entry == 0)) if entry_bits else self.en
        for number, ram in enumerate(rams):
            m.submodules[f"part{number}"] = ram
            chosen = loaded.address[:column_bits] == number
            m.d.comb += [
                ram.we.eq(filling & chosen if column_bits else filling),
                ram.en.eq(ram.we | read),
                ram.addr.eq(address),
                ram.wdata.eq(loaded.data),
            ]
        word: Value = Cat(ram.rdata for ram in rams)
        if entry_bits:
            word = word.word_select(held(m, "entry", entry, self.en), len(self.rdata))
        m.d.comb += self.rdata.eq(word)
        return m
