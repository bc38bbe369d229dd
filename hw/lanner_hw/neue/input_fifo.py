"""The input FIFO, which reads words of inputs ahead of the zero checker."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.fifo import Fifo
from lanner_hw.lib.idioms import delayed, named
from lanner_hw.neue.block import Block
from lanner_hw.neue.shapes import INPUTS, READ_LATENCY, TAG, WORD_BITS, read_shape
from lanner_spec.neue.build import NeueBuild


class InputFifo(Block):
    """Asks for each word of `i` on `read`, and queues the answer, `data`, with its tag.

    A tag takes its place when the read is granted, so the data always finds room. Padding and
    fills need no read, and queue whatever `data` holds. Latency 3; a depth of 4 sustains one word
    per cycle.
    """

    i: stream.Interface
    read: stream.Interface
    data: Signal
    o: stream.Interface

    def __init__(self, build: NeueBuild) -> None:
        self._depth = build.input_fifo_depth
        super().__init__(
            {
                "i": In(stream.Signature(read_shape(build))),
                "read": Out(stream.Signature(build.activations.address_bits)),
                "data": In(WORD_BITS),
                "o": Out(stream.Signature(INPUTS)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.tags = tags = Fifo(TAG, self._depth, followers=True)
        m.submodules.words = words = Fifo(WORD_BITS, self._depth, followers=True)
        tag = self.i.payload.tag
        asked = delayed(m, "asked", named(m, "granted", self.i.valid & self.i.ready), READ_LATENCY)
        m.d.comb += [
            self.read.valid.eq(self.i.valid & tags.i.ready & ~tag.padding & ~tag.fill),
            self.read.payload.eq(self.i.payload.word),
            self.i.ready.eq(tags.i.ready & self.read.ready),
            tags.i.valid.eq(self.i.valid & self.read.ready),
            tags.i.payload.eq(tag),
            words.i.valid.eq(asked[-1]),
            words.i.payload.eq(self.data),
            self.o.valid.eq(words.o.valid),
            self.o.payload.bytes.eq(words.o.payload),
            self.o.payload.tag.eq(tags.o.payload),
            words.o.ready.eq(self.o.ready),
            tags.o.ready.eq(self.o.ready & words.o.valid),
            self.active.eq(Cat(asked).any() | tags.o.ready),
        ]
        return m
