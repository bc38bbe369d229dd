"""What a training command learns from: a data set's `train` part, and its `val` part if any."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanner_model.data import Dataset, Pixels, Size, open_data, open_validation
from lanner_model.data.dataset import find_name, listing
from lanner_model.evaluate.truth import known_labels
from lanner_model.io.files import StrPath
from lanner_model.models.model import Model
from lanner_spec.errors import InputError


class Examples(NamedTuple):
    images: Pixels
    labels: NDArray[np.int64]
    held_out: int
    """How many of the last images are the data's own validation part."""


@dataclass(frozen=True)
class TrainingData:
    train: Dataset
    validation: Dataset | None

    @staticmethod
    def open(path: StrPath) -> "TrainingData":
        return TrainingData(open_data(path, "train"), open_validation(path))

    def shrunk_for(self, model: Model) -> "TrainingData":
        """For adding to `model`, whose nodes must see images as they did in training."""
        validation = self.validation and self.validation.shrunk_for(model)
        return TrainingData(self.train.shrunk_for(model), validation)

    def counts(self, classes: Sequence[str]) -> dict[str, int]:
        """The training images of each class."""
        return {name: int(self.train.positives(name).sum()) for name in classes}

    def others(self, classes: Sequence[str]) -> list[str]:
        """The data's classes that are not among `classes`."""
        return [name for name in self.train.classes if find_name(name, classes) is None]

    def check_holds(self, classes: Sequence[str], least: int, whose: str) -> None:
        """Refuse data with fewer than `least` training images of any of `classes`."""
        source = self.train.source
        _ = self.train.labels  # A table that gives an image several classes is refused here.
        if absent := [name for name in classes if find_name(name, self.train.classes) is None]:
            raise InputError(f"{source}: must hold {whose}, and lacks {listing(absent)}")
        for name, count in self.counts(classes).items():
            if count < least:
                raise InputError(
                    f"{source}: class {name!r} has {count} image(s); "
                    f"training needs at least {least}"
                )

    def load(self, size: Size, classes: Sequence[str]) -> Examples:
        """The images of `classes`, labelled by their index in it. Validation images come last."""
        images, labels = _load(self.train, size, classes)
        if self.validation is None:
            return Examples(images, labels, 0)
        self._check_validates(self.validation, classes)
        held, truth = _load(self.validation, size, classes)
        return Examples(np.concatenate([images, held]), np.concatenate([labels, truth]), len(held))

    def _check_validates(self, validation: Dataset, classes: Sequence[str]) -> None:
        """A class that validation never saw would count for nothing in the choice of the model."""
        present = [validation.classes[label] for label in np.unique(validation.labels)]
        for names, among, fault in (
            (present, self.train.classes, "has classes that the training part lacks"),
            (classes, present, "needs images of every class, and lacks"),
        ):
            if odd := [name for name in names if find_name(name, among) is None]:
                raise InputError(
                    f"{validation.source}: the validation part {fault}: {listing(odd)}"
                )


def _load(part: Dataset, size: Size, classes: Sequence[str]) -> tuple[Pixels, NDArray[np.int64]]:
    labels = known_labels(part, tuple(classes))
    wanted = labels >= 0
    return part.load(size, None if wanted.all() else np.flatnonzero(wanted)), labels[wanted]
