"""The memory for images, tensors, spilled sums and the log, and who gets its one port."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import flow, register
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.banks import Banks
from lanner_hw.neue.shapes import (
    BYTE,
    HALF_BITS,
    OFFSET_BITS,
    PARTIAL_BITS,
    READ_LATENCY,
    WORD_BITS,
    write_shape,
)
from lanner_spec.neue.build import PARTIAL_BYTES, WORD_BYTES, NeueBuild


class ActivationMemory(wiring.Component):
    """One access per cycle, to the first of these that asks:

    1. `urgent`, a read for the drain, which cannot wait.
    2. `write`. Bytes gather in one word, and take the port only when one of them says `flush`.
       `drop` forgets those that wait.
    3. `read`.
    4. `image`, the address of a word of pixels. `pixels` gives the word one cycle later.

    `data` is a read's word, two cycles after it. `half` is the addressed half of the word of an
    `urgent` or `narrow` read, from three cycles after it until the next.
    """

    urgent: Any
    write: stream.Interface
    drop: Signal
    read: stream.Interface
    image: stream.Interface
    pixels: Signal
    data: Signal
    half: Signal
    accessed: Signal

    def __init__(self, build: NeueBuild) -> None:
        self._store = build.activations
        read = data.StructLayout({"address": build.address_bits, "narrow": 1})
        super().__init__(
            {
                "urgent": In(flow(address=build.address_bits)),
                "write": In(stream.Signature(write_shape(build))),
                "drop": In(1),
                "read": In(stream.Signature(read)),
                "image": In(stream.Signature(self._store.address_bits)),
                "pixels": In(WORD_BITS),
                "data": Out(WORD_BITS),
                "half": Out(PARTIAL_BITS),
                "accessed": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.banks = banks = Banks(self._store, grain=BYTE)
        urgent, write, read = self.urgent, self.write.payload, self.read.payload
        writing = self.write.valid & self.write.ready
        flushing = writing & write.flush
        reading = urgent.valid | self.read.valid & self.read.ready
        storing = self.image.valid & self.image.ready
        m.d.comb += [
            self.write.ready.eq(~urgent.valid),
            self.read.ready.eq(~urgent.valid & ~(self.write.valid & write.flush)),
            self.image.ready.eq(self.read.ready & ~self.read.valid),
        ]

        gathered, present = register("gathered", WORD_BITS), Signal(WORD_BYTES)
        offset = write.address[:OFFSET_BITS]
        half = Mux(offset[HALF_BITS], -1 << PARTIAL_BYTES, (1 << PARTIAL_BYTES) - 1)
        given = Mux(write.wide, half, 1 << offset)[:WORD_BYTES]
        spread = Mux(write.wide, write.data, write.data[:BYTE].replicate(PARTIAL_BYTES))
        for n in range(WORD_BYTES):
            with m.If(writing & given[n]):
                m.d.sync += gathered.word_select(n, BYTE).eq(
                    spread.word_select(n % PARTIAL_BYTES, BYTE)
                )
        with m.If(writing | self.drop):
            m.d.sync += present.eq(Mux(write.flush | self.drop, 0, present | given))

        wanted = Mux(urgent.valid, urgent.address, read.address)
        word, bytes_, of_image = (
            register("word", len(banks.addr)),
            register("bytes", WORD_BYTES),
            register("of_image", 1),
        )
        m.d.sync += self.accessed.eq(reading | flushing | storing)
        with m.If(reading | flushing | storing):
            written = Mux(flushing, write.address[OFFSET_BITS:], self.image.payload)
            m.d.sync += word.eq(Mux(reading, wanted[OFFSET_BITS:], written))
            m.d.sync += bytes_.eq(Mux(reading, 0, Mux(flushing, present | given, -1)))
        with m.If(flushing | storing):
            m.d.sync += of_image.eq(storing)
        m.d.comb += [
            banks.en.eq(self.accessed),
            banks.we.eq(bytes_),
            banks.addr.eq(word),
            banks.wdata.eq(Mux(of_image, self.pixels, gathered)),
            self.data.eq(banks.rdata),
        ]

        narrow = urgent.valid | self.read.valid & self.read.ready & read.narrow
        pipe = Pipeline(m, "narrow", narrow, upper=wanted[HALF_BITS])
        for _ in range(READ_LATENCY):
            pipe.stage()
        pipe.stage(half=banks.rdata.word_select(Cat(pipe["upper"]), PARTIAL_BITS))
        m.d.comb += self.half.eq(pipe["half"])
        return m
