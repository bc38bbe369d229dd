"""Validation and test images, without the copies of training images that would flatter a score."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.data.dataset import Dataset
from lanner_model.data.forms import Data
from lanner_model.io.files import StrPath
from lanner_spec.errors import InputError


def open_validation(data: StrPath) -> Dataset | None:
    """The data's own validation part, if it has one."""
    parts = Data(data)
    validation = parts.part("validation")
    if validation is None:
        return None
    return _without(validation, validation.fingerprints(), _fingerprints(parts.part("train")))


def open_test(data: StrPath) -> Dataset:
    """The images on which to score a model. Their `copies` counts those that were left out."""
    parts = Data(data)
    test = parts.part_or_all("test")
    known = _fingerprints(parts.part("train"), parts.part("validation"))
    return _without(test, test.fingerprints(), known) if known.size else test


def _fingerprints(*parts: Dataset | None) -> NDArray[np.uint64]:
    found = [part.fingerprints() for part in parts if part is not None]
    return np.concatenate([np.zeros(0, np.uint64), *found])


def _without(images: Dataset, own: NDArray[np.uint64], known: NDArray[np.uint64]) -> Dataset:
    copied = np.isin(own, known) & (own != 0)
    if copied.all():
        raise InputError(
            f"{images.source}: all {len(images):,} images are copies of training images, "
            "so none is left to score; give images that training has not seen"
        )
    fresh = images.subset(~copied)
    fresh.copies = int(copied.sum())
    return fresh
