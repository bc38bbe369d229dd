"""The right answers that a data set holds for a detector, and for the tree behind it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lanner_model.data import Dataset
from lanner_model.data.dataset import find_name
from lanner_spec.errors import InputError


def both_kinds(images: Dataset, label: str) -> NDArray[np.bool_]:
    """Which images show `label`. Some must, and some must not."""
    shown = images.positives(label)
    if shown.all() or not shown.any():
        raise InputError(
            f"{images.source}: {'every' if shown.all() else 'no'} image shows {label!r}; "
            "measuring a filter needs images with it and without"
        )
    return shown


def objects_shown(images: Dataset, objects: Sequence[str]) -> NDArray[np.bool_]:
    """[objects, images]: `both_kinds` for each object."""
    return np.stack([both_kinds(images, name) for name in objects])


def shows_any(images: Dataset, objects: Sequence[str]) -> NDArray[np.bool_]:
    """Which images show at least one of `objects`. With several, that may be every image."""
    return np.any(objects_shown(images, objects), axis=0)


def known_labels(images: Dataset, classes: tuple[str, ...]) -> NDArray[np.int64]:
    """Each image's index into `classes`, or -1."""
    try:
        labels = images.labels
    except InputError:  # A table with a column per object gives a frame no single class.
        return np.full(len(images), -1)
    places = (find_name(name, classes) for name in images.classes)
    return np.array([-1 if place is None else place for place in places])[labels]


def share_right(images: Dataset, name: str, right: NDArray[np.bool_]) -> float | None:
    """The share of the images of the class `name` that were answered `right`, if there are any."""
    if find_name(name, images.classes) is None or not (own := images.positives(name)).any():
        return None
    return float(right[own].mean())
