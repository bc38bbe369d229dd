"""Sends result packets out of the core."""

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.axi import AXI_PACKETS, AxiPackets
from lanner_hw.bus.engine import RESULT
from lanner_hw.lib.skid import Skid


class Results(wiring.Component):
    """Latency 1. `header` is high as a packet's first word leaves, `ended` as its last does, and
    `done` a cycle after that.
    """

    i: stream.Interface
    o: AxiPackets
    header: Signal
    ended: Signal
    done: Signal
    active: Signal

    def __init__(self) -> None:
        flags = dict.fromkeys(("header", "ended", "done", "active"), Out(1))
        super().__init__({"i": In(stream.Signature(RESULT)), "o": Out(AXI_PACKETS)} | flags)

    def elaborate(self, platform: object) -> Module:
        m, pins = Module(), self.o
        m.submodules.skid = skid = Skid(RESULT)
        wiring.connect(m, wiring.flipped(self.i), skid.i)
        sent, in_packet = Signal(), Signal()
        m.d.comb += [
            pins.tvalid.eq(skid.o.valid),
            skid.o.ready.eq(pins.tready),
            sent.eq(pins.tvalid & pins.tready),
            self.header.eq(sent & ~in_packet),
            self.ended.eq(sent & pins.tlast),
            self.active.eq(self.i.valid | pins.tvalid | self.done),
        ]
        with m.If(pins.tvalid):  # so that no pin is ever unknown after reset
            m.d.comb += [pins.tdata.eq(skid.o.payload.word), pins.tlast.eq(skid.o.payload.last)]
        m.d.sync += self.done.eq(self.ended)
        with m.If(sent):
            m.d.sync += in_packet.eq(~pins.tlast)
        return m
