"""How good a frame filter is: what it catches, against what it sends."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from lanner_model.evaluate.coverage import coverage_interval

INTERESTING = 0.05
"""The share of frames taken to show the object, whatever share of a data set does."""


@dataclass(frozen=True)
class OperatingPoint:
    """The outcome of sending the frames whose score is at least `threshold`."""

    threshold: float
    coverage: float
    false_positive_rate: float
    frames_transmitted: float


def field_shares(positive: NDArray[np.bool_]) -> NDArray[np.float64]:
    """A weight for each frame: they sum to 1, and those of the positive frames to `INTERESTING`.

    Frames that are all positive weigh the same. That happens when each shows one of many objects.
    """
    if positive.all():
        return np.full(len(positive), 1 / len(positive))
    return np.where(positive, INTERESTING / positive.sum(), (1 - INTERESTING) / (~positive).sum())


def field_mean(values: NDArray[np.number | np.bool_], positive: NDArray[np.bool_]) -> float:
    """The mean of a figure per frame, had `INTERESTING` of the frames been positive."""
    return float(field_shares(positive) @ values)


def operating_point(
    scores: NDArray[np.number], positive: NDArray[np.bool_], threshold: float
) -> OperatingPoint:
    """Both positive and negative frames must be present."""
    sent = scores >= threshold
    rates = float(sent[positive].mean()), float(sent[~positive].mean())
    return OperatingPoint(float(threshold), *rates, field_mean(sent, positive))


def at_coverage(
    scores: NDArray[np.number], positive: NDArray[np.bool_], coverage: float
) -> OperatingPoint:
    """The point of the ROC with the fewest false positives that has at least `coverage`."""
    best_first = np.sort(scores[positive])[::-1]
    needed = max(1, math.ceil(round(coverage * len(best_first), 9)))
    return operating_point(scores, positive, best_first[needed - 1])


@dataclass(frozen=True)
class Validation:
    """A filter's figures on the frames that set its threshold, so they lean hopeful."""

    images: int
    positives: int
    coverage: float
    coverage_interval: tuple[float, float]
    """At 95% confidence."""
    frames_transmitted: float
    frames_transmitted_at_90: float

    @classmethod
    def of(cls, scores: NDArray[np.number], positive: NDArray[np.bool_]) -> Self:
        """For scores whose threshold is 0."""
        own, positives = operating_point(scores, positive, 0), int(positive.sum())
        return cls(
            images=len(positive),
            positives=positives,
            coverage=own.coverage,
            coverage_interval=coverage_interval(round(own.coverage * positives), positives),
            frames_transmitted=own.frames_transmitted,
            frames_transmitted_at_90=at_coverage(scores, positive, 0.9).frames_transmitted,
        )


def choose_frames(positive: NDArray[np.bool_], most: int, seed: int) -> NDArray[np.intp]:
    """At most `most` frames, in order. A rare kind keeps all its frames, up to an equal share.

    `positive` is [frames], or [objects, frames]. A frame's kind is its rarest object, or none.
    """
    shown = np.atleast_2d(positive)
    rarest_first = shown[np.argsort(shown.sum(axis=1), kind="stable")]
    kind = np.where(shown.any(axis=0), rarest_first.argmax(axis=0), len(shown))
    groups = sorted((np.flatnonzero(kind == each) for each in np.unique(kind)), key=len)
    rng, chosen = np.random.default_rng(seed), []
    for done, group in enumerate(groups):
        chosen.append(rng.permutation(group)[: most // (len(groups) - done)])
        most -= len(chosen[-1])
    return np.sort(np.concatenate(chosen))


@dataclass(frozen=True)
class Persistence:
    """An event is an unbroken run of frames that show the object; any one of them catches it.

    The means are None where there was nothing to take them over.
    """

    events: int
    events_caught: int
    event_coverage: float | None
    coverage: float | None
    """The share sent, of the positive frames that were examined."""
    frames_per_event: float | None


class EventCounter:
    """Counts events as frames go by."""

    def __init__(self) -> None:
        self._events = self._caught = self._shown = self._examined = self._sent = 0
        self._in_event = self._is_caught = False

    def add(self, shown: bool, sent: bool | None) -> None:
        """Count the next frame. `sent` is None for one that subsampling passed over."""
        if shown and not self._in_event:
            self._events += 1
            self._is_caught = False
        self._in_event = shown
        if shown:
            self._shown += 1
            self._examined += sent is not None
        if shown and sent:
            self._sent += 1
            self._caught += not self._is_caught
            self._is_caught = True

    @property
    def result(self) -> Persistence:
        return Persistence(
            events=self._events,
            events_caught=self._caught,
            event_coverage=self._caught / self._events if self._events else None,
            coverage=self._sent / self._examined if self._examined else None,
            frames_per_event=self._shown / self._events if self._events else None,
        )
