"""How good a frame filter is: what it catches, against what it sends."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

INTERESTING = 0.05
"""The share of frames taken to show the object, whatever share of a data set does."""


@dataclass(frozen=True)
class OperatingPoint:
    """The outcome of sending the frames whose score is at least `threshold`."""

    threshold: float
    coverage: float
    false_positive_rate: float
    frames_transmitted: float


def field_mean(values: NDArray[Any], positive: NDArray[np.bool_]) -> float:
    """The mean of a figure per frame, had `INTERESTING` of the frames been positive."""
    return float(
        INTERESTING * values[positive].mean() + (1 - INTERESTING) * values[~positive].mean()
    )


def operating_point(
    scores: NDArray[Any], positive: NDArray[np.bool_], threshold: float
) -> OperatingPoint:
    """Both positive and negative frames must be present."""
    sent = scores >= threshold
    rates = float(sent[positive].mean()), float(sent[~positive].mean())
    return OperatingPoint(float(threshold), *rates, field_mean(sent, positive))


def at_coverage(
    scores: NDArray[Any], positive: NDArray[np.bool_], coverage: float
) -> OperatingPoint:
    """The point of the ROC with the fewest false positives that has at least `coverage`."""
    best_first = np.sort(scores[positive])[::-1]
    needed = max(1, math.ceil(round(coverage * len(best_first), 9)))
    return operating_point(scores, positive, best_first[needed - 1])
