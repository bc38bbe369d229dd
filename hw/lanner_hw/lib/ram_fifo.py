"""A large queue in one single-port RAM."""

from amaranth import Module, Mux, Shape, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.banks import Banks
from lanner_hw.lib.idioms import named
from lanner_hw.lib.ram import Ram


class RamFifo(wiring.Component):
    """A queue of `depth` values, a power of two, and one more in the RAM's output. Latency 2.

    A write takes the port from a read, so values go in and out at one per cycle between them.
    `level` counts those that are not yet in the output. `ram`, if given, is the RAM to use.
    """

    i: stream.Interface
    o: stream.Interface
    level: Signal
    active: Signal

    def __init__(self, shape: ShapeLike, depth: int, *, ram: Ram | Banks | None = None) -> None:
        if depth < 2 or depth & (depth - 1):
            raise ValueError(f"the depth must be a power of two from 2 up, not {depth}")
        self.depth = depth
        self._ram = ram or Ram(depth=depth, width=Shape.cast(shape).width)
        values = stream.Signature(shape)
        super().__init__(
            {"i": In(values), "o": Out(values), "level": Out(range(depth + 1)), "active": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = self._ram
        head, tail = Signal(range(self.depth)), Signal(range(self.depth))
        write = named(m, "write", self.i.valid & self.i.ready)
        vacant = named(m, "vacant", self.o.ready | ~self.o.valid)
        read = named(m, "read", vacant & (self.level != 0) & ~write)
        with m.If(vacant):
            m.d.sync += self.o.valid.eq(read)
        with m.If(write):
            m.d.sync += [tail.eq(tail + 1), self.level.eq(self.level + 1)]
        with m.Elif(read):
            m.d.sync += [head.eq(head + 1), self.level.eq(self.level - 1)]
        m.d.comb += [
            self.i.ready.eq(~self.level[-1]),
            ram.en.eq(read | write),
            ram.we.eq(write),
            ram.addr.eq(Mux(write, tail, head)),
            ram.wdata.eq(self.i.payload),
            Value.cast(self.o.payload).eq(ram.rdata),
            self.active.eq(ram.en | self.o.valid & self.o.ready),
        ]
        return m
