"""Validation data: a data set's own, or cut from its training data. Every choice is made on it."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.evaluate.coverage import check_supported, positives_needed

Indices = NDArray[np.intp]
Fold = tuple[Indices, Indices]
"""The images to learn from, and those to validate on."""

SMALL = 5000
"""With fewer images, a tenth of them is too few to choose on."""
FOLDS = 5
MIN_IMAGES = 3
"""Of each class: two to learn from while one is held out."""
_TENTHS, _QUARTERS = 10, 4
_RUNS_PER_FOLD = 4


def split(labels: np.ndarray, seed: int, held_out: int = 0) -> Fold:
    """Hold out the last `held_out` images, or without any, a tenth of each class."""
    if held_out:
        first = len(labels) - held_out
        return np.arange(first), np.arange(first, len(labels))
    return _deal(labels, seed, _TENTHS)[0]


def folds(labels: np.ndarray, seed: int, held_out: int = 0) -> list[Fold]:
    """`split` alone, or for small data sets five folds that hold each image out once."""
    if held_out or len(labels) >= SMALL:
        return [split(labels, seed, held_out)]
    return _deal(labels, seed, FOLDS)


def deal_runs(labels: np.ndarray, count: int) -> Indices:
    """Each image's fold. A class is dealt in runs, since a video's neighbours are near copies."""
    fold = np.empty(len(labels), np.intp)
    for label in np.unique(labels):
        size = int((labels == label).sum())
        fold[labels == label] = np.arange(size) * min(count * _RUNS_PER_FOLD, size) // size % count
    return fold


def hold_out(
    labels: np.ndarray, counted: NDArray[np.bool_], coverage: float, source: object
) -> NDArray[np.bool_]:
    """Images that set a threshold and choose nothing else: a tenth or a quarter of each class.

    They grow to a half if `coverage` needs more of the `counted` ones. Past that it is refused.
    """
    for count in range(_TENTHS if len(labels) >= SMALL else _QUARTERS, 1, -1):
        held = deal_runs(labels, count) == 0
        if coverage < 1 and counted[held].sum() >= positives_needed(coverage):
            break
    check_supported(coverage, int(counted[held].sum()), f"{source}, of which half can be held out")
    return held


def _deal(labels: np.ndarray, seed: int, count: int) -> list[Fold]:
    """Deal the images to the folds like cards, class after class."""
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    dealt, turn = labels[order], np.arange(len(labels))
    # A class too small to go round starts at the first fold, which so validates every class.
    small = np.bincount(labels)[dealt] < count
    turn[small] -= np.searchsorted(dealt, dealt[small])
    fold = np.empty(len(labels), np.intp)
    fold[order] = turn % count
    return [(np.flatnonzero(fold != n), np.flatnonzero(fold == n)) for n in np.unique(fold)]
