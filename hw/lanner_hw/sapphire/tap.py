"""What the outside sees of a stage: its checksum, and its values on the trace."""

from typing import Any

from amaranth import Cat, Module, Shape, Signal, Value

from lanner_spec.sapphire.front_formats import FLETCHER_SUM
from lanner_spec.streams import TRACE_INDEX_BITS, TRACE_VALUE_BITS


def checksum(m: Module, name: str, valid: Value, value: Value, clear: Value) -> Value:
    """Fletcher's two sums of the values, each folded to 16 bits by XOR. Latency 2."""
    low, high = (Signal(FLETCHER_SUM.bits, name=f"{name}_{half}") for half in ("low", "high"))
    word = Signal(Shape(TRACE_VALUE_BITS, value.shape().signed), name=f"{name}_word")
    added = Signal(name=f"{name}_added")
    m.d.comb += word.eq(value)
    m.d.sync += added.eq(valid)
    with m.If(clear):
        m.d.sync += [low.eq(0), high.eq(0)]
    with m.Else():
        with m.If(valid):
            m.d.sync += low.eq(low + (word[: FLETCHER_SUM.bits] ^ word[FLETCHER_SUM.bits :]))
        with m.If(added):
            m.d.sync += high.eq(high + low)
    return Cat(low, high)


def trace(m: Module, channel: Any, stage: int, valid: Value, value: Value, clear: Value) -> None:
    """Put a stage's values on a trace channel, numbered from the last `clear`."""
    index = Signal(TRACE_INDEX_BITS, name=f"stage{stage}_index")
    with m.If(clear):
        m.d.sync += index.eq(0)
    with m.Elif(valid):
        m.d.sync += index.eq(index + 1)
    m.d.comb += [
        channel.valid.eq(valid),
        channel.stage.eq(stage),
        channel.index.eq(index),
        channel.value.eq(value),
    ]
