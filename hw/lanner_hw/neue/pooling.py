"""Maximum and average pooling, as the outputs leave the activation unit."""

from typing import Any

from amaranth import Array, Const, Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import register
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.shapes import INPUT, OUTPUTS, Move, pass_shape
from lanner_spec.neue import formats
from lanner_spec.neue.build import NeueBuild

_STATE = signed(INPUT.width + formats.pool_shift(formats.MAX_POOL))


class Pooling(wiring.Component):
    """Keeps a running maximum or sum for each lane, and gives it when the pooling window ends.

    The address generator finishes one pooling window before it starts the next, so the tensor
    before pooling is never stored. Latency 3, or none in a layer without pooling. One value per
    cycle, and at least three cycles from one value of a lane to its next.
    """

    layer: data.View
    i: Any
    o: Any

    def __init__(self, build: NeueBuild) -> None:
        self._lanes = build.lanes
        super().__init__({"layer": In(pass_shape(build)), "i": In(OUTPUTS), "o": Out(OUTPUTS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, layer = self.i, self.layer
        states = [register(f"state{n}", _STATE) for n in range(self._lanes)]
        lane, opening = Signal(range(self._lanes)), Signal(init=1)
        given = i.valid & layer.pooled
        with m.If(given):
            m.d.sync += lane.eq(Mux(i.end, 0, lane + 1))
            m.d.sync += opening.eq(Mux(i.end, i.move >= Move.NEXT, opening))

        # A sum starts from the half that rounds it.
        first = Mux(layer.average, 1 << layer.pool_shift >> 1, Const(-1, INPUT) << INPUT.width - 1)
        value = i.value[: INPUT.width].as_signed()
        pipe = Pipeline(m, "pipe", given, value=value, lane=lane, end=i.end, move=i.move)
        pipe.stage(old=Mux(opening, first, Array(states)[lane])[: _STATE.width].as_signed())
        old, value = pipe["old"], pipe["value"]
        larger = Mux(value > old[: INPUT.width].as_signed(), value, old)
        pipe.stage(new=Mux(layer.average, old + value, larger)[: _STATE.width].as_signed())
        complete = pipe["move"] >= Move.NEXT
        for number, state in enumerate(states):
            with m.If(pipe.valid & ~complete & (pipe["lane"] == number)):
                m.d.sync += state.eq(pipe["new"])

        done = Pipeline(m, "done", pipe.valid & complete, end=pipe["end"], move=pipe["move"])
        done.stage(value=(pipe["new"] >> layer.pool_shift)[: INPUT.width].as_signed())
        m.d.comb += self.o.valid.eq(done.valid | i.valid & ~layer.pooled)
        for name in ("value", "end", "move"):
            m.d.comb += getattr(self.o, name).eq(Mux(layer.pooled, done[name], getattr(i, name)))
        return m
