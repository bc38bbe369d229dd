"""What passes between the feature unit's blocks."""

from amaranth import Module, Signal, Value
from amaranth.lib import data

from lanner_spec.neue.features import (
    CELL_BITS,
    CHANNELS,
    DESCRIPTOR_FIELDS,
    KINDS,
    RESPONSE,
)

BYTE = 8
LANES = CHANNELS // 2
SUM_BITS = RESPONSE.bits + CELL_BITS

DESCRIPTOR = data.StructLayout(DESCRIPTOR_FIELDS)
PIXEL = data.StructLayout({"r": BYTE, "g": BYTE, "b": BYTE})
WINDOW = data.ArrayLayout(data.ArrayLayout(BYTE, 3), 3)  # [y][x]

# A pixel's place in the walk. `live` is clear while the window fills, at a strip's top and left.
PLACE = data.StructLayout(
    dict.fromkeys(("valid", "sample_end", "leftmost", "live", "cell_end", "last"), 1)
)

# One sample's terms. Lane k adds its value to accumulator 2k or 2k + 1, if `add` says so.
TERMS = data.StructLayout({"values": data.ArrayLayout(RESPONSE.bits, LANES), "add": CHANNELS})


def is_kind(descriptor: data.View, kind: str) -> Value:
    return descriptor.kind == KINDS.index(kind)


def is_texture(descriptor: data.View) -> Value:
    return descriptor.kind >= KINDS.index("gabor")


def delays(m: Module, name: str, flag: Value, cycles: int) -> list[Value]:
    """The flag, then the flag one cycle later, and so on."""
    chain = Signal(cycles, name=name)
    m.d.sync += chain.eq(chain << 1 | flag)
    return [flag, *(chain[k] for k in range(cycles))]
