"""Number formats, tables and limits of SAPPHIRE, from pooled descriptors to the decision."""

import math
from enum import IntEnum
from typing import Literal

from lanner_spec.fixed import Q
from lanner_spec.sapphire.front_formats import MAX_POINTS, POOLED

KernelChoice = Literal["linear", "polynomial", "band", "rbf"]
"""With `band`, the linear machine runs first, and the other only near the threshold."""

# Limits of a model. A build may hold less.
MAX_DIMENSIONS = 512
MAX_COMPONENTS = 64
MAX_TERMS = 16384  # components × dimensions
MAX_SUPPORT_VECTORS = 4095
MAX_EMBEDDING_WEIGHTS = 16384
MAX_OBJECTS = 16
MAX_LINEAR_WEIGHTS = 1 << 18  # objects × the Fisher vector's length
MAX_PASSES = 4
MAX_DEGREE = 3
DIMENSION_STEP = 4

# N-block. A descriptor element saturates at the clip level, so clipping costs no logic.
ROOT = Q(POOLED.bits // 2 + 2, 2)  # a pooled value's square root, where the model asks for one
DESCRIPTOR = Q(8)
CLIP_LEVEL = DESCRIPTOR.max
UNIT = Q(12)  # the length of a normalised descriptor, before clipping
MANTISSA = Q(12)  # what is kept of a descriptor's largest element
GAIN = Q(14, 13)  # unit / length: under 2, since the largest mantissa has its top bit set

# E-block. Each output has an exponent of its own, since PCA's components differ widely in spread.
EMBEDDING_WEIGHT = Q(8, signed=True)
EMBEDDING_BIAS = Q(24, signed=True)
EMBEDDING_SHIFTS = range(4, 12)

# Mixture. A deviation z = (x − μ)/σ cannot overflow, so far descriptors need no special case.
PRECISION = Q(8, 11)  # 1/σ
DEVIATION = Q(DESCRIPTOR.bits + PRECISION.bits - PRECISION.frac + 6, 6)  # |z|
SQUARE = Q(2 * DEVIATION.bits - DEVIATION.frac, DEVIATION.frac)  # z²
OFFSET = Q(20, SQUARE.frac)  # −2 ln π + 2 Σ ln σ, less its least value

# Posterior. exp(−d/2) = 2^(−d·log2(e)/2), from a table of one octave and a shift.
EXCESS = Q(11, SQUARE.frac)  # a distance beyond the least; a larger one saturates, and weighs zero
OCTAVE_RATE = Q(10, 10)
OCTAVES_PER_DISTANCE = round(math.log2(math.e) / 2 * OCTAVE_RATE.one)
LIKELIHOOD = Q(13, 12)
POSTERIOR = Q(8, 7)
CUTOFFS = range(5, 9)  # posteriors under 2^−cutoff are dropped; at 8 they would round to zero

# Fisher vector. No frame has enough points to overflow a sum.
_SUM_GROWTH = 1 + (MAX_POINTS - 1).bit_length()
MEAN_SUM = Q(DEVIATION.bits + _SUM_GROWTH, DEVIATION.frac, signed=True)  # Σ q·z
VARIANCE_SUM = Q(SQUARE.bits + _SUM_GROWTH, SQUARE.frac, signed=True)  # Σ q·(z² − 1)
WEIGHT = Q(10, 10)  # 1/√π and 1/√(2π), relative to the largest
TOTAL = Q(12, 12)  # what is kept of the squared length
FISHER = Q(8, signed=True)  # saturates at ±max; `fisher_fraction` places its point
FISHER_RMS = 24  # an element's root mean square is at most this, and over half of it

# SVM. The kernel's argument is scaled into ±1, so that no power of it overflows.
VECTOR_BITS = (2, 4, 8)
LINEAR = Q(8, signed=True)  # an element of the linear machine's vector
SCALE = Q(32, 14, signed=True)  # from a dot product to the kernel's argument
KERNEL = Q(24, 23, signed=True)  # saturates at ±max, as SCORE does
SCORE = Q(32, 16, signed=True)
ALPHA = SCORE  # a support vector's share of the score, for a kernel value of 1
BAND = Q(SCORE.bits, SCORE.frac)
BAND_EVERYWHERE = BAND.max  # wider than any distance between two scores
# The RBF kernel needs no table: exp(−u) is (1 − u/n)^n to within 0.28/n, by squaring.
RBF_SQUARINGS = 8
RBF_DEGREE = 1 << RBF_SQUARINGS
MAX_GAMMA = 4  # two unit vectors at right angles then give a kernel of 0.0003


class Stage(IntEnum):
    """Trace stages. The front end has those below 16."""

    DESCRIPTORS = 16
    POSTERIORS = 17
    SUMS = 18
    FISHER = 19
    DOTS = 20
    SCORE = 21


def octave_table(index_bits: int, fraction: int) -> list[int]:
    """2^−x for x in [0, 1), in steps of 2^−`index_bits`, with `fraction` fraction bits."""
    steps = 1 << index_bits
    return [round(2 ** (fraction - step / steps)) for step in range(steps)]


def fisher_fraction(length: int) -> int:
    """The fraction bits of a unit Fisher vector that has `length` elements."""
    return math.isqrt(FISHER_RMS**2 * length).bit_length() - 1


def dot_format(max_terms: int) -> Q:
    """A dot product with a Fisher vector. No element of that is −128, which saves a bit."""
    return Q(FISHER.bits + LINEAR.bits - 1 + (2 * max_terms - 1).bit_length(), signed=True)


def projection_format(max_dimensions: int) -> Q:
    """An output of the E-block, before it is shifted: its products and its bias."""
    products = EMBEDDING_WEIGHT.bits + DESCRIPTOR.bits + (max_dimensions - 1).bit_length()
    return Q(max(products, EMBEDDING_BIAS.bits) + 1, signed=True)


def length_format(max_dimensions: int) -> Q:
    """The length of a descriptor of mantissas."""
    return Q(MANTISSA.bits + ((max_dimensions - 1).bit_length() + 1) // 2)


def squares_format(max_dimensions: int) -> Q:
    """Σ z² over a descriptor."""
    return Q(SQUARE.bits + (max_dimensions - 1).bit_length(), SQUARE.frac)


def distance_format(max_dimensions: int) -> Q:
    """Σ z² and a component's offset."""
    return Q(max(squares_format(max_dimensions).bits, OFFSET.bits) + 1, SQUARE.frac)
