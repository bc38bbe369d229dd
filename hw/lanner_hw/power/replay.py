"""Loads again the parts of a model that an engine keeps in flip-flops."""

from collections.abc import Sequence

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import LOAD
from lanner_hw.lib.ram import Ram
from lanner_spec.power import REPLAY_BITS, REPLAY_WORDS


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
        logged, sent, volatile = Signal(range(REPLAY_WORDS)), Signal(range(REPLAY_WORDS)), Signal()
        address = self.i.payload.address
        inside = ((address >= each.start) & (address < each.stop) for each in self._volatile)
        m.d.comb += [
            volatile.eq(Cat(inside).any()),
            self.o.payload.eq(self.i.payload),
            self.active.eq(~self.ready | self.i.valid),
        ]
        # The log's first word is the count of those after it.
        with m.FSM():
            with m.State("START"):
                m.d.comb += log.en.eq(self.loaded)
                with m.If(self.loaded):
                    m.next = "READ_COUNT"
                with m.Else():
                    m.next = "WRITE_COUNT"
            with m.State("READ_COUNT"):
                m.d.comb += [log.en.eq(1), log.addr.eq(1)]
                m.d.sync += logged.eq(log.rdata)
                m.next = "REPLAY"
            with m.State("REPLAY"):
                m.d.comb += [self.o.valid.eq(sent != logged), self.o.payload.eq(log.rdata)]
                with m.If(~self.o.valid):
                    m.next = "READY"
                with m.Elif(self.o.ready):
                    m.d.comb += [log.en.eq(1), log.addr.eq(sent + 2)]
                    m.d.sync += sent.eq(sent + 1)
            with m.State("WRITE_COUNT"):
                m.d.comb += [log.en.eq(1), log.we.eq(1), log.wdata.eq(logged)]
                m.next = "READY"
            with m.State("READY"):
                m.d.comb += self.ready.eq(1)
                m.d.comb += [self.o.valid.eq(self.i.valid), self.i.ready.eq(self.o.ready)]
                with m.If(self.i.valid & self.o.ready & volatile):
                    m.d.comb += self.overflow.eq(logged.all())
                    with m.If(~self.overflow):
                        m.d.comb += [log.en.eq(1), log.we.eq(1), log.addr.eq(logged + 1)]
                        m.d.comb += log.wdata.eq(self.i.payload)
                        m.d.sync += logged.eq(logged + 1)
                        m.next = "WRITE_COUNT"
        return m
