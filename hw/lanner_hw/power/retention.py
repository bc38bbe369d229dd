"""Keeps control registers in SRAM while their domain is off."""

from collections.abc import Mapping

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.registers import ACCESS, Access, share_access, word_of
from lanner_hw.lib.ram import Ram
from lanner_spec.power import RETENTION_WORDS
from lanner_spec.registers import Field
from lanner_spec.streams import WORD_BITS


class Retention(wiring.Component):
    """After a reset it restores every register, unless `cold`; on `retire` it saves them all.

    Each takes a cycle for each register. Between the two it is `ready`, and passes `i` on to `o`.
    """

    i: Access
    o: Access
    cold: Signal
    retire: Signal
    ready: Signal
    saved: Signal
    active: Signal

    def __init__(self, fields: Mapping[str, Field]) -> None:
        self._words = sorted({word_of(field) for field in fields.values() if field.stored})
        outputs = dict.fromkeys(("ready", "saved", "active"), Out(1))
        super().__init__(
            {"i": In(ACCESS), "o": Out(ACCESS), "cold": In(1), "retire": In(1)} | outputs
        )

    def elaborate(self, platform: object) -> Module:
        m, registers = Module(), self.o
        m.submodules.ram = ram = Ram(depth=RETENTION_WORDS, width=WORD_BITS)
        index, address = Signal(range(len(self._words))), Signal.like(registers.read_address)
        last = Signal()
        with m.Switch(index):
            for number, word in enumerate(self._words):
                with m.Case(number):
                    m.d.comb += address.eq(word)
        share_access(m, self.i, [registers])
        m.d.comb += [
            last.eq(index == len(self._words) - 1),
            ram.wdata.eq(registers.read_data),
            self.active.eq(~self.ready | self.retire),
        ]

        with m.FSM():
            with m.State("START"):
                m.d.comb += ram.en.eq(~self.cold)
                with m.If(self.cold):
                    m.next = "READY"
                with m.Else():
                    m.next = "RESTORE"
            with m.State("RESTORE"):
                m.d.comb += [
                    registers.write.eq(1),
                    registers.restore.eq(1),
                    registers.write_address.eq(address),
                    registers.write_data.eq(ram.rdata),
                    registers.strobe.eq(-1),
                    ram.en.eq(~last),
                    ram.addr.eq(index + 1),
                ]
                m.d.sync += index.eq(index + 1)
                with m.If(last):
                    m.next = "SETTLE"
            with m.State("SETTLE"):  # The interrupt line follows the registers a cycle later.
                m.d.sync += index.eq(0)
                m.next = "READY"
            with m.State("READY"):
                m.d.comb += self.ready.eq(1)
                with m.If(self.retire):
                    m.next = "SAVE"
            with m.State("SAVE"):
                m.d.comb += [registers.read.eq(1), registers.read_address.eq(address)]
                m.d.comb += [ram.en.eq(1), ram.we.eq(1), ram.addr.eq(index)]
                m.d.sync += index.eq(index + 1)
                with m.If(last):
                    m.next = "SAVED"
            with m.State("SAVED"):
                m.d.comb += self.saved.eq(1)
        return m
