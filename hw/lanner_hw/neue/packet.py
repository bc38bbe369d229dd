"""Sends the result packet: the label, then the log."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import RESULT
from lanner_hw.lib.idioms import delayed, named
from lanner_hw.neue.block import Block
from lanner_hw.neue.shapes import HALF_BITS, PARTIAL_BITS, READ_LATENCY
from lanner_spec import streams
from lanner_spec.neue.build import NeueBuild


class Packet(Block):
    """After `start`, gives word 0, and then the `logged` words at the start of the memory.

    `logged` counts the pulses of `logging` since the last packet. Each word is asked for on `read`,
    and is on `half` from three cycles later. `sent` pulses with the last. Four cycles per word.
    """

    start: Signal
    label: Signal
    bad: Signal
    fault: Signal
    logging: Signal
    logged: Signal
    read: stream.Interface
    half: Signal
    o: stream.Interface
    sent: Signal

    def __init__(self, build: NeueBuild) -> None:
        super().__init__(
            {
                "start": In(1),
                "label": In(streams.LABEL_BITS),
                "bad": In(1),
                "fault": In(1),
                "logging": In(1),
                "logged": Out(build.address_bits - HALF_BITS),
                "read": Out(stream.Signature(build.address_bits)),
                "half": In(PARTIAL_BITS),
                "o": Out(stream.Signature(RESULT)),
                "sent": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        count, at_label = Signal(len(self.logged)), Signal()
        granted = named(m, "granted", self.read.valid & self.read.ready)
        taken = named(m, "taken", self.o.valid & self.o.ready)
        last = named(m, "last", count == self.logged)
        with m.If(self.start | granted):
            m.d.sync += [count.eq(Mux(self.start, 0, count + 1)), at_label.eq(self.start)]
        with m.If(self.logging | self.sent):
            m.d.sync += self.logged.eq(Mux(self.sent, 0, self.logged + 1))
        asked = delayed(m, "asked", granted, READ_LATENCY)
        m.d.sync += [
            self.o.valid.eq(self.start | asked[-1] | self.o.valid & ~self.o.ready),
            self.read.valid.eq(taken & ~last | self.read.valid & ~self.read.ready),
        ]
        label = Mux(self.fault, streams.NOT_FOUND, self.label)
        first = label | self.bad << streams.BAD_FRAME_BIT | self.fault << streams.FAULT_BIT
        sending = self.o.valid | self.read.valid | Cat(asked[1:]).any()
        m.d.comb += [
            self.read.payload.eq(count.shift_left(HALF_BITS)),
            self.o.payload.word.eq(Mux(at_label, first, self.half)),
            self.o.payload.last.eq(last),
            self.sent.eq(taken & last),
            self.active.eq(self.logging | self.start | sending),
        ]
        return m
