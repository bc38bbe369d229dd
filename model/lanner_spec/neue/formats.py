"""NeuE's number formats, limits, trace stages and result packet.

One output of a layer is computed as

    total = sum(input * weight) + bias + (residual << residual_shift)
    value = (total * multiplier + (1 << shift >> 1)) >> shift          the only rounding

and then saturated or passed through the sigmoid, as `output_limits` and `SIGMOID_KNOTS` say.
The quantiser fits each output's weight scale to its multiplier, which is why four bits are enough.
"""

from enum import IntEnum

VALUE_BITS = 8
"""Tensors are height x width x channels, uint8 or int8, with zero point 0."""
WEIGHT_BITS = 8
BIAS_BITS = 24
MULTIPLIER_BITS = 4
SHIFT_BITS = 5
RESIDUAL_SHIFT_BITS = 4
ACCUMULATOR_BITS = 30
"""Signed. A model is refused if any input could take `total`, or part of it, outside this."""

SCORE_BITS = 16
SCORE_FRACTION = 9
SCORE_ONE = 1 << SCORE_FRACTION
"""A node's last layer gives signed scores, logits or sigmoids, in which this stands for 1.0."""
SCORE_MIN, SCORE_MAX = -(1 << SCORE_BITS - 1), (1 << SCORE_BITS - 1) - 1
MAX_MARGIN = (1 << SCORE_BITS) - 1
"""Differences of scores, and the thresholds on them, are unsigned."""

MAX_FAN_IN = 16384
"""Inputs to one output."""
MAX_CHANNELS = 1024
"""Outputs of a dense layer, or channels of a convolution."""
MAX_TENSOR = 65536
"""Values in one tensor, before pooling."""
MAX_SIDE = 128
"""Width or height of the image and of any tensor."""
MAX_KERNEL = 5
MAX_STRIDE = 4
MAX_POOL = 1024
"""Positions in one pooling window."""
MAX_INPUTS = 32
"""Tensors that one dense layer reads."""
MAX_LAYERS = 256
"""In the whole tree; this bounds nodes and groups too."""
MAX_FEATURES = 256
MAX_CLASSES = 1024


class Activation(IntEnum):
    IDENTITY = 0
    RELU = 1
    SIGMOID = 2


class Pooling(IntEnum):
    """Over windows that do not overlap, after the activation. A window of 1x1 changes nothing."""

    MAX = 0
    AVERAGE = 1


class Divergence(IntEnum):
    """What is compared with delta. The roots diverge when it is less than delta."""

    MARGIN = 0
    """The highest score less the second highest (`SCORE_MIN` if there is only one)."""
    SPREAD = 1
    """The highest score less the lowest, as in the paper's Algorithm 2."""


def output_limits(activation: Activation, scores: bool) -> tuple[int, int]:
    """The range that `value` saturates to; `scores` is true in a node's last layer."""
    if scores or activation is Activation.SIGMOID:
        return (0 if activation is Activation.RELU else SCORE_MIN), SCORE_MAX
    if activation is Activation.RELU:
        return 0, (1 << VALUE_BITS) - 1
    return -(1 << VALUE_BITS - 1), (1 << VALUE_BITS - 1) - 1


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

FIRST_LAYER_STAGE = 256
"""Layer n of the tree (counted over groups, nodes and layers in order) is trace stage 256 + n.

Lower stages are the features, numbered in order of first use. A stage's index is the value's place
in its tensor, after pooling.
"""

CHECKSUM_BITS = 20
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
