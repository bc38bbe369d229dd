"""The result of `train sapphire`."""

from dataclasses import dataclass
from pathlib import Path

from lanner.results.classes import ClassResult
from lanner_model.train.sapphire.fit import Validation


@dataclass(frozen=True)
class SapphireTraining:
    """What was trained. `images_used` is below `images` when `max_frames` held it down."""

    model: Path
    positive: str
    images: int
    images_used: int
    positives: int
    val_images: int
    """Used of the data's own `val` part. With none, the training part was cross-validated."""
    classes: list[ClassResult]
    """A frame is answered right if it is sent and shows `positive`, or is dropped and does not."""
    kernel: str
    support_vectors: int
    validation: Validation
    coverage_interval: tuple[float, float]
    """Of `validation.coverage`, at 95% confidence."""
