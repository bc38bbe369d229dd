"""What a memory image puts in NeuE: the header, the weights and the table.

The table starts with the program, the routes and the curves, and ends with the neurons. A record is
a string of bit fields from the lowest bit up, over as many 64-bit words as it needs. `docs/neue.md`
explains the whole.
"""

from dataclasses import dataclass
from enum import IntEnum

from lanner_spec import streams
from lanner_spec.bits import pack_fields, split_words
from lanner_spec.neue import formats
from lanner_spec.neue.build import WORD_BYTES, NeueBuild
from lanner_spec.neue.features import DESCRIPTOR_FIELDS

TABLE_BITS = 8 * WORD_BYTES
TABLE_HALVES = TABLE_BITS // streams.WORD_BITS
"""The load addresses that a word of the table takes."""

# Load addresses, in 32-bit words.
WEIGHTS_AT = 0
TABLE_AT = 0x200000
HEADER_AT = 0x300000
VOLATILE = (range(HEADER_AT, HEADER_AT + 2),)
"""The load addresses whose words are kept in flip-flops, and so are lost with the supply."""

INDEX_BITS = 15
"""An input's place in its window. A stored pixel takes four places, so this passes MAX_FAN_IN."""
STAGE_BITS = (formats.FIRST_LAYER_STAGE + formats.MAX_LAYERS - 1).bit_length()
SIDE_BITS = (formats.MAX_SIDE - 1).bit_length()
CHANNEL_BITS = (formats.MAX_CHANNELS - 1).bit_length()
LINE_BITS = SIDE_BITS + 2
"""The number of a line of the input, which padding takes below zero and past its height."""
TIMEOUT_BITS = 5
"""An instruction that takes 2**timeout cycles is a fault."""


class Op(IntEnum):
    """Zero is no instruction, so that running into empty memory is a fault."""

    PASS = 1
    FEATURE = 2
    DECIDE = 3


@dataclass(frozen=True)
class Record:
    """Field widths by name. Values are stored modulo their width, so steps may be negative."""

    fields: dict[str, int]

    @property
    def bits(self) -> int:
        return sum(self.fields.values())

    @property
    def words(self) -> int:
        return -(-self.bits // TABLE_BITS)

    def pack(self, **values: int) -> list[int]:
        """The record's 64-bit words."""
        packed = pack_fields(self.fields, {name: int(value) for name, value in values.items()})
        return split_words(packed, TABLE_BITS, self.words)


NEURON = Record(
    {
        "bias": formats.ACCUMULATOR.bits,  # less `formats.SUM_START` for each pass
        "multiplier": formats.MULTIPLIER.bits,
        "shift": formats.SHIFT.bits,
        "residual_shift": formats.RESIDUAL_SHIFT.bits,
    }
)
PIECE = Record(
    {"start": formats.SCORE.frac + formats.CURVE_INPUT.frac + 2, "rise": formats.INPUT.bits}
)
"""A straight piece of a curve or of the sigmoid, which gives `start + rise * fraction >> 8`.

Both fields are signed. A curve's pieces follow the bits of its input, so the negative come last.
"""


def header(build: NeueBuild) -> Record:
    return Record(
        {
            "width": SIDE_BITS + 1,
            "height": SIDE_BITS + 1,
            # The two frame buffers, by word. They are equal if there is room for only one.
            "frame0": build.activations.address_bits,
            "frame1": build.activations.address_bits,
            "double": 1,
            "timeout": TIMEOUT_BITS,
        }
    )


def _writer(build: NeueBuild) -> dict[str, int]:
    return {"op": 2, "stage": STAGE_BITS, "target": build.address_bits}


def feature(build: NeueBuild) -> Record:
    """Run the feature unit, unless it has made this stage for this image already."""
    return Record(_writer(build) | {"descriptor": sum(DESCRIPTOR_FIELDS.values())})


def layer_pass(build: NeueBuild) -> Record:
    """One walk over all outputs of a layer, with all of its inputs or a part of them.

    Addresses and steps are in bytes. A `last_` field is a count less one. A window moves right
    within the pooling window (`step`), down within it, to the next pooling window (`back` undoes
    the steps down), or to the next row of them. A `channelwise` window is walked column by column,
    and moves on from its last; in a `serial` build it is walked like any other.
    """
    address = build.address_bits
    pitch = max(min(address, formats.MAX_TENSOR.bit_length()), INDEX_BITS)
    return Record(
        _writer(build)
        | {
            "pixels": 1,  # the input is the frame, whose address is added to `y_first`
            "signed": 1,
            "packed": 1,  # a byte holds two inputs
            "channelwise": 1,  # each lane takes its own channel
            "maximum": 1,  # and only that channel's largest input, in offset binary if `signed`
            "paired": 1,  # a byte holds the weights of two outputs
            "narrow": 1,  # every weight is, so flip-flops for upper bits can rest
            "half_idle": 1,  # the upper half of the lanes has no outputs
            "spacing": build.lane_bits + 2,  # the fewest cycles from window to window, less one
            "resume": 1,  # start from the partial sums, not from the bias
            "suspend": 1,  # store partial sums, not outputs
            "relu": 1,
            "threshold": formats.THRESHOLD.bits,
            "value_bits": (formats.SCORE.bits - 1).bit_length(),  # saturate to these, and a sign
            "curved": 1,
            "curve": build.table.address_bits,
            "packs": 1,  # a byte holds two outputs
            "scores": 1,
            "pooled": 1,
            "average": 1,
            "pool_shift": formats.pool_shift(formats.MAX_POOL).bit_length(),
            "outputs": CHANNEL_BITS + 1,
            "last_group": (formats.MAX_CHANNELS // build.depthwise_lanes - 1).bit_length(),
            "last_lane": build.lane_bits,  # of the last group
            "last_column": SIDE_BITS,
            "last_row": SIDE_BITS,
            "last_pool_column": SIDE_BITS,
            "last_pool_row": SIDE_BITS,
            "last_kernel_row": (formats.MAX_KERNEL - 1).bit_length(),
            "last_kernel_column": (formats.MAX_KERNEL - 1).bit_length(),  # if `channelwise`
            "span": INDEX_BITS,  # one row of the kernel; if `channelwise`, a word for each column
            "pitch": pitch,  # one line of the input
            "x_first": pitch + 1,
            "x_step": pitch + 1,
            "x_back": pitch + 1,
            "y_first": address,
            "y_step": address,
            "y_back": address,
            "height": SIDE_BITS + 1,
            "line_first": LINE_BITS,
            "line_step": formats.MAX_STRIDE.bit_length(),
            "line_back": LINE_BITS,
            "weights": build.weights.address_bits,
            "fan_in": INDEX_BITS,  # weight words from one group to the next
            "held": build.weight_fifo_depth.bit_length(),  # of those, in the weight FIFOs
            "neurons": build.table.address_bits,
            "spill": address,  # where partial sum 0 would lie if it were spilled
            "residual": 1,
            "residual_pixels": 1,
            "residual_signed": 1,
            "residual_first": address,
            "residual_down": address,
            "residual_next": address,
            "residual_row": address,
        }
    )


def decide(build: NeueBuild) -> Record:
    """End a group of nodes: follow the route of the highest score since the last decision."""
    table = build.table.address_bits
    return Record({"op": 2, "routes": table, "root": 1, "has_fallback": 1, "fallback": table})


def route(build: NeueBuild) -> Record:
    return Record(
        {
            "label": streams.LABEL_BITS,
            "sure": formats.MARGIN.bits,
            "has_label": 1,
            "has_child": 1,
            "child": build.table.address_bits,
        }
    )
