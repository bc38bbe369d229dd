"""The result of `train sapphire`."""

from dataclasses import dataclass
from pathlib import Path

from lanner.results.classes import ClassResult
from lanner_model.train.sapphire.fit import Validation


@dataclass(frozen=True)
class ObjectTraining:
    positives: int
    validation: Validation
    coverage_interval: tuple[float, float]
    """Of `validation.coverage`, at 95% confidence."""


@dataclass(frozen=True)
class SapphireTraining(ObjectTraining):
    """What was trained. `images_used` is below `images` when `max_frames` held it down.

    With several objects, `validation` is their mean, and `positives` counts the frames with any.
    """

    model: Path
    positive: str
    """The object. Several are joined by commas."""
    objects: dict[str, ObjectTraining]
    images: int
    images_used: int
    val_images: int
    """Used of the data's own `val` part. With none, the training part was cross-validated."""
    classes: list[ClassResult]
    """A frame is answered right if it is sent and shows an object, or is dropped and shows none."""
    position: bool
    """Whether the detector uses where in the frame each point lies."""
    kernel: str
    support_vectors: int
