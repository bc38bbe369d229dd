"""What passes between the feature unit's blocks."""

from amaranth import Signal, Value
from amaranth.lib import data

from lanner_hw.lib.ports import Flow
from lanner_spec.neue.features import CHANNELS, DESCRIPTOR_FIELDS, KINDS, RESPONSE, SAMPLE

LANES = CHANNELS // 2
WINDOW_SIDE = 3

DESCRIPTOR = data.StructLayout(DESCRIPTOR_FIELDS)
PIXEL = data.StructLayout(dict.fromkeys("rgb", SAMPLE.bits))
WINDOW = data.ArrayLayout(data.ArrayLayout(SAMPLE.bits, WINDOW_SIDE), WINDOW_SIDE)
"""Indexed [y][x]."""

PLACE = data.StructLayout(
    dict.fromkeys(("valid", "sample_end", "leftmost", "live", "cell_end", "last"), 1)
)
"""A pixel's place in the walk. `live` is clear while the window fills."""

TERMS = data.StructLayout({"values": data.ArrayLayout(RESPONSE.bits, LANES), "add": CHANNELS})
"""One sample's terms. Lane k adds its value to accumulator 2k or 2k + 1, if `add` says so."""


class CellValues(Flow):
    """A value for each cell and channel in turn. `last` marks the end of the feature."""

    value: Signal
    last: Signal


def is_kind(descriptor: data.View, kind: str) -> Value:
    return descriptor.kind == KINDS.index(kind)


def is_texture(descriptor: data.View) -> Value:
    return descriptor.kind >= KINDS.index("gabor")
