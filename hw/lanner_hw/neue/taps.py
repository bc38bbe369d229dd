"""Gives each lane its own channel, in a depthwise layer or a max pool."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import follower, held, named
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.block import Block
from lanner_hw.neue.lane import FACTOR, factor
from lanner_hw.neue.pacer import Pacer
from lanner_hw.neue.shapes import (
    BYTE,
    OFFSET_BITS,
    PICKED,
    READ_LATENCY,
    WORD_BITS,
    Move,
    Picked,
    pass_shape,
    read_shape,
    window_bytes,
)
from lanner_spec.neue.build import WORD_BYTES, NeueBuild
from lanner_spec.neue.formats import MAX_KERNEL

_TAP_BITS = (MAX_KERNEL**2).bit_length()


class Taps(Block):
    """Reads each word of `i`, and turns it so that the group's first channel reaches lane 0.

    A word holds the group's inputs at one tap of the kernel. Where they straddle two words, each
    gives its share, and zeros to the other lanes. No zero is skipped, so a word never waits once it
    is read, and needs no FIFO. With `layer.maximum`, each lane keeps its largest input, and only a
    window's last word is passed on.

    `o` names the tap, and `values` follow when the weight FIFOs give its weights. `move` and `tail`
    describe the last window closed. `macs` counts. One word in each cycle that `read` is ready.
    """

    layer: data.View
    i: stream.Interface
    read: stream.Interface
    o: Picked
    values: data.View
    data: Signal
    move: Signal
    tail: Signal
    macs: Signal

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        super().__init__(
            {
                "layer": In(pass_shape(build)),
                "i": In(stream.Signature(read_shape(build))),
                "read": Out(stream.Signature(build.activations.address_bits)),
                "data": In(WORD_BITS),
                "o": Out(PICKED),
                "values": Out(data.ArrayLayout(FACTOR, build.depthwise_lanes)),
                "move": Out(Move),
                "tail": Out(1),
                "macs": Out(range(WORD_BYTES + 1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layer, tag, dsp = self.layer, self.i.payload.tag, self._build.dsp
        m.submodules.pacer = pacer = Pacer(self._build)
        waiting = named(m, "waiting", tag.last & pacer.draining)
        taken = named(m, "taken", self.i.valid & self.i.ready)
        m.d.comb += [
            self.read.valid.eq(self.i.valid & ~waiting & ~tag.padding & ~tag.fill),
            self.read.payload.eq(self.i.payload.word),
            self.i.ready.eq(self.read.ready & ~waiting),
            pacer.layer.eq(layer),
            pacer.tag.eq(tag),
            pacer.closing.eq(taken & tag.last),
            # Only free cycles count, so that a window's time does not depend on when others write.
            pacer.paused.eq(~self.read.ready),
            self.move.eq(pacer.move),
            self.tail.eq(pacer.tail),
        ]

        passed = named(m, "passed", taken & (~layer.maximum | tag.last | tag.fill))
        tap = (tag.index + tag.low)[OFFSET_BITS:][:_TAP_BITS]
        taps = Pipeline(m, "taps", passed, tap=tap, fill=tag.fill, last=tag.last)
        # In a `dsp` build the weights take two cycles more: they start one sooner, and inputs wait.
        for _ in range(READ_LATENCY - dsp):
            taps.stage()
        m.d.comb += [
            self.o.valid.eq(taps.valid),
            self.o.index.eq(taps["tap"]),
            self.o.fill.eq(taps["fill"]),
            self.o.last.eq(taps["last"]),
        ]

        words = Pipeline(m, "words", taken & ~tag.fill, turn=tag.index[:OFFSET_BITS], last=tag.last)
        words.stage(wanted=Mux(tag.padding, 0, window_bytes(tag)))
        with m.If(words.valid & ~layer.maximum):
            m.d.comb += self.macs.eq(sum(words["wanted"][n] for n in range(WORD_BYTES)))
        for _ in range(READ_LATENCY - 1):
            words.stage()
        words.stage_if(dsp, word=self.data)
        words.stage(inputs=self._align(m, words["word"], words["wanted"], words["turn"]))
        self._hand_over(m, words)
        m.d.comb += self.active.eq(self.i.valid | pacer.draining | taps.busy | words.busy)
        return m

    def _align(self, m: Module, word: Value, wanted: Value, turn: Value) -> Value:
        """The `wanted` bytes, with byte 0 moved to lane `turn`. The other lanes get zero."""
        # In offset binary, signed values rank as unsigned ones do, and nothing is less than zero.
        offset = Cat(Const(0, BYTE - 1), self.layer.maximum & self.layer.signed)
        kept = (Mux(wanted[n], word.word_select(n, BYTE) ^ offset, 0) for n in range(WORD_BYTES))
        turned = named(m, "kept", Cat(kept))
        for bit in range(OFFSET_BITS):
            further = turned.rotate_left(BYTE << bit)
            turned = named(m, f"turned{bit}", Mux(turn[bit], further, turned))
        return turned[: BYTE * self._build.depthwise_lanes]

    def _hand_over(self, m: Module, words: Pipeline) -> None:
        """Load each lane's register with its input, or with the largest of the window so far."""
        layer = self.layer
        signed = named(m, "is_signed", layer.signed & ~layer.maximum)
        started = held(m, "started", ~words["last"], words.valid)
        replacing = named(m, "replacing", ~(layer.maximum & started))
        for lane in range(self._build.depthwise_lanes):
            byte = words["inputs"].word_select(lane, BYTE)
            value, kept = factor(m, Cat(byte, byte[-1] & signed).as_signed()), self.values[lane]
            loading = words.valid & (replacing | (byte > kept.once))
            m.d.comb += kept.eq(follower(m, f"value{lane}", value, loading))
