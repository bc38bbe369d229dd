"""Maximum and average pooling, as the outputs leave the activation unit."""

from amaranth import Array, Module, Mux, Signal
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import named, register, trim
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.neue.block import Block
from lanner_hw.neue.shapes import OUTPUTS, Move, Outputs, pass_shape
from lanner_spec.fixed import Q
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import INPUT, MAX_POOL, pool_shift

_RUNNING = Q(INPUT.bits + pool_shift(MAX_POOL), signed=True)


class Pooling(Block):
    """Keeps a running maximum or sum for each lane, and gives it when the pooling window ends.

    The address generator finishes one pooling window before it starts the next, so the tensor
    before pooling is never stored. Latency 3, or none in a layer without pooling. One value per
    cycle, and at least three cycles from one value of a lane to its next.
    """

    layer: data.View
    i: Outputs
    o: Outputs

    def __init__(self, build: NeueBuild) -> None:
        self._lanes = build.lanes
        super().__init__({"layer": In(pass_shape(build)), "i": In(OUTPUTS), "o": Out(OUTPUTS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, layer = self.i, self.layer
        running = [register(f"running{n}", _RUNNING.shape) for n in range(self._lanes)]
        lane, first_position = Signal(range(self._lanes)), Signal(init=1)
        given = named(m, "given", i.valid & layer.pooled)
        with m.If(given):
            m.d.sync += lane.eq(Mux(i.end, 0, lane + 1))
            m.d.sync += first_position.eq(Mux(i.end, i.move >= Move.NEXT, first_position))

        # A sum starts from the half that rounds it.
        initial = Mux(layer.average, (1 << layer.pool_shift).shift_right(1), INPUT.min)
        value = trim(i.value, INPUT.bits)
        pipe = Pipeline(m, "pipe", given, value=value, lane=lane, end=i.end, move=i.move)
        pipe.stage(old=trim(Mux(first_position, initial, Array(running)[lane]), _RUNNING.bits))
        old, value = pipe["old"], pipe["value"]
        larger = Mux(value > trim(old, INPUT.bits), value, old)
        pipe.stage(new=trim(Mux(layer.average, old + value, larger), _RUNNING.bits))
        complete = named(m, "complete", pipe["move"] >= Move.NEXT)
        keeping = named(m, "keeping", pipe.valid & ~complete)
        for number, kept in enumerate(running):
            with m.If(keeping & (pipe["lane"] == number)):
                m.d.sync += kept.eq(pipe["new"])

        done = Pipeline(m, "done", pipe.valid & complete, end=pipe["end"], move=pipe["move"])
        done.stage(value=trim(pipe["new"] >> layer.pool_shift, INPUT.bits))
        m.d.comb += self.o.valid.eq(done.valid | i.valid & ~layer.pooled)
        for name in ("value", "end", "move"):
            m.d.comb += getattr(self.o, name).eq(Mux(layer.pooled, done[name], getattr(i, name)))
        m.d.comb += self.active.eq(given | pipe.busy | done.busy)
        return m
