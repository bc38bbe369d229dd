"""Makes the results of a camera's frames whole answers only."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import RESULT
from lanner_hw.lib.idioms import named
from lanner_spec.streams import BAD_FRAME_BIT, REPEATED_BIT, WORD_BITS


class Answers(wiring.Component):
    """Passes result packets, with no latency. While `strict`, a bad frame's is `discarded`.

    A word on `again` goes out as a packet of its own, marked as repeated. It must not come while
    `i` has a packet.
    """

    i: stream.Interface
    again: stream.Interface
    strict: Signal
    o: stream.Interface
    discarded: Signal

    def __init__(self) -> None:
        packets = stream.Signature(RESULT)
        super().__init__(
            {"i": In(packets), "again": In(stream.Signature(WORD_BITS)), "strict": In(1)}
            | {"o": Out(packets), "discarded": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m, result = Module(), self.i.payload
        in_packet, discarding = Signal(), Signal()
        bad_header = self.strict & result.word[BAD_FRAME_BIT]
        discard = named(m, "discard", self.i.valid & Mux(in_packet, discarding, bad_header))
        m.d.comb += [
            self.o.valid.eq(self.i.valid & ~discard | self.again.valid),
            self.o.payload.eq(result),
            self.i.ready.eq(self.o.ready | discard),
            self.again.ready.eq(self.o.ready),
            self.discarded.eq(discard & result.last),
        ]
        with m.If(self.again.valid):
            m.d.comb += self.o.payload.word.eq(self.again.payload | 1 << REPEATED_BIT)
            m.d.comb += self.o.payload.last.eq(1)
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [in_packet.eq(~result.last), discarding.eq(discard)]
        return m
