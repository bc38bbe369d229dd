"""What passes between NeuE's blocks."""

from amaranth import Value, signed
from amaranth.lib import data, enum

from lanner_hw.lib.idioms import flow
from lanner_spec.neue import formats, layout
from lanner_spec.neue.build import PARTIAL_BYTES, WORD_BYTES, NeueBuild

BYTE = 8
OFFSET_BITS = (WORD_BYTES - 1).bit_length()
"""A byte's place in a word of the activation memory."""
HALF_BITS = (PARTIAL_BYTES - 1).bit_length()
"""A byte's place in half a word."""
WORD_BITS, PARTIAL_BITS = BYTE * WORD_BYTES, BYTE * PARTIAL_BYTES
INPUT = signed(formats.VALUE.bits + 1)
"""Holds a uint8 or an int8."""
SUM = signed(formats.ACCUMULATOR.bits)
SCORE = signed(formats.SCORE.bits)
READ_LATENCY = 2
"""Cycles from asking a memory to the data at its banks' outputs."""


class Move(enum.IntEnum, shape=3):
    """Where the window goes next. From `NEXT` on, a pooling window is complete."""

    RIGHT = 0
    DOWN = 1
    NEXT = 2
    ROW = 3
    GROUP = 4
    END = 5


TAG = data.StructLayout(
    {
        "low": OFFSET_BITS,  # the first and last bytes that lie in the window
        "high": OFFSET_BITS,
        "padding": 1,  # none do
        "index": layout.INDEX_BITS,  # byte 0's place in the window
        "fill": 1,  # there are no inputs: the places are those of weights to fetch
        "last": 1,  # of its window
        "move": Move,
        "tail": 1,  # of the last group, which may not fill the lanes
    }
)
"""What a word of inputs is for."""
INPUTS = data.StructLayout({"bytes": data.ArrayLayout(BYTE, WORD_BYTES), "tag": TAG})


PICKED = flow(value=INPUT, index=layout.INDEX_BITS, fill=1, last=1)
SUMS = flow(
    total=SUM,
    zero=1,
    multiplier=formats.MULTIPLIER.bits,
    shift=formats.SHIFT.bits,
    end=1,
    move=Move,
)
"""`end` marks a window's last lane. With `zero`, the output is 0 and `total` means nothing."""
OUTPUTS = flow(value=SCORE, end=1, move=Move)


def record(fields: layout.Record) -> data.StructLayout:
    return data.StructLayout(fields.fields)


def pass_shape(build: NeueBuild) -> data.StructLayout:
    return record(layout.layer_pass(build))


def read_shape(build: NeueBuild) -> data.StructLayout:
    return data.StructLayout({"word": build.activations.address_bits, "tag": TAG})


def write_shape(build: NeueBuild) -> data.StructLayout:
    """A byte, or if `wide` half a word. Bytes gather in a word until one says `flush`."""
    fields = {"address": build.address_bits, "data": PARTIAL_BITS, "wide": 1, "flush": 1}
    return data.StructLayout(fields)


def is_slow(layer: data.View) -> Value:
    """Sums leave every other cycle when each needs a read or a write of its own."""
    return layer.resume | layer.suspend | layer.residual
