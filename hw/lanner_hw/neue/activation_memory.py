"""The memory for images, tensors, spilled sums and the log, and who gets its one port."""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.lib.banks import Banks
from lanner_hw.lib.idioms import follower, held, named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.block import Block
from lanner_hw.neue.shapes import (
    BYTE,
    HALF_BITS,
    PARTIAL_BITS,
    READ_LATENCY,
    Read,
    write_shape,
)
from lanner_spec.neue.build import PARTIAL_BYTES, NeueBuild

_LOWER_HALF = (1 << PARTIAL_BYTES) - 1


class ActivationMemory(Block):
    """One access per cycle, to the first of these that asks:

    1. `urgent`, a read for the drain, which cannot wait.
    2. `write`. Bytes gather in one word, and take the port only when one of them says `flush`.
       `drop` forgets those that wait.
    3. `read`.
    4. `image`, the address of a word of pixels. `pixels` gives the word one cycle later.

    `data` is a read's word, two cycles after it. `half` is the addressed half of the word of an
    `urgent` read, or of one that asks for a `half`, from three cycles after it until the next.
    In a `serial` build the words have only their lower half.
    """

    urgent: Read
    write: stream.Interface
    drop: Signal
    read: stream.Interface
    image: stream.Interface
    pixels: Signal
    data: Signal
    half: Signal
    accessed: Signal

    def __init__(self, build: NeueBuild) -> None:
        self._store, self._bytes = build.activations, build.activation_bytes
        read = data.StructLayout({"address": build.address_bits, "half": 1})
        super().__init__(
            {
                "urgent": In(Read.signature(address=build.address_bits)),
                "write": In(stream.Signature(write_shape(build))),
                "drop": In(1),
                "read": In(stream.Signature(read)),
                "image": In(stream.Signature(self._store.address_bits)),
                "pixels": In(self._store.width),
                "data": Out(self._store.width),
                "half": Out(PARTIAL_BITS),
                "accessed": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.banks = banks = Banks(self._store, lane_bits=BYTE)
        urgent, write, read = self.urgent, self.write.payload, self.read.payload
        m.d.comb += [
            self.write.ready.eq(~urgent.valid),
            self.read.ready.eq(~urgent.valid & ~(self.write.valid & write.flush)),
            self.image.ready.eq(self.read.ready & ~self.read.valid),
        ]
        writing = named(m, "writing", self.write.valid & self.write.ready)
        flushing = named(m, "flushing", writing & write.flush)
        reading = named(m, "reading", urgent.valid | self.read.valid & self.read.ready)
        storing = named(m, "storing", self.image.valid & self.image.ready)
        accessing = named(m, "accessing", reading | flushing | storing)

        offset_bits = exact_log2(self._bytes)
        gathered, gathered_bytes = self._gather(m, writing)
        read_address = named(m, "read_address", Mux(urgent.valid, urgent.address, read.address))
        write_word = Mux(flushing, write.address[offset_bits:], self.image.payload)
        word = Mux(reading, read_address[offset_bits:], write_word)
        write_lanes = Mux(reading, 0, Mux(flushing, gathered_bytes, (1 << self._bytes) - 1))
        of_image = held(m, "of_image", storing, flushing | storing)
        m.d.sync += self.accessed.eq(accessing)
        m.d.comb += [
            banks.en.eq(self.accessed),
            banks.we.eq(held(m, "write_lanes", write_lanes, accessing)),
            banks.addr.eq(held(m, "word", word, accessing)),
            banks.wdata.eq(Mux(of_image, self.pixels, gathered)),
            self.data.eq(banks.rdata),
        ]

        wants_half = reading & (urgent.valid | read.half)
        place = read_address[HALF_BITS:offset_bits] if self._bytes > PARTIAL_BYTES else Const(0)
        halves = Pipeline(m, "halves", wants_half, upper=place)
        for _ in range(READ_LATENCY):
            halves.stage()
        halves.follower_stage(half=self.data.word_select(halves["upper"], PARTIAL_BITS))
        asked = urgent.valid | self.write.valid | self.read.valid | self.image.valid | self.drop
        m.d.comb += self.half.eq(halves["half"])
        m.d.comb += self.active.eq(asked | self.accessed | halves.busy)
        return m

    def _gather(self, m: Module, writing: Value) -> tuple[Signal, Value]:
        """The word that writes build up, and which of its bytes they have given, this one too."""
        write = self.write.payload
        gathered, present = Signal(len(self.data)), Signal(self._bytes)
        offset = write.address[: exact_log2(self._bytes)]
        in_upper_half = offset[HALF_BITS] if self._bytes > PARTIAL_BYTES else Const(0)
        half = Mux(in_upper_half, _LOWER_HALF << PARTIAL_BYTES, _LOWER_HALF)
        given = named(m, "given", Mux(write.half, half, 1 << offset))
        spread = Mux(write.half, write.data, write.data[:BYTE].replicate(PARTIAL_BYTES))
        spread = named(m, "spread", spread)
        for n in range(self._bytes):
            byte = spread.word_select(n % PARTIAL_BYTES, BYTE)
            kept = follower(m, f"gathered{n}", byte, writing & given[n])
            m.d.comb += gathered.word_select(n, BYTE).eq(kept)
        gathered_bytes = named(m, "gathered_bytes", present | given)
        with m.If(writing | self.drop):
            m.d.sync += present.eq(Mux(write.flush | self.drop, 0, gathered_bytes))
        return gathered, gathered_bytes
