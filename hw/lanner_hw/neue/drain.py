"""Reads the lanes out one by one, and adds what each sum starts from."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import flow, register
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.neurons import OFFSET
from lanner_hw.neue.shapes import (
    BYTE,
    HALF_BITS,
    PARTIAL_BITS,
    READ_LATENCY,
    SUM,
    SUMS,
    Move,
    is_slow,
    pass_shape,
    record,
)
from lanner_spec.neue import layout
from lanner_spec.neue.build import PARTIAL_BYTES, NeueBuild
from lanner_spec.neue.formats import Activation


class Drain(wiring.Component):
    """After `closed`, gives sum + bias + (residual << shift), or sum + partial sum, for each lane.

    It asks for the neuron on `neuron`, and two cycles later reads `entry`. In the same cycle it
    asks for the residual on `residual`, or pulses `resume`, and three cycles later reads `half` or
    `partial`, and the `sum` of `lane`, whose `OFFSET` it takes off. Latency 5 and a lane per cycle;
    in a pass that has a residual or partial sums, latency 6 and a lane every other cycle.
    """

    start: Signal
    layer: data.View
    frame: Signal
    closed: Signal
    move: Signal
    tail: Signal
    neuron: Any
    entry: data.View
    residual: Any
    half: Signal
    resume: Signal
    partial: Signal
    lane: Signal
    sum: Signal
    o: Any

    def __init__(self, build: NeueBuild) -> None:
        self._lanes = build.lanes
        super().__init__(
            {
                "start": In(1),
                "layer": In(pass_shape(build)),
                "frame": In(build.address_bits),
                "closed": In(1),
                "move": In(Move),
                "tail": In(1),
                "neuron": Out(flow(address=build.table.address_bits)),
                "entry": In(record(layout.NEURON)),
                "residual": Out(flow(address=build.address_bits)),
                "half": In(PARTIAL_BITS),
                "resume": Out(1),
                "partial": In(SUM),
                "lane": Out(build.lane_bits),
                "sum": In(SUM),
                "o": Out(SUMS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layer = self.layer
        lane, group = (
            register("next_lane", len(self.lane)),
            register("group", len(layer.last_group)),
        )
        move, last_lane = register("moving", Move), register("last_lane", len(lane))
        going, resting = Signal(), Signal()
        end = lane == last_lane
        more = going & ~end
        m.d.sync += resting.eq(more & is_slow(layer))
        m.d.sync += going.eq(self.closed | resting | more & ~is_slow(layer))
        with m.If(self.closed):
            m.d.sync += move.eq(self.move)
            m.d.sync += last_lane.eq(Mux(self.tail, layer.last_lane, self._lanes - 1))
        with m.If(self.closed | going):
            m.d.sync += lane.eq(Mux(self.closed, 0, lane + 1))
        with m.If(self.start | going & end & (move == Move.GROUP)):
            m.d.sync += group.eq(Mux(self.start, 0, group + 1))

        place = register("place", len(self.frame))
        with m.If((self.start | going & end) & layer.residual):
            right = Mux(layer.residual_pixels, PARTIAL_BYTES, layer.outputs)
            steps = Array([right, layer.residual_down, layer.residual_next, layer.residual_row])
            anew = self.start | (move >= Move.GROUP)
            origin = Mux(anew, Mux(layer.residual_pixels, self.frame, 0), place)
            m.d.sync += place.eq(origin + Mux(anew, layer.residual_first, steps[move[:2]]))
        channel = Cat(lane, group)
        m.d.comb += [
            self.neuron.valid.eq(going),
            self.neuron.address.eq(layer.neurons + channel),
            self.residual.valid.eq(going & layer.residual),
            self.residual.address.eq(place + channel),
            self.resume.eq(going & layer.resume),
        ]

        byte = self.residual.address[:HALF_BITS]
        pipe = Pipeline(m, "pipe", going, lane=lane, byte=byte, end=end, move=move)
        for _ in range(READ_LATENCY):
            pipe.stage()
        pipe.stage(**{name: self.entry[name] for name in layout.NEURON.fields})
        m.d.comb += self.lane.eq(pipe["lane"])
        self._add(m, pipe)
        return m

    def _add(self, m: Module, pipe: Pipeline) -> None:
        """Add the bias in one stage; in a slow pass, add what memory gave in another."""
        layer, slow = self.layer, is_slow(self.layer)
        value = Mux(layer.residual, self.half.word_select(pipe["byte"], BYTE), 0)
        value = Cat(value, value[-1] & layer.residual_signed).as_signed()
        residual = value << Mux(layer.residual, pipe["residual_shift"], 0)
        extra = register("extra", SUM)
        with m.If(pipe.valid & slow):
            m.d.sync += extra.eq(Mux(layer.resume, self.partial, residual))

        # ReLU will make a negative total zero, so it moves no further, and only `zero` says so.
        first = (self.sum + Mux(layer.resume, 0, pipe["bias"].as_signed()) - OFFSET)[: SUM.width]
        biased, total = register("biased", SUM), register("total", SUM)
        dead = (layer.activation == Activation.RELU) & ~slow & first[-1]
        with m.If(pipe.valid & ~dead):
            m.d.sync += biased.eq(first)
        pipe.stage(zero=dead)

        passed = {name: pipe[name] for name in ("zero", "multiplier", "shift", "end", "move")}
        later = Pipeline(m, "later", pipe.valid & slow, **passed)
        with m.If(later.valid):
            m.d.sync += total.eq(Mux(slow, biased, 0) + extra)
        later.stage()
        m.d.comb += self.o.valid.eq(later.valid | pipe.valid & ~slow)
        m.d.comb += self.o.total.eq(Mux(slow, total, biased))
        for name, early in passed.items():
            m.d.comb += getattr(self.o, name).eq(Mux(slow, later[name], early))
