"""What passes between NeuE's blocks."""

from amaranth import Mux, Signal, Value
from amaranth.lib import data, enum

from lanner_hw.lib.ports import Flow
from lanner_spec.neue import formats, layout
from lanner_spec.neue.build import PARTIAL_BYTES, WORD_BYTES, NeueBuild

BYTE = 8
NIBBLE = BYTE // 2
OFFSET_BITS = (WORD_BYTES - 1).bit_length()
"""A byte's place in a word of the activation memory."""
HALF_BITS = (PARTIAL_BYTES - 1).bit_length()
"""A byte's place in half a word."""
WORD_BITS, PARTIAL_BITS = BYTE * WORD_BYTES, BYTE * PARTIAL_BYTES
READ_LATENCY = 2
"""Cycles from asking the table or the activation memory to the data at its banks' outputs."""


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


class Read(Flow):
    """A read that is never refused."""

    address: Signal


class Write(Flow):
    """A write that is never refused."""

    address: Signal
    data: Signal


class Picked(Flow):
    """An input and its place in the window. `fill` and `last` are as in `TAG`."""

    value: Signal
    index: Signal
    fill: Signal
    last: Signal


class Sums(Flow):
    """`end` marks a window's last lane. With `zero`, the output is 0 and `total` means nothing."""

    total: Signal
    zero: Signal
    multiplier: Signal
    shift: Signal
    end: Signal
    move: Signal


class Outputs(Flow):
    """A lane's activated value. `end` and `move` are those of its sum."""

    value: Signal
    end: Signal
    move: Signal


class Values(Flow):
    value: Signal


PICKED = Picked.signature(value=formats.INPUT.shape, index=layout.INDEX_BITS, fill=1, last=1)
SUMS = Sums.signature(
    total=formats.ACCUMULATOR.shape,
    zero=1,
    multiplier=formats.MULTIPLIER.shape,
    shift=formats.SHIFT.shape,
    end=1,
    move=Move,
)
OUTPUTS = Outputs.signature(value=formats.SCORE.shape, end=1, move=Move)


def record(fields: layout.Record) -> data.StructLayout:
    return data.StructLayout(fields.fields)


def pass_shape(build: NeueBuild) -> data.StructLayout:
    return record(layout.layer_pass(build))


def read_shape(build: NeueBuild) -> data.StructLayout:
    return data.StructLayout({"word": build.activations.address_bits, "tag": TAG})


def write_shape(build: NeueBuild) -> data.StructLayout:
    """A byte, or with `half` half a word. Bytes gather in a word until one says `flush`."""
    fields = {"address": build.address_bits, "data": PARTIAL_BITS, "half": 1, "flush": 1}
    return data.StructLayout(fields)


def is_half_rate(layer: data.View) -> Value:
    """Sums leave every other cycle when each may need a read or a write of its own."""
    return layer.resume | layer.suspend | layer.residual | layer.curved


def last_lane(layer: data.View, build: NeueBuild, tail: Value | bool = False) -> Value:
    """The outputs of a group, less one. The `tail` is the layer's last group."""
    broadcast = Mux(layer.paired, build.paired_lanes - 1, build.lanes - 1)
    return Mux(tail, layer.last_lane, Mux(layer.channelwise, build.depthwise_lanes - 1, broadcast))


def column_bytes(layer: data.View, pixels: Value) -> Value:
    """From one position to the next, in the frame or in a tensor with the layer's channels."""
    return Mux(pixels, PARTIAL_BYTES, layer.outputs)


def window_bytes(tag: data.View) -> Value:
    """A flag for each byte of a word that lies from `tag.low` to `tag.high`."""
    every = (1 << WORD_BYTES) - 1
    return (every << tag.low)[:WORD_BYTES] & every >> ~tag.high
