"""Small choices, by chance or in turn."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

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
