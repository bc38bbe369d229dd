"""Where a model lies in SAPPHIRE's memories, from the N-block on, and what a result holds."""

from collections.abc import Iterable
from enum import IntEnum

from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.streams import MEMORY_DATA_BITS, WORD_BYTES

REGION_SHIFT = 16


class Region(IntEnum):
    """The high bits of a load address. The front end has the regions below 16."""

    SETTINGS = 16  # a word for each of `SETTINGS`
    GAUSSIANS = 17  # μ, then 1/σ, a byte each, for each dimension of each component
    OFFSETS = 18  # a word for each component
    WEIGHTS = 19  # a word for each component's mean terms, then for its variance terms
    LINEAR = 20  # a byte for each element of the Fisher vector, for each object in turn
    COEFFICIENTS = 21  # bias, scale and alpha for each object; then bias, length scale and beta
    EMBEDDING = 22  # for each row a `ROW_SCALE`, a `ROW_SPAN`, and the words that hold its weights

    @property
    def base(self) -> int:
        return self << REGION_SHIFT


_INDEX_BITS = (f.MAX_DIMENSIONS - 1).bit_length()
_MOST_BEATS = f.MAX_SUPPORT_VECTORS * (2 * f.MAX_TERMS * f.LINEAR.bits // MEMORY_DATA_BITS + 1)

SETTINGS = {
    "last_element": _INDEX_BITS,  # of a pooled descriptor
    "last_value": _INDEX_BITS,  # with the colours and the position, if the model has them
    "unit": f.UNIT.bits,
    "last_pass": (f.MAX_PASSES - 1).bit_length(),
    "root": 1,
    "embedded": 1,
    "last_component": (f.MAX_COMPONENTS - 1).bit_length(),
    "last_word": _INDEX_BITS,  # a word is an element for each Fisher lane
    "cutoff": (len(f.CUTOFFS) - 1).bit_length(),  # an index into CUTOFFS
    "fisher_fraction": f.fisher_fraction(2 * f.MAX_TERMS).bit_length(),
    "last_step": (2 * f.MAX_TERMS - 1).bit_length(),  # a step is an element for each SVM lane
    "last_object": (f.MAX_OBJECTS - 1).bit_length(),
    "polynomial": 1,  # whether there are support vectors
    "radial": 1,
    "last_vector": f.MAX_SUPPORT_VECTORS.bit_length(),
    "vector_format": (len(f.VECTOR_BITS) - 1).bit_length(),  # an index into VECTOR_BITS
    "raisings": f.RBF_SQUARINGS.bit_length(),  # the multiplications that make the kernel's power
    "last_beat": _MOST_BEATS.bit_length(),
}
"""The width of each setting, in the order of their load addresses."""

# The fields of a row of the embedding, from bit 0 up. `shift` is an index into EMBEDDING_SHIFTS.
ROW_SCALE = {"bias": f.EMBEDDING_BIAS.bits, "shift": (len(f.EMBEDDING_SHIFTS) - 1).bit_length()}
ROW_SPAN = {"first": _INDEX_BITS, "last": _INDEX_BITS, "last_row": 1}
MACHINE_WORDS = 3

GAUSSIAN_BITS = f.DESCRIPTOR.bits + f.PRECISION.bits
POSITION_VALUES = 2  # x and y

# The read port. Bursts are aligned to their size, so none crosses a 4 KiB boundary.
BURST_BEATS = 32
BURSTS_IN_FLIGHT = 4
BEAT_BYTES = MEMORY_DATA_BITS // 8


class Word(IntEnum):
    """The words of a result packet. For a detector of one object it ends with DOTS."""

    LABEL = 0
    SCORE = 1
    LINEAR_SCORE = 2
    POINTS = 3  # their count, and the flag at POLYNOMIAL_BIT
    CORNERS = 4  # the checksums of the front end's stages, and of the CHECKED_STAGES
    POOLED = 5
    DESCRIPTORS = 6
    POSTERIORS = 7
    SUMS = 8
    FISHER = 9
    DOTS = 10
    FIRED = 11  # a bit for each object
    SCORES = 12  # the first object's


POLYNOMIAL_BIT = 16
CHECKED_STAGES = (
    f.Stage.DESCRIPTORS,
    f.Stage.POSTERIORS,
    f.Stage.SUMS,
    f.Stage.FISHER,
    f.Stage.DOTS,
)


def packet_words(objects: int) -> int:
    """The length of a result packet of a detector of so many objects."""
    return Word.SCORES + objects if objects > 1 else Word.DOTS + 1


def absent_units(build: SapphireBuild) -> list[str]:
    """The settings that switch on a unit that the build lacks."""
    units = {"embedded": build.embedding_bytes, "polynomial": build.polynomial, "radial": build.rbf}
    return [name for name, built in units.items() if not built]


def weight_words(span: range) -> range:
    """The words of a row of the embedding that hold the weights for the inputs in `span`."""
    return range(span[0] // WORD_BYTES, span[-1] // WORD_BYTES + 1)


def embedding_words(spans: Iterable[range]) -> int:
    """The length of the E-block's table."""
    return sum(len((ROW_SCALE, ROW_SPAN)) + len(weight_words(span)) for span in spans)


def vector_beats(length: int, bits: int) -> int:
    """Beats of one support vector: its elements, padded to a whole beat, then scale and alpha."""
    return -(-length * bits // MEMORY_DATA_BITS) + 1
