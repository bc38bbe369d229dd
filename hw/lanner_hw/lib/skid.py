"""A register slice for streams."""

from amaranth import Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.lib.idioms import named


class Skid(wiring.Component):
    """Cuts every path through a stream, `ready` included. Latency 1; one value per cycle."""

    i: stream.Interface
    o: stream.Interface

    def __init__(self, shape: ShapeLike) -> None:
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        offered = Value.cast(self.i.payload)
        front = Signal(len(offered))
        spare = Signal(len(offered))
        spare_full = Signal()
        m.d.comb += [self.i.ready.eq(~spare_full), Value.cast(self.o.payload).eq(front)]

        has_value = named(m, "has_value", spare_full | self.i.valid)
        with m.If(self.o.ready | ~self.o.valid):
            m.d.sync += [self.o.valid.eq(has_value), spare_full.eq(0)]
            with m.If(has_value):
                m.d.sync += front.eq(Mux(spare_full, spare, offered))
        with m.Elif(self.i.valid & ~spare_full):
            m.d.sync += [spare.eq(offered), spare_full.eq(1)]
        return m
