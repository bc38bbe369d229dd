"""Sends result packets out of the core."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.axi import AXI_PACKETS, AxiPackets
from lanner_hw.bus.engine import RESULT
from lanner_hw.lib.skid import Skid


class Results(wiring.Component):
    """Latency 1. `header` is high as a packet's first word leaves, `ended` as its last does, and
    `done` a cycle after that.

    While `polled`, words do not go to `o`. Each is `waiting` as `word` until `advance`.
    """

    i: stream.Interface
    o: AxiPackets
    polled: Signal
    advance: Signal
    waiting: Signal
    word: data.View
    stalled: Signal
    header: Signal
    ended: Signal
    done: Signal
    active: Signal

    def __init__(self) -> None:
        flags = dict.fromkeys(("waiting", "stalled", "header", "ended", "done", "active"), Out(1))
        super().__init__(
            {"i": In(stream.Signature(RESULT)), "o": Out(AXI_PACKETS)}
            | {"polled": In(1), "advance": In(1), "word": Out(RESULT)}
            | flags
        )

    def elaborate(self, platform: object) -> Module:
        m, pins = Module(), self.o
        m.submodules.skid = skid = Skid(RESULT)
        wiring.connect(m, wiring.flipped(self.i), skid.i)
        sent, in_packet = Signal(), Signal()
        m.d.comb += [
            pins.tvalid.eq(skid.o.valid & ~self.polled),
            pins.tdata.eq(self.word.word),
            pins.tlast.eq(self.word.last),
            self.waiting.eq(skid.o.valid & self.polled),
            skid.o.ready.eq(Mux(self.polled, self.advance, pins.tready)),
            self.stalled.eq(skid.o.valid & ~skid.o.ready),
            sent.eq(skid.o.valid & skid.o.ready),
            self.header.eq(sent & ~in_packet),
            self.ended.eq(sent & self.word.last),
            self.active.eq(self.i.valid | skid.o.valid | self.done),
        ]
        with m.If(skid.o.valid):  # so that no pin is ever unknown after reset
            m.d.comb += self.word.eq(skid.o.payload)
        m.d.sync += self.done.eq(self.ended)
        with m.If(sent):
            m.d.sync += in_packet.eq(~self.word.last)
        return m
