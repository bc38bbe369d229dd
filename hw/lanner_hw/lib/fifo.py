"""A small queue in flip-flops."""

from amaranth import Array, Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import follower, held, named


class Fifo(wiring.Component):
    """A queue of `depth` values. Latency 1; one value per cycle from a depth of 2.

    `i.ready`, `o.valid` and `level` come straight from registers. A value is written once and never
    moves, so only its own slot is clocked. With `followers`, each slot is an `idioms.follower`.
    """

    i: stream.Interface
    o: stream.Interface
    level: Signal

    def __init__(self, shape: ShapeLike, depth: int, *, followers: bool = False) -> None:
        if depth < 1:
            raise ValueError(f"a queue needs a depth of at least 1, not {depth}")
        self.depth, self._slot = depth, follower if followers else held
        values = stream.Signature(shape)
        super().__init__({"i": In(values), "o": Out(values), "level": Out(range(depth + 1))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        offered = Value.cast(self.i.payload).as_unsigned()
        head = Signal(range(max(2, self.depth)))
        tail = Signal.like(head)
        full = Signal()
        push = named(m, "push", self.i.valid & ~full)
        pop = named(m, "pop", self.o.valid & self.o.ready)
        slots = [self._slot(m, f"slot{n}", offered, push & (tail == n)) for n in range(self.depth)]
        m.d.comb += [self.i.ready.eq(~full), Value.cast(self.o.payload).eq(Array(slots)[head])]

        for moved, pointer in ((push, tail), (pop, head)):
            with m.If(moved):
                m.d.sync += pointer.eq(Mux(pointer == self.depth - 1, 0, pointer + 1))

        with m.If(push & ~pop):
            m.d.sync += self.level.eq(self.level + 1)
            m.d.sync += [self.o.valid.eq(1), full.eq(self.level == self.depth - 1)]
        with m.Elif(pop & ~push):
            m.d.sync += self.level.eq(self.level - 1)
            m.d.sync += [self.o.valid.eq(self.level != 1), full.eq(0)]
        return m
