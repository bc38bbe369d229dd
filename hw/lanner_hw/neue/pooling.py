"""Maximum and average pooling, as the outputs leave the activation unit."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import named, trim
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.ports import Port
from lanner_hw.neue.block import Block
from lanner_hw.neue.shapes import OUTPUTS, Move, Outputs, Read, Write, pass_shape
from lanner_spec.fixed import Q
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import INPUT, MAX_POOL, pool_shift

_RUNNING = Q(INPUT.bits + pool_shift(MAX_POOL), signed=True)


class Running(Port):
    """A memory of one value for each lane. `value` follows a `read` by a cycle.

    A read and a write may come in the same cycle, if one lane is even and the other odd.
    """

    read: Read
    write: Write
    value: Signal


def running(build: NeueBuild) -> wiring.Signature:
    return Running.signature(
        read=Out(Read.signature(address=build.lane_bits)),
        write=Out(Write.signature(address=build.lane_bits, data=_RUNNING.shape)),
        value=In(_RUNNING.shape),
    )


class Pooling(Block):
    """Keeps a `running` maximum or sum for each lane, and gives it when the pooling window ends.

    The address generator finishes one pooling window before it starts the next, so the tensor
    before pooling is never stored. Latency 4, or none in a layer without pooling. One value per
    cycle. A lane is written three cycles after it is read, so as many must part two windows.
    """

    layer: data.View
    i: Outputs
    running: Running
    o: Outputs

    def __init__(self, build: NeueBuild) -> None:
        super().__init__(
            {
                "layer": In(pass_shape(build)),
                "i": In(OUTPUTS),
                "running": Out(running(build)),
                "o": Out(OUTPUTS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, layer, read, write = self.i, self.layer, self.running.read, self.running.write
        lane, first_position = Signal(len(read.address)), Signal(init=1)
        given = named(m, "given", i.valid & layer.pooled)
        with m.If(given):
            m.d.sync += lane.eq(Mux(i.end, 0, lane + 1))
            m.d.sync += first_position.eq(Mux(i.end, i.move >= Move.NEXT, first_position))
        m.d.comb += [read.valid.eq(given & ~first_position), read.address.eq(lane)]

        pipe = Pipeline(m, "pipe", given, lane=lane, end=i.end, move=i.move)
        pipe.stage(value=trim(i.value, INPUT.bits), first=first_position)
        # A sum starts from the half that rounds it.
        initial = Mux(layer.average, (1 << layer.pool_shift).shift_right(1), INPUT.min)
        pipe.stage(old=trim(Mux(pipe["first"], initial, self.running.value), _RUNNING.bits))
        old, value = pipe["old"], pipe["value"]
        larger = Mux(value > trim(old, INPUT.bits), value, old)
        pipe.follower_stage(new=trim(Mux(layer.average, old + value, larger), _RUNNING.bits))
        complete = named(m, "complete", pipe["move"] >= Move.NEXT)
        m.d.comb += [
            write.valid.eq(pipe.valid & ~complete),
            write.address.eq(pipe["lane"]),
            write.data.eq(pipe["new"]),
        ]

        done = Pipeline(m, "done", pipe.valid & complete, end=pipe["end"], move=pipe["move"])
        done.stage(value=trim(pipe["new"] >> layer.pool_shift, INPUT.bits))
        m.d.comb += self.o.valid.eq(done.valid | i.valid & ~layer.pooled)
        for name in ("value", "end", "move"):
            m.d.comb += getattr(self.o, name).eq(Mux(layer.pooled, done[name], getattr(i, name)))
        m.d.comb += self.active.eq(given | pipe.busy | done.busy)
        return m
