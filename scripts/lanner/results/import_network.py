"""What `import_network` returns."""

from dataclasses import dataclass
from pathlib import Path

from lanner_model.data import Size
from lanner_model.evaluate.detection import Validation


@dataclass(frozen=True)
class Imported:
    """The shares are of `images` calibration images; accuracies need their labels."""

    model: Path
    size: Size
    classes: tuple[str, ...]
    layers: int
    weights: int
    scaling: str
    """The options that say how the network's input is made from the pixels."""
    scaling_guessed: bool
    """No option gave it: the labels or the file's input range did."""
    economised: bool
    """Some precision was given up for cycles and energy; `tolerance=0` keeps it."""
    runtime: str
    """What ran the source."""
    images: int
    agreement: float
    """The share on which the integer model answers as the source does."""
    clear_agreement: float
    """The same, without the images on which the source is near a tie."""
    accuracy: float | None
    float_accuracy: float | None
    """The source's."""
    tree_accuracy: float | None = None
    fallback_share: float | None = None
    positive: str | None = None
    validation: Validation | None = None
    """A filter's."""
    none_of_these_share: float | None = None
    """Of the images that set that threshold."""
