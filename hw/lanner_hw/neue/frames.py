"""Stores each image in a frame buffer, while the engine works on the one before."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.bus.engine import PIXEL
from lanner_hw.lib.idioms import named, register
from lanner_hw.lib.skid import Skid
from lanner_hw.neue.block import Block
from lanner_hw.neue.shapes import PARTIAL_BITS, record
from lanner_spec import streams
from lanner_spec.neue import layout
from lanner_spec.neue.build import NeueBuild

_BUFFERS = 2


class Frames(Block):
    """Pixels go in pairs to `store`, with each pair on `pair` one cycle later. One per cycle.

    A whole frame is then offered on `o`, and its buffer is free again once `o` is taken. A frame
    of another size than the header's is not stored, and is marked `wrong_size`. In a `serial`
    build, a word holds one pixel.
    """

    header: data.View
    width: Signal
    height: Signal
    i: stream.Interface
    store: stream.Interface
    pair: Signal
    o: stream.Interface

    def __init__(self, build: NeueBuild) -> None:
        self._offset_bits = exact_log2(build.activation_bytes)
        # On an FPGA, the path from the memory's `ready` back to the framer would set the clock.
        self._sliced = build.dsp and not build.serial
        frame = data.StructLayout({"address": build.address_bits, "bad": 1, "wrong_size": 1})
        super().__init__(
            {
                "header": In(record(layout.header(build))),
                "width": In(streams.SIZE_BITS),
                "height": In(streams.SIZE_BITS),
                "i": In(stream.Signature(PIXEL)),
                "store": Out(stream.Signature(build.activations.address_bits)),
                "pair": Out(build.activations.width),
                "o": Out(stream.Signature(frame)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        header, pixels, arriving = self.header, self.i, Value.cast(False)
        if self._sliced:
            m.submodules.slice = skid = Skid(PIXEL)
            wiring.connect(m, wiring.flipped(self.i), skid.i)
            pixels, arriving = skid.o, self.i.valid & self.i.ready
        pixel = pixels.payload
        full, bad = Signal(_BUFFERS), Signal(_BUFFERS)
        write_buffer, read_buffer, wrong_size = Signal(), Signal(), Signal()
        differs = named(m, "differs", (self.width != header.width) | (self.height != header.height))
        m.d.sync += wrong_size.eq(differs)

        has_room = named(m, "has_room", ~full.bit_select(write_buffer, 1))
        taking = self._store_pairs(m, pixels, self._start(write_buffer), has_room, wrong_size)
        with m.If(taking & pixel.frame_end):
            m.d.sync += [
                full.bit_select(write_buffer, 1).eq(1),
                bad.bit_select(write_buffer, 1).eq(pixel.bad),
                write_buffer.eq(~write_buffer & header.double),
            ]
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [
                full.bit_select(read_buffer, 1).eq(0),
                read_buffer.eq(~read_buffer & header.double),
            ]
        storing = pixels.valid & has_room
        m.d.comb += [
            self.o.valid.eq(full.bit_select(read_buffer, 1)),
            self.o.payload.address.eq(self._start(read_buffer).shift_left(self._offset_bits)),
            self.o.payload.bad.eq(bad.bit_select(read_buffer, 1)),
            self.o.payload.wrong_size.eq(wrong_size),
            self.active.eq(arriving | storing | self.o.ready | (wrong_size != differs)),
        ]
        return m

    def _start(self, buffer: Value) -> Value:
        return Mux(buffer, self.header.frame1, self.header.frame0)

    def _store_pairs(
        self, m: Module, i: stream.Interface, start: Value, has_room: Value, discard: Value
    ) -> Value:
        """Write a frame to the words from `start` on. The result says that a pixel is taken."""
        pixel = i.payload
        odd, first_word, next_word = Signal(), Signal(init=1), Signal.like(self.store.payload)
        per_word = len(self.pair) // PARTIAL_BITS
        fills_word = odd if per_word > 1 else Const(1)
        completes_word = named(m, "completes_word", fills_word | i.valid & pixel.frame_end)
        m.d.comb += [
            self.store.valid.eq(i.valid & has_room & completes_word & ~discard),
            self.store.payload.eq(Mux(first_word, start, next_word)),
            i.ready.eq(has_room & (self.store.ready | ~completes_word)),
        ]
        taking = named(m, "taking", i.valid & i.ready)
        for number in range(per_word):
            held = register(f"pixel{number}", streams.PIXEL_BITS)
            m.d.comb += self.pair.word_select(number, PARTIAL_BITS).eq(held)
            with m.If(taking & (odd == number)):
                m.d.sync += held.eq(Cat(pixel.r, pixel.g, pixel.b))
        with m.If(taking & fills_word):
            m.d.sync += next_word.eq(self.store.payload + 1)
        with m.If(taking):
            m.d.sync += odd.eq(~fills_word & ~pixel.frame_end)
            m.d.sync += first_word.eq(pixel.frame_end | first_word & ~fills_word)
        return taking
