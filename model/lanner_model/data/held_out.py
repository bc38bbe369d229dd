"""Validation and test images, without the copies of training images that would flatter a score."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.data.dataset import Dataset, Images
from lanner_model.data.forms import Data
from lanner_model.data.part_names import part_named
from lanner_model.io.files import StrPath
from lanner_model.models.model import Model
from lanner_model.models.seen import Seen
from lanner_spec.errors import InputError


def seen_in(training: Images, *, detector: bool = False) -> Seen:
    """A model's record of `training`. Only a detector is held to the aspects that it saw."""
    aspects = [width / height for width, height in training.sizes()] if detector else []
    return Seen(
        np.unique(training.fingerprints()), (min(aspects), max(aspects)) if aspects else None
    )


def open_validation(data: StrPath) -> Dataset | None:
    """The data's own validation part, if it has one."""
    parts = Data(data)
    validation = parts.part("validation")
    if validation is None:
        return None
    return without_copies(validation, _fingerprints(parts.part("train")))


def open_test(data: StrPath, model: Model) -> Dataset:
    """The images on which to score `model`, without those that it or `data` has for training.

    The one exception is the model's own training set, given whole and alone. That asks for the
    training score, and the result has `is_training_set`.
    """
    parts, seen = Data(data), model.seen.fingerprints
    test = parts.part_or_all("test").for_model(model)
    known = np.union1d(seen, _fingerprints(parts.part("train"), parts.part("validation")))
    if not known.size:
        return test
    own = test.fingerprints()
    meant_as_test = parts.is_split or part_named(parts.path.stem) in ("test", "validation")
    if not meant_as_test and np.array_equal(np.unique(own), seen):
        test.is_training_set = True
        return test
    return _leave_out(test, np.isin(own, known) & (own != 0))


def without_copies(images: Dataset, known: NDArray[np.uint64]) -> Dataset:
    """Those of `images` whose fingerprints are not `known`. Its `copies` counts the others."""
    own = images.fingerprints()
    return _leave_out(images, np.isin(own, known) & (own != 0))


def _fingerprints(*parts: Dataset | None) -> NDArray[np.uint64]:
    found = [part.fingerprints() for part in parts if part is not None]
    return np.concatenate([np.zeros(0, np.uint64), *found])


def _leave_out(images: Dataset, copied: NDArray[np.bool_]) -> Dataset:
    if copied.all():
        raise InputError(
            f"{images.source}: all {len(images):,} images are copies of training images, "
            "so none is left to score; give images that training has not seen"
        )
    fresh = images.subset(~copied)
    fresh.copies = int(copied.sum())
    return fresh
