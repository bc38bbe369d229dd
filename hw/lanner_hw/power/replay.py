"""Loads again the parts of a model that an engine keeps in flip-flops."""

from collections.abc import Sequence

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import LOAD
from lanner_hw.lib.ram import Ram
from lanner_spec.power import REPLAY_BITS, REPLAY_WORDS

_ENTRY = data.StructLayout({"word": LOAD, "used": REPLAY_BITS - LOAD.size})


class Replay(wiring.Component):
    """Passes load words from `i` to `o`, and logs those at the `volatile` addresses in SRAM.

    After a reset with a model `loaded`, it sends the log to `o`, a word in each cycle, and is then
    `ready`. `overflow` pulses for a word that the log has no room for.
    """

    i: stream.Interface
    o: stream.Interface
    loaded: Signal
    ready: Signal
    overflow: Signal
    active: Signal

    def __init__(self, volatile: Sequence[range]) -> None:
        self._volatile = volatile
        words = stream.Signature(LOAD)
        outputs = dict.fromkeys(("ready", "overflow", "active"), Out(1))
        super().__init__({"i": In(words), "o": Out(words), "loaded": In(1)} | outputs)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.log = log = Ram(depth=REPLAY_WORDS, width=REPLAY_BITS)
        index, volatile = Signal(range(REPLAY_WORDS)), Signal()
        address, entry = self.i.payload.address, data.View(_ENTRY, log.rdata)
        inside = ((address >= each.start) & (address < each.stop) for each in self._volatile)
        m.d.comb += [
            volatile.eq(Cat(inside).any()),
            log.addr.eq(index),
            self.o.payload.eq(self.i.payload),
            self.active.eq(~self.ready | self.i.valid),
        ]
        with m.FSM():
            with m.State("START"):
                with m.If(self.loaded):
                    m.d.comb += log.en.eq(1)
                    m.d.sync += index.eq(1)
                    m.next = "REPLAY"
                with m.Else():
                    m.next = "END_LOG"
            with m.State("REPLAY"):
                m.d.comb += [self.o.valid.eq(entry.used[0]), self.o.payload.eq(entry.word)]
                with m.If(~entry.used[0]):
                    m.next = "READY"
                with m.Elif(self.o.ready):
                    m.d.comb += log.en.eq(1)
                    m.d.sync += index.eq(index + 1)
            with m.State("END_LOG"):
                m.d.comb += [log.en.eq(1), log.we.eq(1)]
                m.next = "READY"
            with m.State("READY"):
                m.d.comb += [
                    self.ready.eq(1),
                    self.o.valid.eq(self.i.valid),
                    self.i.ready.eq(self.o.ready),
                ]
                with m.If(self.i.valid & self.o.ready & volatile):
                    with m.If(index.all()):
                        m.d.comb += self.overflow.eq(1)
                    with m.Else():
                        m.d.comb += [
                            log.en.eq(1),
                            log.we.eq(1),
                            log.wdata.eq(Cat(self.i.payload, 1)),
                        ]
                        m.d.sync += index.eq(index + 1)
                        m.next = "END_LOG"
        return m
