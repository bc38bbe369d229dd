"""A memory made of RAMs of the regular shapes."""

from amaranth import Array, Cat, Module, Signal
from amaranth.utils import exact_log2

from lanner_hw.lib.ram import Ram
from lanner_spec.sapphire.banks import Bank


class RamGrid(Ram):
    """A single-port memory on a grid of RAMs, of which an access wakes one row. Read latency 1."""

    def __init__(self, bank: Bank) -> None:
        self._bank = bank
        super().__init__(depth=bank.words, width=bank.bits)

    def elaborate(self, platform: object) -> Module:
        m, bank = Module(), self._bank
        low = exact_log2(bank.depth)
        words = []
        for row in range(bank.rows):
            chosen = Signal(name=f"row{row}_en")
            m.d.comb += chosen.eq(self.en & (self.addr[low:] == row) if bank.rows > 1 else self.en)
            rams = [Ram(depth=bank.depth, width=bank.width) for _ in range(bank.columns)]
            for column, ram in enumerate(rams):
                m.submodules[f"row{row}_column{column}"] = ram
                m.d.comb += [
                    ram.en.eq(chosen),
                    ram.we.eq(self.we),
                    ram.addr.eq(self.addr[:low]),
                    ram.wdata.eq(self.wdata[column * bank.width :][: bank.width]),
                ]
            words.append(Cat(ram.rdata for ram in rams)[: bank.bits])

        if bank.rows == 1:
            m.d.comb += self.rdata.eq(words[0])
            return m
        row_read = Signal(range(bank.rows))
        with m.If(self.en & ~self.we):
            m.d.sync += row_read.eq(self.addr[low:])
        m.d.comb += self.rdata.eq(Array(words)[row_read])
        return m
