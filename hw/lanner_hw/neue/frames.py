"""Stores each image in a frame buffer, while the engine works on the one before."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import PIXEL
from lanner_hw.lib.idioms import register
from lanner_hw.neue.shapes import OFFSET_BITS, PARTIAL_BITS, WORD_BITS, record
from lanner_spec import streams
from lanner_spec.neue import layout
from lanner_spec.neue.build import NeueBuild


class Frames(wiring.Component):
    """Pixels go in pairs to `store`, with each pair on `pair` one cycle later. One per cycle.

    A whole frame is then offered on `o`, and its buffer is free again once `o` is taken. A frame
    of another size than the header's is not stored, and is marked `misfit`.
    """

    header: data.View
    width: Signal
    height: Signal
    i: stream.Interface
    store: stream.Interface
    pair: Signal
    o: stream.Interface

    def __init__(self, build: NeueBuild) -> None:
        frame = data.StructLayout({"address": build.address_bits, "bad": 1, "misfit": 1})
        super().__init__(
            {
                "header": In(record(layout.header(build))),
                "width": In(streams.SIZE_BITS),
                "height": In(streams.SIZE_BITS),
                "i": In(stream.Signature(PIXEL)),
                "store": Out(stream.Signature(build.activations.address_bits)),
                "pair": Out(WORD_BITS),
                "o": Out(stream.Signature(frame)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        header, pixel = self.header, self.i.payload
        full, bad, filling, using = Signal(2), Signal(2), Signal(), Signal()
        odd, opening, misfit = Signal(), Signal(init=1), Signal()
        m.d.sync += misfit.eq((self.width != header.width) | (self.height != header.height))

        room = ~full.bit_select(filling, 1)
        complete = (odd | pixel.frame_end) & ~misfit
        word = register("word", len(self.store.payload))
        m.d.comb += [
            self.store.valid.eq(self.i.valid & room & complete),
            self.store.payload.eq(Mux(opening, Mux(filling, header.frame1, header.frame0), word)),
            self.i.ready.eq(room & (self.store.ready | ~odd & ~(self.i.valid & pixel.frame_end))),
        ]
        taking = self.i.valid & self.i.ready
        for number in range(2):
            held = register(f"pixel{number}", streams.PIXEL_BITS)
            m.d.comb += self.pair.word_select(number, PARTIAL_BITS).eq(held)
            with m.If(taking & (odd == number)):
                m.d.sync += held.eq(Cat(pixel.r, pixel.g, pixel.b))
        with m.If(taking & odd):
            m.d.sync += word.eq(self.store.payload + 1)
        with m.If(taking):
            m.d.sync += odd.eq(~odd & ~pixel.frame_end)
            m.d.sync += opening.eq(pixel.frame_end | opening & ~odd)
        with m.If(taking & pixel.frame_end):
            m.d.sync += full.bit_select(filling, 1).eq(1)
            m.d.sync += bad.bit_select(filling, 1).eq(pixel.bad)
            m.d.sync += filling.eq(~filling & header.double)

        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [full.bit_select(using, 1).eq(0), using.eq(~using & header.double)]
        start = Mux(using, header.frame1, header.frame0)
        m.d.comb += [
            self.o.valid.eq(full.bit_select(using, 1)),
            self.o.payload.address.eq(Cat(Const(0, OFFSET_BITS), start)),
            self.o.payload.bad.eq(bad.bit_select(using, 1)),
            self.o.payload.misfit.eq(misfit),
        ]
        return m
