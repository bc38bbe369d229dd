"""Where a model lies in SAPPHIRE's memories, from the N-block on, and what a result holds."""

from enum import IntEnum

from lanner_spec.sapphire import formats as f
from lanner_spec.streams import MEMORY_DATA_BITS, WORD_BITS

REGION_SHIFT = 16


class Region(IntEnum):
    """The high bits of a load address. The front end has the regions below 16."""

    SETTINGS = 16  # a word for each of `SETTINGS`
    GAUSSIANS = 17  # μ, then 1/σ, a byte each, for each dimension of each component
    OFFSETS = 18  # a word for each component
    WEIGHTS = 19  # a word for each component's mean terms, then for its variance terms
    LINEAR = 20  # a byte for each element of the Fisher vector

    @property
    def base(self) -> int:
        return self << REGION_SHIFT


SETTINGS = {
    "last_element": (f.MAX_DIMENSIONS - 1).bit_length(),  # of a pooled descriptor
    "unit": f.UNIT.bits,
    "last_pass": (f.MAX_PASSES - 1).bit_length(),
    "root": 1,
    "position": 1,
    "last_component": (f.MAX_COMPONENTS - 1).bit_length(),
    "last_word": (f.MAX_DIMENSIONS - 1).bit_length(),  # a word is an element for each Fisher lane
    "fisher_fraction": f.fisher_fraction(2 * f.MAX_TERMS).bit_length(),
    "last_step": (2 * f.MAX_TERMS - 1).bit_length(),  # a step is an element for each SVM lane
    "linear_scale": f.SCALE.bits,
    "linear_alpha": f.ALPHA.bits,
    "linear_bias": f.SCORE.bits,
    "vectors": f.MAX_SUPPORT_VECTORS.bit_length(),
    "vector_format": (len(f.VECTOR_BITS) - 1).bit_length(),  # an index into VECTOR_BITS
    "degree": f.MAX_DEGREE.bit_length(),
    "beta": f.KERNEL.bits,
    "bias": f.SCORE.bits,
    "beats": (f.MAX_SUPPORT_VECTORS * (2 * f.MAX_TERMS * 8 // MEMORY_DATA_BITS + 1)).bit_length(),
}
"""The width of each setting, in the order of their load addresses."""
SIGNED_SETTINGS = {"linear_scale", "linear_alpha", "linear_bias", "beta", "bias"}

GAUSSIAN_BITS = f.DESCRIPTOR.bits + f.PRECISION.bits
POSITION_VALUES = 2  # x and y
POSITION_ELEMENTS = f.DIMENSION_STEP  # x, y and zeros

# The read port. Bursts are aligned to their size, so none crosses a 4 KiB boundary.
BURST_BEATS = 32
BURSTS_IN_FLIGHT = 4
BEAT_BYTES = MEMORY_DATA_BITS // 8

# A result packet is the label, the score, the linear score, the count of points with this flag,
# the front end's two checksums, and the checksums of these stages. With several objects, a bit
# for each that fired follows, and then their scores.
POLYNOMIAL_BIT = 16
CHECKED_STAGES = (
    f.Stage.DESCRIPTORS,
    f.Stage.POSTERIORS,
    f.Stage.SUMS,
    f.Stage.FISHER,
    f.Stage.DOTS,
)


def load_bits(ram_bits: int) -> int:
    """How much of a load word is used to fill a RAM that is `ram_bits` wide."""
    return min(ram_bits, WORD_BITS)


def vector_beats(length: int, bits: int) -> int:
    """Beats of one support vector: its elements, padded to a whole beat, then scale and alpha."""
    return -(-length * bits // MEMORY_DATA_BITS) + 1
