"""Small choices, by chance or in turn."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

T = TypeVar("T")
Random = np.random.Generator


def between(random: Random, low: float, high: float) -> int:
    """A whole number from `low` to `high`, both included."""
    return int(random.integers(int(low), int(high) + 1))


def any_seed(random: Random) -> int:
    return int(random.integers(1 << 30))


def in_turn(options: Sequence[T], seed: int) -> T:
    """Options go round with the seed, so that few seeds reach them all."""
    return options[seed % len(options)]


def any_size(random: Random, bits: int, count: int) -> NDArray[np.int64]:
    """Signed values of up to `bits` bits, in which every length is as likely as any other."""
    half = 1 << bits - 1
    return random.integers(-half, half, count) >> random.integers(0, bits, count)


def mixed(random: Random, share: float, rough: ArrayLike, own: np.ndarray) -> np.ndarray:
    """`own`, with a share of its values taken from `rough`."""
    return np.where(random.random(own.shape) < share, rough, own).astype(own.dtype)
