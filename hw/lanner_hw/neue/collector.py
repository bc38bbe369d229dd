"""Puts each output of a layer or feature in its place, and logs what the result packet needs."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import delayed, flow, register, until_taken
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.shapes import (
    HALF_BITS,
    OFFSET_BITS,
    OUTPUTS,
    SCORE,
    Move,
    pass_shape,
    write_shape,
)
from lanner_spec.neue import formats
from lanner_spec.neue.build import NeueBuild

_INDEX_BITS = (formats.MAX_TENSOR - 1).bit_length()


class Collector(wiring.Component):
    """Writes outputs to their tensor, or scores to the log; then logs the stage's checksum.

    Outputs come a group of lanes at a time. With `feature` set, they come in order and each has
    `end` set. `placed` shows each with its index, one cycle later. The log starts at address 0,
    and holds `logged` words since `clear`, through any reset. `write` may be refused for one cycle
    if outputs come every other cycle. `done` pulses as the checksum is written.
    """

    clear: Signal
    start: Signal
    layer: data.View
    feature: Signal
    i: Any
    placed: Any
    write: stream.Interface
    logged: Signal
    done: Signal

    def __init__(self, build: NeueBuild) -> None:
        self._build = build
        super().__init__(
            {
                "clear": In(1),
                "start": In(1),
                "layer": In(pass_shape(build)),
                "feature": In(1),
                "i": In(OUTPUTS),
                "placed": Out(flow(value=SCORE, index=_INDEX_BITS, score=1)),
                "write": Out(stream.Signature(write_shape(build))),
                "logged": Out(build.address_bits - HALF_BITS),
                "done": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, layer = self.i, self.layer
        scores = layer.scores & ~self.feature
        lane, base = register("lane", self._build.lane_bits), register("base", _INDEX_BITS)
        group = register("group", len(layer.last_group))
        next_group = i.move == Move.GROUP
        with m.If(self.start | i.valid):
            m.d.sync += lane.eq(Mux(self.start | i.end, 0, lane + 1))
        with m.If(self.start | i.valid & i.end):
            step = Mux(self.feature, 1, layer.outputs)
            m.d.sync += base.eq(Mux(self.start | next_group, 0, base + step))
            m.d.sync += group.eq(Mux(self.start, 0, group + next_group))

        last = i.end & (i.move == Move.END)
        pipe = Pipeline(m, "pipe", i.valid, value=i.value, gap=Mux(self.feature, last, i.end))
        pipe.stage(index=(base + Cat(lane, group))[:_INDEX_BITS])
        value, index = pipe["value"].as_unsigned(), pipe["index"]
        m.d.comb += [
            self.placed.valid.eq(pipe.valid),
            self.placed.value.eq(value),
            self.placed.index.eq(index),
            self.placed.score.eq(scores),
        ]

        checksum = register("checksum", formats.CHECKSUM.bits)
        with m.If(self.start | pipe.valid):
            term = (value ^ index) << index[: (formats.CHECKSUM_PHASES - 1).bit_length()]
            m.d.sync += checksum.eq(Mux(self.start, 0, checksum + term))
        # By then the last output is written: no read is left to delay it.
        finishing, done = delayed(m, "finishing", i.valid & last, 3, rare=True)[-2:]

        request: Any = register("request", write_shape(self._build))
        logged = register("log_words", len(self.logged))
        logging = finishing | scores
        address = (layer.target + index)[: len(request.address)]
        with m.If(pipe.valid | finishing):
            m.d.sync += [
                request.address.eq(Mux(logging, logged << HALF_BITS, address)),
                request.data.eq(Mux(finishing, Cat(checksum, layer.stage), value)),
                request.wide.eq(logging),
                request.flush.eq(logging | pipe["gap"] | address[:OFFSET_BITS].all()),
            ]
        with m.If(self.clear):
            m.d.sync += logged.eq(0)
        with m.Elif(finishing | pipe.valid & scores):
            m.d.sync += logged.eq(logged + 1)
        offered = delayed(m, "offered", pipe.valid | finishing)[-1]
        m.d.comb += [
            self.write.valid.eq(until_taken(m, "waiting", offered, self.write.ready)),
            self.write.payload.eq(request),
            self.logged.eq(logged),
            self.done.eq(done),
        ]
        return m
