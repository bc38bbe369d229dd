"""Reads the lanes out one by one, and adds what each sum starts from."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import delayed, held, named, register
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.block import Block
from lanner_hw.neue.positions import follow_residual
from lanner_hw.neue.shapes import (
    BYTE,
    HALF_BITS,
    PARTIAL_BITS,
    READ_LATENCY,
    SUMS,
    Move,
    Read,
    Sums,
    is_half_rate,
    last_lane,
    pass_shape,
    record,
)
from lanner_spec.neue import layout
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import ACCUMULATOR


class Drain(Block):
    """After `closed`, gives sum + bias + (residual << shift), or sum + partial sum, for each lane.

    It asks for the neuron on `neuron`, and two cycles later reads `entry`. In the same cycle it
    asks for the residual on `residual`, or pulses `resume`, and three cycles later reads `half` or
    `partial`, and the `sum` of `lane`. Latency 5 and a lane per cycle. In a pass at half rate, it
    reads `sum` a cycle later: latency 6 and a lane every other cycle. Half a word of the residual
    serves all the lanes whose bytes it holds. Sums wrap, since the bias undoes the lanes' start.
    """

    start: Signal
    layer: data.View
    frame: Signal
    closed: Signal
    move: Signal
    tail: Signal
    neuron: Read
    entry: data.View
    residual: Read
    half: Signal
    resume: Signal
    partial: Signal
    lane: Signal
    sum: Signal
    o: Sums

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        super().__init__(
            {
                "start": In(1),
                "layer": In(pass_shape(build)),
                "frame": In(build.address_bits),
                "closed": In(1),
                "move": In(Move),
                "tail": In(1),
                "neuron": Out(Read.signature(address=build.table.address_bits)),
                "entry": In(record(layout.NEURON)),
                "residual": Out(Read.signature(address=build.address_bits)),
                "half": In(PARTIAL_BITS),
                "resume": Out(1),
                "partial": In(ACCUMULATOR.shape),
                "lane": Out(build.lane_bits),
                "sum": In(ACCUMULATOR.bits),
                "o": Out(SUMS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layer = self.layer
        half_rate = named(m, "half_rate", is_half_rate(layer))
        next_lane, final_lane = Signal(len(self.lane)), Signal(len(self.lane))
        first_channel, window_move = Signal(layout.CHANNEL_BITS), Signal(Move)
        # A group's size is a power of two.
        channel = named(m, "channel", first_channel | next_lane)
        reading, pausing = Signal(), Signal()
        end = named(m, "at_last_lane", next_lane == final_lane)
        more, window_done = named(m, "more", reading & ~end), named(m, "window_done", reading & end)
        m.d.sync += pausing.eq(more & half_rate)
        m.d.sync += reading.eq(self.closed | pausing | more & ~half_rate)
        with m.If(self.closed):
            m.d.sync += window_move.eq(self.move)
            m.d.sync += final_lane.eq(last_lane(layer, self._build, self.tail))
        with m.If(self.closed | reading):
            m.d.sync += next_lane.eq(Mux(self.closed, 0, next_lane + 1))
        with m.If(self.start | window_done & (window_move == Move.GROUP)):
            m.d.sync += first_channel.eq(Mux(self.start, 0, channel + 1))

        byte = self.residual.address[:HALF_BITS]
        residual_base = follow_residual(m, layer, self.frame, self.start, window_done, window_move)
        m.d.comb += [
            self.neuron.valid.eq(reading),
            self.neuron.address.eq(layer.neurons + channel),
            self.residual.valid.eq(reading & layer.residual & ((next_lane == 0) | (byte == 0))),
            self.residual.address.eq(residual_base + channel),
            self.resume.eq(reading & layer.resume),
        ]

        pipe = Pipeline(m, "pipe", reading, byte=byte, end=end, move=window_move)
        for _ in range(READ_LATENCY):
            pipe.stage()
        adding = self._add(m, pipe, half_rate)
        m.d.comb += self.active.eq(self.start | self.closed | reading | pausing | adding)
        return m

    def _add(self, m: Module, pipe: Pipeline, half_rate: Value) -> Value:
        """Give each sum its addend: the bias, which at half rate takes a cycle more to amend.

        `pipe` has reached the cycle in which the neuron arrives. The result says that a sum is on
        its way.
        """
        layer, arriving = self.layer, pipe.valid
        pipe.stage(multiplier=self.entry.multiplier, shift=self.entry.shift)
        residual_shift = held(
            m, "residual_shift", self.entry.residual_shift, arriving & layer.residual
        )
        # To count the lanes again takes fewer flip-flops than to delay their numbers.
        lane = Signal.like(self.lane, name="summed_lane", init=(1 << len(self.lane)) - 1)
        with m.If(arriving):
            m.d.sync += lane.eq(Mux(pipe["end"], 0, lane + 1))
        m.d.comb += self.lane.eq(lane)
        byte = named(m, "stored", Mux(layer.residual, self.half.word_select(pipe["byte"], BYTE), 0))
        value = Cat(byte, byte[-1] & layer.residual_signed).as_signed()
        residual = value << residual_shift
        addend = register("addend", ACCUMULATOR.bits)
        amending = named(m, "amending", pipe.valid & half_rate)
        amended = Mux(layer.resume, self.partial, Mux(layer.residual, addend, 0) + residual)
        with m.If(arriving | amending & (layer.resume | layer.residual)):
            m.d.sync += addend.eq(Mux(arriving, self.entry.bias, amended))

        # At half rate, what `pipe` holds stays for the extra cycle.
        adding = named(m, "adding", Mux(half_rate, delayed(m, "amended", amending)[-1], pipe.valid))
        total = named(m, "total", (self.sum + addend)[: ACCUMULATOR.bits].as_signed())
        # ReLU will make a negative total zero, so it moves no further, and only `zero` says so.
        rectified = named(m, "rectified", layer.relu & ~layer.suspend & total[-1])
        out = Pipeline(m, "out", adding, end=pipe["end"], move=pipe["move"])
        out.stage(zero=rectified)
        m.d.comb += self.o.valid.eq(out.valid)
        m.d.comb += [getattr(self.o, name).eq(out[name]) for name in ("zero", "end", "move")]
        for name, late in (("total", total), *((n, pipe[n]) for n in ("multiplier", "shift"))):
            m.d.comb += getattr(self.o, name).eq(held(m, f"kept_{name}", late, adding & ~rectified))
        return pipe.busy | adding | out.busy
