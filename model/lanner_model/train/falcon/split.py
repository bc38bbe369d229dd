"""Validation data, cut from the training data. Every choice is made on it."""

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]

SMALL = 5000
"""With fewer images, a tenth of them is too few to choose on."""
FOLDS = 5
MIN_IMAGES = 3
"""Of each class: two to learn from while one is held out."""


def split(labels: np.ndarray, seed: int) -> tuple[Indices, Indices]:
    """Training and validation indices: a tenth of each class is held out."""
    return _fold(labels, seed, 10)[0]


def folds(labels: np.ndarray, seed: int) -> list[tuple[Indices, Indices]]:
    """`split` alone, or for small data sets five folds that hold each image out once."""
    return _fold(labels, seed, FOLDS) if len(labels) < SMALL else [split(labels, seed)]


def _fold(labels: np.ndarray, seed: int, count: int) -> list[tuple[Indices, Indices]]:
    # Dealt like cards, class after class, which also serves classes with fewer images than folds.
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    hand = np.empty(len(labels), np.intp)
    hand[order] = np.arange(len(labels)) % count
    hands = range(min(count, len(labels)))
    return [(np.flatnonzero(hand != n), np.flatnonzero(hand == n)) for n in hands]
