"""How each class fared in training."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

ClassesFound = Callable[[Mapping[str, int]], object]
"""Is told each class's count of training images, before the training starts."""


@dataclass(frozen=True)
class ClassResult:
    name: str
    images: int
    """In the training part."""
    recall: float | None
    """The share of its validation images that were answered right; None if it had none."""


def class_results(counts: Mapping[str, int], recalls: Sequence[float | None]) -> list[ClassResult]:
    pairs = zip(counts.items(), recalls, strict=True)
    return [ClassResult(name, count, recall) for (name, count), recall in pairs]
