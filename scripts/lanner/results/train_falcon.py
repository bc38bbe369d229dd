"""The results of `train falcon`, `extend` and `merge`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lanner.results.classes import ClassResult
from lanner_model.evaluate.detection import Validation

if TYPE_CHECKING:
    from lanner_model.models.model import Model
    from lanner_model.train.falcon.extend import Option


@dataclass(frozen=True)
class FalconTraining:
    path: Path
    recipe: str
    images: int
    """In the training part."""
    val_images: int
    """In the data's own `val` part. With none, validation used the training part."""
    classes: list[ClassResult]
    validation_accuracy: float
    """The mean of the classes' recalls, by the integer model, on images that it did not learn."""
    asked_accuracy: float | None
    positive: str | None
    validation: Validation | None
    """A filter's. It answers right when it sends just the frames that show `positive`."""
    none_of_these_share: float | None
    """Of the images that set that threshold, which all have one of the tree's classes."""
    seconds: float
    tree: dict[str, Any]
    """As `lanner inspect` describes it."""


@dataclass(frozen=True)
class Extension:
    path: Path
    new_classes: list[str]
    options: list["Option"]
    """What was measured for each group that the new classes reach."""
    reused_nodes: list[str]
    trained_nodes: list[str]
    val_images: int
    classes: list[ClassResult]
    validation_accuracy: float
    """On the high side without a `val` part: the reused nodes may have learnt those images."""
    seconds: float


@dataclass(frozen=True)
class ChooserTraining:
    val_images: int
    classes: list[ClassResult]
    validation_accuracy: float
    """Of the merged tree. On the high side without a `val` part, as an `Extension`'s is."""
    unused_classes: list[str]
    """Those of the data that no tree has."""


@dataclass(frozen=True)
class Merger:
    path: Path
    model: "Model"
    chooser: ChooserTraining | None
