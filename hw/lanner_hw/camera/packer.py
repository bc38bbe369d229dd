"""Gathers each pixel's bytes, from either source."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.framer import BEAT
from lanner_hw.camera.dvp import BYTE
from lanner_hw.camera.ports import FORMAT, RAW
from lanner_spec.camera import Encoding
from lanner_spec.streams import CHANNEL_BITS, PIXEL_BITS

_MOST_BYTES = PIXEL_BITS // CHANNEL_BITS


class Packer(wiring.Component):
    """A pixel is one of the stream's `beats`, or one to three of the DVP's `bytes`. Latency 1.

    Only one of the two may be in use.
    """

    beats: stream.Interface
    bytes: stream.Interface
    encoding: Signal
    o: stream.Interface

    def __init__(self) -> None:
        super().__init__(
            {
                "beats": In(stream.Signature(BEAT)),
                "bytes": In(stream.Signature(BYTE)),
                "encoding": In(FORMAT["encoding"].shape),
                "o": Out(stream.Signature(RAW)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, beat, byte = Module(), self.beats.payload, self.bytes.payload
        parts = [Signal(CHANNEL_BITS, name=f"byte{n}") for n in range(_MOST_BYTES)]
        gathered, place, last_place = (
            Signal(range(_MOST_BYTES), name=name) for name in ("gathered", "place", "last_place")
        )
        room, line_start, line_ended = Signal(), Signal(), Signal(init=1)
        with m.Switch(self.encoding):
            for encoding in Encoding:
                with m.Case(encoding.value):
                    m.d.comb += last_place.eq(encoding.bytes - 1)
        m.d.comb += [
            room.eq(self.o.ready | ~self.o.valid),
            self.beats.ready.eq(room),
            self.bytes.ready.eq(room),
            place.eq(Mux(byte.line_start, 0, gathered)),
            self.o.payload.line_start.eq(line_start),
        ]
        for number, part in enumerate(parts):
            m.d.comb += self.o.payload.bytes.word_select(number, CHANNEL_BITS).eq(part)

        with m.If(room & self.beats.valid):
            m.d.sync += [self.o.valid.eq(1), line_start.eq(line_ended), line_ended.eq(beat.last)]
            m.d.sync += [
                part.eq(beat.rgb.word_select(n, CHANNEL_BITS)) for n, part in enumerate(parts)
            ]
        with m.Elif(room & self.bytes.valid):
            m.d.sync += self.o.valid.eq(place == last_place)
            m.d.sync += gathered.eq(Mux(place == last_place, 0, place + 1))
            with m.If(place == 0):
                m.d.sync += line_start.eq(byte.line_start)
            for number, part in enumerate(parts):
                with m.If(place == number):
                    m.d.sync += part.eq(byte.value)
        with m.Elif(room):
            m.d.sync += self.o.valid.eq(0)
        return m
