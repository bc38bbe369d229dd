"""NeuE's number formats, limits, trace stages and result packet.

One output of a layer is computed as

    total = sum(input * weight) + bias + (residual << residual_shift)
    value = (total * multiplier + (1 << shift >> 1)) >> shift          the only rounding

and then saturated, as `output_limits` says, and perhaps passed through the sigmoid or a curve.
The quantiser fits each output's weight scale to its multiplier, which is why four bits are enough.
"""

from enum import IntEnum
from functools import cache

from lanner_spec.fixed import Q
from lanner_spec.streams import TRACE_INDEX_BITS

VALUE = Q(8)
SIGNED_VALUE = Q(VALUE.bits, signed=True)
"""Tensors are height x width x channels, in one of these two formats, with zero point 0."""
INPUT = Q(VALUE.bits + 1, signed=True)
"""Holds a value of either format."""
WEIGHT = Q(8, signed=True)
"""The widest weight. `Precision` has the formats that a layer may choose."""
NARROW_MAGNITUDE = Q(4)
"""A layer is narrow, and costs less energy, if this holds the magnitude of each of its weights."""
BIAS = Q(24, signed=True)
MULTIPLIER = Q(4)
SHIFT = Q(5)
RESIDUAL_SHIFT = Q(4)
THRESHOLD = Q(4)
"""A hidden ReLU gives zero for a `value` below its layer's threshold, ahead of any pooling."""
ACCUMULATOR = Q(30, signed=True)
"""A model is refused if any input could take `total`, or part of it, outside this."""

HALF_SUM = Q(ACCUMULATOR.bits // 2)
"""An accumulator has two halves. In a paired layer, each adds up an output of its own."""
HALF_SUM_START = (1 << HALF_SUM.bits - 1) + (1 << HALF_SUM.bits - 2) // 3
"""Where both halves start: at 10010101..., far from any value at which many bits turn over."""
SUM_START = HALF_SUM_START << HALF_SUM.bits | HALF_SUM_START

SCORE = Q(16, frac=9, signed=True)
"""What a node's last layer gives: logits or sigmoids."""
MARGIN = Q(SCORE.bits, frac=SCORE.frac)
"""Differences of scores, and the thresholds on them."""
SCORE_ONE, MAX_MARGIN = SCORE.one, MARGIN.max

MAX_FAN_IN = 16384
"""Inputs to one output."""
MAX_CHANNELS = 2048
"""Outputs of a dense layer, or channels of a convolution."""
MAX_TENSOR = 1 << TRACE_INDEX_BITS
"""Values in one tensor, before pooling."""
MAX_SIDE = 224
"""Width or height of the image and of any tensor."""
MAX_KERNEL = 7
MAX_STRIDE = 4
MAX_POOL = 1024
"""Positions in one pooling window."""
MAX_INPUTS = 32
"""Tensors that one dense layer or convolution reads."""
MAX_LAYERS = 256
"""In the whole tree; this bounds nodes and groups too."""
MAX_FEATURES = 256
MAX_CLASSES = 1024


class Activation(IntEnum):
    IDENTITY = 0
    RELU = 1
    SIGMOID = 2
    CURVE = 3
    """Piecewise linear, through the layer's own knots. Not for scores."""


class Precision(IntEnum):
    """The bits of a layer's weights, or of a tensor's values. Only a ReLU gives 4-bit values."""

    INT8 = 8
    INT4 = 4

    @property
    def weight_limits(self) -> tuple[int, int]:
        """Four bits are a sign and a magnitude, so they lack -8."""
        weight = Q(self.value, signed=True)
        return (weight.min if weight == WEIGHT else -weight.max), weight.max

    def values(self, signed: bool = False) -> Q:
        return Q(self.value, signed=signed)


class Pooling(IntEnum):
    """Over windows that do not overlap, after the activation. A window of 1x1 changes nothing."""

    MAX = 0
    AVERAGE = 1


class Divergence(IntEnum):
    """What is compared with delta. The roots diverge when it is less than delta."""

    MARGIN = 0
    """The highest score less the second highest (`SCORE.min` if there is only one)."""
    SPREAD = 1
    """The highest score less the lowest, as in the paper's Algorithm 2."""


@cache
def output_limits(
    activation: Activation, scores: bool, precision: Precision = Precision.INT8
) -> tuple[int, int]:
    """The range that `value` saturates to; `scores` is true in a node's last layer."""
    if scores or activation is Activation.SIGMOID:
        return (0 if activation is Activation.RELU else SCORE.min), SCORE.max
    if activation is Activation.CURVE:
        return CURVE_INPUT.limits
    return precision.values(signed=activation is not Activation.RELU).limits


def pool_shift(positions: int) -> int:
    """Average pooling is `(sum + (1 << s >> 1)) >> s`; the tensor's scale absorbs the rest."""
    return (positions - 1).bit_length()


SIGMOID_STEP_BITS = 8
SIGMOID_KNOTS = (256, 320, 376, 420, 452, 472, 488, 496, 504, 508, 508, 508, 512)
"""The sigmoid at 0, 0.5, 1 and so on, in score units. Every rise is a multiple of 4, at most 64.

    m = ~value if value < 0 else value
    i, f = m >> SIGMOID_STEP_BITS, m & 255
    y = knots[i] + ((knots[i + 1] - knots[i]) * f >> SIGMOID_STEP_BITS)     SCORE_ONE past the end
    score = SCORE_ONE - y if value < 0 else y

A hidden layer stores `min(score >> 1, 255)`.
"""

CURVE_INPUT = Q(13, frac=SIGMOID_STEP_BITS, signed=True)
CURVE_KNOTS = (1 << CURVE_INPUT.bits - CURVE_INPUT.frac) + 1
"""A curve has 32 straight pieces. Its knots are all `VALUE`, or all `SIGNED_VALUE` if any is
negative, and so is its output. With `value` saturated to `CURVE_INPUT`:

    i, f = divmod(value - CURVE_INPUT.min, 256)
    output = knots[i] + ((knots[i + 1] - knots[i]) * f + 128 >> 8)
"""

FIRST_LAYER_STAGE = 256
"""Layer n of the tree (counted over groups, nodes and layers in order) is trace stage 256 + n.

Lower stages are the features, numbered in order of first use. A stage's index is the value's place
in its tensor, after pooling.
"""

CHECKSUM = Q(20)
CHECKSUM_PHASES = 4
"""A stage's checksum is the sum of `((value ^ index) & 0xFFFF) << (index % 4)`, modulo 2**20.

It does not depend on the order of the terms, and any one wrong value changes it.

The result packet is word 0 (the label), then a log of the layers in the order that they ran.
For each layer:

- a checksum word for each feature among its inputs that no earlier layer read, in input order;
- if it is a node's last layer, its scores, one per word in bits 15:0;
- its own checksum word.

A checksum word is `stage << 20 | checksum`.
"""
