"""Reads the lanes out one by one, and adds what each sum starts from."""

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import held, named, trim
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.block import Block
from lanner_hw.neue.lane import OFFSET
from lanner_hw.neue.shapes import (
    BYTE,
    HALF_BITS,
    PARTIAL_BITS,
    READ_LATENCY,
    SUMS,
    Move,
    Read,
    Sums,
    column_bytes,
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
    `partial`, and the `sum` of `lane`, whose `OFFSET` it takes off. Latency 5 and a lane per cycle;
    in a pass at half rate, latency 6 and a lane every other cycle. Half a word of the residual
    serves all the lanes whose bytes it holds.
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
        residual_base = self._follow_residual(m, window_done, window_move)
        m.d.comb += [
            self.neuron.valid.eq(reading),
            self.neuron.address.eq(layer.neurons + channel),
            self.residual.valid.eq(reading & layer.residual & ((next_lane == 0) | (byte == 0))),
            self.residual.address.eq(residual_base + channel),
            self.resume.eq(reading & layer.resume),
        ]

        pipe = Pipeline(m, "pipe", reading, lane=next_lane, byte=byte, end=end, move=window_move)
        for _ in range(READ_LATENCY):
            pipe.stage()
        pipe.stage(**{name: self.entry[name] for name in layout.NEURON.fields})
        m.d.comb += self.lane.eq(pipe["lane"])
        adding = self._add(m, pipe, half_rate)
        m.d.comb += self.active.eq(self.start | self.closed | reading | pausing | adding)
        return m

    def _follow_residual(self, m: Module, window_done: Value, move: Value) -> Signal:
        """The address of the residual's channel 0 at this window."""
        layer, base = self.layer, Signal(len(self.frame), name="residual_base")
        right = column_bytes(layer, layer.residual_pixels)
        strides = Array([right, layer.residual_down, layer.residual_next, layer.residual_row])
        stride = strides[move[: Move.ROW.bit_length()]]
        new_group = named(m, "new_group", self.start | (move >= Move.GROUP))
        origin = Mux(new_group, Mux(layer.residual_pixels, self.frame, 0), base)
        with m.If((self.start | window_done) & layer.residual):
            m.d.sync += base.eq(origin + Mux(new_group, layer.residual_first, stride))
        return base

    def _add(self, m: Module, pipe: Pipeline, half_rate: Value) -> Value:
        """Add the bias in one stage and, at half rate, what memory gave in another.

        The result says that a sum is on its way.
        """
        layer = self.layer
        byte = named(m, "stored", Mux(layer.residual, self.half.word_select(pipe["byte"], BYTE), 0))
        value = Cat(byte, byte[-1] & layer.residual_signed).as_signed()
        residual = value << Mux(layer.residual, pipe["residual_shift"], 0)
        addend = held(
            m, "addend", Mux(layer.resume, self.partial, residual), pipe.valid & half_rate
        )

        # ReLU will make a negative total zero, so it moves no further, and only `zero` says so.
        bias = Mux(layer.resume, 0, pipe["bias"].as_signed())
        with_bias = named(m, "with_bias", trim(self.sum + bias - OFFSET, ACCUMULATOR.bits))
        rectified = named(m, "rectified", layer.relu & ~half_rate & with_bias[-1])
        biased = held(m, "biased", with_bias, pipe.valid & ~rectified)
        pipe.stage(zero=rectified)

        passed = {name: pipe[name] for name in ("zero", "multiplier", "shift", "end", "move")}
        second = Pipeline(m, "second", pipe.valid & half_rate, **passed)
        second.stage(total=trim(Mux(half_rate, biased, 0) + addend, ACCUMULATOR.bits))
        m.d.comb += self.o.valid.eq(second.valid | pipe.valid & ~half_rate)
        for name, early in (passed | {"total": biased}).items():
            m.d.comb += getattr(self.o, name).eq(Mux(half_rate, second[name], early))
        return pipe.busy | second.busy
