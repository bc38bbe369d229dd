"""Number formats, tables and limits of SAPPHIRE, from pooled descriptors to the decision."""

import math
from enum import IntEnum

# Limits of a model. A build may hold less.
MAX_DIMENSIONS = 512
MAX_COMPONENTS = 64
MAX_TERMS = 16384  # components × dimensions
MAX_SUPPORT_VECTORS = 4095
MAX_PASSES = 4
MAX_DEGREE = 3
DIMENSION_STEP = 4

# N-block. A descriptor element saturates at the clip level, so clipping costs no logic.
ROOT_FRACTION = 2  # of a pooled value's square root, where the model asks for one
DESCRIPTOR_BITS = 8
CLIP_LEVEL = (1 << DESCRIPTOR_BITS) - 1
UNIT_BITS = 12  # the length of a normalised descriptor, before clipping
MANTISSA_BITS = 12  # what is kept of a descriptor's largest element
GAIN_FRACTION = 13
GAIN_BITS = UNIT_BITS + GAIN_FRACTION - (MANTISSA_BITS - 1)

# Mixture. A deviation z = (x − μ)/σ cannot overflow, so far descriptors need no special case.
PRECISION_BITS = 8  # 1/σ
PRECISION_FRACTION = 11
FRACTION = 6  # of z, z², distances and the Fisher sums
DEVIATION_BITS = DESCRIPTOR_BITS + PRECISION_BITS - PRECISION_FRACTION + FRACTION  # |z|
SQUARE_BITS = 2 * DEVIATION_BITS - FRACTION
OFFSET_BITS = 20  # −2 ln π + 2 Σ ln σ, less its least value

# Posterior. exp(−d/2) = 2^(−d·log2(e)/2), from a table of one octave and a shift.
OCTAVE_SCALE_FRACTION = 10
OCTAVE_SCALE = round(math.log2(math.e) / 2 * (1 << OCTAVE_SCALE_FRACTION))
EXCESS_BITS = 11  # a larger distance from the nearest component saturates, and weighs zero
LIKELIHOOD_FRACTION = 12
POSTERIOR_FRACTION = 7

# Fisher vector.
WEIGHT_BITS = 10  # 1/√π and 1/√(2π), relative to the largest
TOTAL_BITS = 12  # what is kept of the squared length
FISHER_BITS = 8
FISHER_LIMIT = (1 << FISHER_BITS - 1) - 1
FISHER_RMS = 24  # an element's root mean square is at most this, and over half of it

# SVM. The kernel's argument is scaled into ±1, so that no power of it overflows.
VECTOR_BITS = (2, 4, 8)
LINEAR_BITS = 8
COEFFICIENT_BITS = 32
SCALE_FRACTION = 14
KERNEL_FRACTION = 23
KERNEL_LIMIT = (1 << KERNEL_FRACTION) - 1
SCORE_BITS = 32
SCORE_FRACTION = 16
SCORE_LIMIT = (1 << SCORE_BITS - 1) - 1
BAND_EVERYWHERE = (1 << SCORE_BITS) - 1  # wider than any distance between two scores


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
