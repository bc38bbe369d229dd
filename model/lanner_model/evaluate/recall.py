"""Accuracy with every class weighing the same, however many images each has."""

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.integer]

_DIGITS = 12


def image_weights(truth: Labels) -> NDArray[np.float64]:
    """A weight for each image. They sum to 1, and to the same for every class that has images."""
    counts = np.bincount(truth)
    return 1 / (counts[truth] * np.count_nonzero(counts))


def exact_shares(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    """Sums of `image_weights` without their rounding noise, so that equal shares compare equal."""
    return np.round(sums, _DIGITS)


def balanced_accuracy(answers: Labels, truth: Labels) -> float:
    """The mean of the classes' recalls."""
    return float(exact_shares(image_weights(truth) @ (answers == truth)))


def recalls(answers: Labels, truth: Labels, classes: int) -> list[float | None]:
    """The share of each class's images that were answered right; None for a class with none."""
    counts = np.bincount(truth, minlength=classes).tolist()
    hits = np.bincount(truth[answers == truth], minlength=classes).tolist()
    return [hit / count if count else None for hit, count in zip(hits, counts, strict=True)]
