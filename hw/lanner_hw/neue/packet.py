"""Sends the result packet: the label, then the log."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import RESULT
from lanner_hw.lib.idioms import delayed, register
from lanner_hw.neue.shapes import HALF_BITS, PARTIAL_BITS, READ_LATENCY
from lanner_spec import streams
from lanner_spec.neue.build import NeueBuild


class Packet(wiring.Component):
    """After `start`, gives word 0, and then the `logged` words at the start of the memory.

    Each is asked for on `read`, and is on `half` from three cycles later. `sent` pulses with the
    last word. Four cycles per word.
    """

    start: Signal
    label: Signal
    bad: Signal
    fault: Signal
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
                "logged": In(build.address_bits - HALF_BITS),
                "read": Out(stream.Signature(build.address_bits)),
                "half": In(PARTIAL_BITS),
                "o": Out(stream.Signature(RESULT)),
                "sent": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        count, opening = register("count", len(self.logged)), Signal()
        granted = self.read.valid & self.read.ready
        taken = self.o.valid & self.o.ready
        last = count == self.logged
        with m.If(self.start | granted):
            m.d.sync += [count.eq(Mux(self.start, 0, count + 1)), opening.eq(self.start)]
        arriving = delayed(m, "asked", granted, READ_LATENCY)[-1]
        m.d.sync += [
            self.o.valid.eq(self.start | arriving | self.o.valid & ~self.o.ready),
            self.read.valid.eq(taken & ~last | self.read.valid & ~self.read.ready),
        ]
        label = Mux(self.fault, streams.NOT_FOUND, self.label)
        first = label | self.bad << streams.BAD_FRAME_BIT | self.fault << streams.FAULT_BIT
        m.d.comb += [
            self.read.payload.eq(count << HALF_BITS),
            self.o.payload.word.eq(Mux(opening, first, self.half)),
            self.o.payload.last.eq(last),
            self.sent.eq(taken & last),
        ]
        return m
