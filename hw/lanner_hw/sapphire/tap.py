"""What the outside sees of a stage: its checksum, and its values on the trace."""

from amaranth import Cat, Module, Shape, Signal, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lanner_hw.bus.engine import TRACE, Trace
from lanner_hw.sapphire.ports import Values
from lanner_spec.sapphire.front_formats import FLETCHER_SUM
from lanner_spec.streams import TRACE_VALUE_BITS


class Tap(wiring.Component):
    """Fletcher's two sums of a stage's values, each value folded to 16 bits by XOR. Latency 2.

    If `traced`, the values also go out on `trace`, numbered. `clear` starts both again.
    """

    i: Values
    clear: Signal
    checksum: Signal
    trace: list[Trace]
    active: Signal

    def __init__(self, stage: int, shape: ShapeLike, *, traced: bool) -> None:
        self._stage = stage
        super().__init__(
            {
                "i": In(Values.signature(payload=shape)),
                "clear": In(1),
                "checksum": Out(2 * FLETCHER_SUM.bits),
                "trace": Out(TRACE).array(int(traced)),
                "active": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        word = Signal(Shape(TRACE_VALUE_BITS, self.i.payload.shape().signed))
        total = Signal(FLETCHER_SUM.shape)
        total_of_totals = Signal(FLETCHER_SUM.shape)
        added = Signal()
        m.d.sync += added.eq(self.i.valid)
        with m.If(self.clear):
            m.d.sync += [total.eq(0), total_of_totals.eq(0)]
        with m.Else():
            with m.If(self.i.valid):
                m.d.sync += total.eq(total + (word[: len(total)] ^ word[len(total) :]))
            with m.If(added):
                m.d.sync += total_of_totals.eq(total_of_totals + total)
        m.d.comb += [
            word.eq(self.i.payload),
            self.checksum.eq(Cat(total, total_of_totals)),
            self.active.eq(self.i.valid | added | self.clear),
        ]
        for channel in self.trace:
            trace(m, channel, self._stage, self.i.valid, self.i.payload, self.clear)
        return m


def trace(m: Module, channel: Trace, stage: int, valid: Value, value: Value, clear: Value) -> None:
    """Put a stage's values on a trace channel, numbered from the last `clear`."""
    with m.If(clear):
        m.d.sync += channel.index.eq(0)
    with m.Elif(valid):
        m.d.sync += channel.index.eq(channel.index + 1)
    m.d.comb += [
        channel.valid.eq(valid),
        channel.stage.eq(stage),
        channel.value.eq(value),
    ]
