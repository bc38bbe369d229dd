"""Puts each output of a layer or feature in its place, and logs what the result packet needs."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from lanner_hw.lib.idioms import delayed, held, held_in_parts, named, until_taken
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.ports import Flow
from lanner_hw.neue.block import Block
from lanner_hw.neue.shapes import (
    BYTE,
    HALF_BITS,
    NIBBLE,
    OUTPUTS,
    Move,
    Outputs,
    pass_shape,
    write_shape,
)
from lanner_spec.neue import layout
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import CHECKSUM, CHECKSUM_PHASES, MAX_TENSOR, SCORE

_INDEX_BITS = (MAX_TENSOR - 1).bit_length()
_CHECKSUM_DELAY = 2
"""Cycles after the last output. By then it is written, since no read is left to delay it."""


class Placed(Flow):
    """An output and its place in its tensor. `score` is set in a node's last layer."""

    value: Signal
    index: Signal
    score: Signal


class Collector(Block):
    """Writes outputs to their tensor, or scores to the log; then logs the stage's checksum.

    Outputs come a group of lanes at a time. With `feature` set, they come in order and each has
    `end` set. `placed` shows each with its index, one cycle later. The log starts at address 0
    and has `logged` words; `logging` pulses for each new one. `write` may be refused for one cycle
    if outputs come every other cycle. `done` pulses as the checksum is written.

    If the layer `packs`, each two outputs share a byte, with the first in the lower half.
    """

    start: Signal
    layer: data.View
    feature: Signal
    i: Outputs
    placed: Placed
    write: stream.Interface
    logged: Signal
    logging: Signal
    done: Signal

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        super().__init__(
            {
                "start": In(1),
                "layer": In(pass_shape(build)),
                "feature": In(1),
                "i": In(OUTPUTS),
                "placed": Out(Placed.signature(value=SCORE.shape, index=_INDEX_BITS, score=1)),
                "write": Out(stream.Signature(write_shape(build))),
                "logged": In(build.address_bits - HALF_BITS),
                "logging": Out(1),
                "done": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, placed = self.i, self.placed
        last = named(m, "last", i.end & (i.move == Move.END))
        # The next output does not follow this one in memory.
        run_ends = Mux(self.feature, last, i.end)
        pipe = Pipeline(m, "pipe", i.valid, run_ends=run_ends)
        pipe.stage()
        index = named(m, "index", self._index(m))
        m.d.comb += [
            placed.valid.eq(pipe.valid),
            placed.value.eq(self._kept(m, "value", i.value)),
            placed.index.eq(self._kept(m, "index", index)),
            placed.score.eq(self.layer.scores & ~self.feature),
        ]

        checksum = Signal(CHECKSUM.shape)
        phase = placed.index[: (CHECKSUM_PHASES - 1).bit_length()]
        with m.If(self.start | placed.valid):
            term = (placed.value.as_unsigned() ^ placed.index[: SCORE.bits]) << phase
            m.d.sync += checksum.eq(Mux(self.start, 0, checksum + term))
        ending = delayed(m, "ending", i.valid & last, _CHECKSUM_DELAY + 1)
        self._write(m, pipe["run_ends"], ending[_CHECKSUM_DELAY], checksum)
        busy = placed.valid | Cat(ending[1:]).any() | self.write.valid
        m.d.comb += self.done.eq(ending[-1])
        m.d.comb += self.active.eq(self.start | i.valid | busy)
        return m

    def _kept(self, m: Module, name: str, value: Value) -> Value:
        """A cycle later. On an FPGA, to clock fewer bits would only take more logic."""
        if self._build.dsp:
            return held(m, name, value, self.i.valid)
        return held_in_parts(m, name, value, self.i.valid, BYTE)

    def _index(self, m: Module) -> Value:
        """The place in its tensor of the output on `i`."""
        i, layer = self.i, self.layer
        lane, first_channel = Signal(self._build.lane_bits), Signal(layout.CHANNEL_BITS)
        # A group's size is a power of two.
        channel = named(m, "channel", first_channel | lane)
        position_base = Signal(_INDEX_BITS)
        next_group = named(m, "next_group", i.move == Move.GROUP)
        with m.If(self.start | i.valid):
            m.d.sync += lane.eq(Mux(self.start | i.end, 0, lane + 1))
        with m.If(self.start | i.valid & i.end):
            stride = Mux(self.feature, 1, layer.outputs)
            m.d.sync += position_base.eq(Mux(self.start | next_group, 0, position_base + stride))
        with m.If(self.start | i.valid & i.end & next_group):
            m.d.sync += first_channel.eq(Mux(self.start, 0, channel + 1))
        return (position_base + channel)[:_INDEX_BITS]

    def _write(self, m: Module, run_ends: Value, finishing: Value, checksum: Value) -> None:
        """Store what is `placed`, or when `finishing` the checksum."""
        layer, placed = self.layer, self.placed
        request = self.write.payload
        packs = Const(0) if self._build.serial else layer.packs & ~self.feature
        packing = named(m, "packing", placed.valid & packs)
        opens, joins = packing & ~placed.index[0], named(m, "joins", packing & placed.index[0])
        storing = named(m, "storing", placed.valid & ~opens | finishing)
        to_log = named(m, "to_log", finishing | placed.score)
        offset = Mux(packs, placed.index[1:], placed.index)
        address = named(m, "address", (layer.target + offset)[: len(request.address)])
        m.d.comb += self.logging.eq(storing & to_log)
        word = named(m, "word", Mux(finishing, checksum, placed.value.as_unsigned())[: SCORE.bits])
        low = held(m, "low_nibble", word[:NIBBLE], placed.valid & ~joins | finishing)
        high = held(m, "high_nibble", Mux(joins, word[:NIBBLE], word[NIBBLE:BYTE]), storing)
        # Only the log takes more than a byte. The rest of a checksum's word stays where it is.
        second_byte = held(m, "second_byte", word[BYTE:], self.logging)
        of_checksum = held(m, "of_checksum", finishing, storing)
        upper_half = Mux(of_checksum, Cat(checksum, layer.stage)[SCORE.bits :], 0)
        m.d.comb += request.data.eq(Cat(low, high, second_byte, upper_half))
        offset_bits = exact_log2(self._build.activation_bytes)
        flush = named(m, "flush", to_log | run_ends | address[:offset_bits].all())
        place = named(m, "place", Mux(to_log, self.logged.shift_left(HALF_BITS), address))
        in_word = held(m, "request_offset", place[:offset_bits], storing)
        # Only a flush needs to name its word.
        of_word = held(m, "request_word", place[offset_bits:], storing & flush)
        m.d.comb += [
            request.address.eq(Cat(in_word, of_word)),
            request.half.eq(held(m, "request_half", to_log, storing)),
            request.flush.eq(held(m, "request_flush", flush, storing)),
        ]
        offered = delayed(m, "offered", storing)[-1]
        m.d.comb += self.write.valid.eq(until_taken(m, "waiting", offered, self.write.ready))
