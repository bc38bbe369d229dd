"""Checks a memory image, and hands its words to the engine and the registers."""

import contextlib
from collections.abc import Iterator

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import LOAD
from lanner_spec.image import MAGIC, REGISTER_BIT
from lanner_spec.streams import LOAD_ADDRESS_BITS, WORD_BITS, WORD_BYTES

_BYTE_BITS = WORD_BITS // WORD_BYTES


class Loader(wiring.Component):
    """Reads the format of `lanner_spec.image` from `i`.

    `begin` starts an image. `complete` pulses at its last checksum; the first fault pulses
    `corrupt`, `wrong_build` or `short` and ends the load. Words outside a load are dropped.
    A word takes 5 cycles, since a checksum that takes one byte at a time is a quarter the size.
    """

    i: stream.Interface
    o: stream.Interface
    begin: Signal
    finish: Signal
    preset: Signal
    loading: Signal
    complete: Signal
    corrupt: Signal
    wrong_build: Signal
    short: Signal
    active: Signal

    def __init__(self, build_id: int) -> None:
        self._build_id = build_id
        flags = ("preset", "loading", "complete", "corrupt", "wrong_build", "short", "active")
        super().__init__(
            {
                "i": In(stream.Signature(WORD_BITS)),
                "o": Out(stream.Signature(LOAD)),
                "begin": In(1),
                "finish": In(1),
            }
            | {flag: Out(1) for flag in flags}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        checked, crc_matches = self._sum_bytes(m)
        faults = (self.corrupt, self.wrong_build, self.short)
        m.d.sync += [fault.eq(0) for fault in faults]
        m.d.comb += self.active.eq(Cat(self.begin, self.loading, faults).any())
        self._parse(m, checked, crc_matches)
        with m.If(self.begin):
            m.d.sync += self.loading.eq(1)
        with m.Elif(self.finish & self.loading):
            self._fail(m, self.short)
        return m

    def _sum_bytes(self, m: Module) -> tuple[Value, Value]:
        """Returns whether all of this word is in the checksum, and whether that then matches."""
        m.submodules.crc = crc = CRC32_ISO_HDLC(_BYTE_BITS).create()
        summed = Signal(range(WORD_BYTES + 1))
        checked = summed == WORD_BYTES
        m.d.comb += [
            crc.start.eq(self.begin),
            crc.data.eq(self.i.payload.word_select(summed[:-1], _BYTE_BITS)),
            crc.valid.eq(self.i.valid & self.loading & ~checked),
            self.i.ready.eq(checked | ~self.loading),
        ]
        with m.If(self.i.ready):
            m.d.sync += summed.eq(0)
        with m.Elif(crc.valid):
            m.d.sync += summed.eq(summed + 1)
        return checked, crc.match_detected

    def _parse(self, m: Module, checked: Value, crc_matches: Value) -> None:
        """Each state is named for the word that it expects."""
        word = self.i.payload
        address = Signal(LOAD_ADDRESS_BITS)
        count = Signal(LOAD_ADDRESS_BITS)
        to_register = Signal()
        m.d.comb += [self.o.payload.address.eq(address), self.o.payload.data.eq(word)]

        @contextlib.contextmanager
        def on_word(state: str) -> Iterator[None]:
            with m.State(state):
                with m.If(checked):
                    yield
                with m.If(self.begin):
                    m.next = "MAGIC"

        with m.FSM():
            with on_word("MAGIC"):
                m.next = "BUILD"
                with m.If(word != MAGIC):
                    self._fail(m, self.corrupt)
            with on_word("BUILD"):
                m.next = "TARGET"
                with m.If(word != self._build_id):
                    self._fail(m, self.wrong_build)
            with on_word("TARGET"):
                m.next = "COUNT"
                m.d.sync += [address.eq(word), to_register.eq(word[REGISTER_BIT])]
            with on_word("COUNT"):
                m.next = "CRC"
                m.d.sync += count.eq(word)
            with on_word("CRC"):
                m.next = "DATA"
                with m.If(~crc_matches):
                    self._fail(m, self.corrupt)
                with m.Elif(count == 0):
                    m.d.comb += self.complete.eq(1)
                    m.d.sync += self.loading.eq(0)
            with on_word("DATA"):
                m.d.comb += [self.preset.eq(to_register), self.o.valid.eq(~to_register)]
                m.d.comb += self.i.ready.eq(to_register | self.o.ready)
                with m.If(self.i.ready):
                    m.d.sync += [address.eq(address + 1), count.eq(count - 1)]
                    with m.If(count == 1):
                        m.next = "TARGET"

    def _fail(self, m: Module, fault: Signal) -> None:
        m.d.sync += [fault.eq(1), self.loading.eq(0)]
