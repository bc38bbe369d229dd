"""What a network answers in its own runtime, and what answers and labels can prove."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from lanner_model.importer.values import Unsupported

_CLEAR_LEAD = 0.5
"""In logits: with two classes, 62% against 38%."""
_SUM_TOLERANCE = 0.1
"""Probabilities that were rounded to 8 bits do not quite add up to 1."""
_ONE_SIDED = 0.9
"""The share of images with one answer."""
_SKILL = 0.2
"""The share of the way from chance to 100% below which an accuracy is near chance."""
_CLEAR_GAIN = 0.1
"""In accuracy. A smaller gain does not overrule what the user stated."""


@dataclass(frozen=True)
class Answers:
    logits: np.ndarray
    """[images, classes]."""

    @classmethod
    def of(cls, outputs: np.ndarray) -> Self:
        """From logits or probabilities. A single output is the second class's."""
        outputs = outputs.astype(np.float64)
        if not np.isfinite(outputs).all():
            raise Unsupported("its scores are not all finite")
        shares = outputs.min() >= 0 and outputs.max() <= 1
        if outputs.shape[1] == 1:
            outputs = np.hstack([1 - outputs, outputs] if shares else [-outputs / 2, outputs / 2])
        if shares and np.allclose(outputs.sum(axis=1), 1, atol=_SUM_TOLERANCE):
            # A zero is less than the least share that the output's type has shown it can hold.
            least = outputs[(outputs > 0) & (outputs < 1)].min(initial=1) % 1
            outputs = np.log(np.maximum(outputs, least / 2 or np.finfo(np.float32).tiny))
        return cls(outputs)

    @cached_property
    def labels(self) -> NDArray[np.intp]:
        return self.logits.argmax(axis=1)

    @cached_property
    def clear(self) -> NDArray[np.bool_]:
        """The images that are no near tie. Where all leads are small, half the median will do."""
        second, best = np.sort(self.logits, axis=1)[:, -2:].T
        return best - second > min(_CLEAR_LEAD, np.median(best - second) / 2)

    @property
    def spread(self) -> float:
        """How far a class's logit moves from image to image."""
        return float((self.logits - self.logits.mean(axis=1, keepdims=True)).std(axis=0).mean())

    @property
    def one_sided(self) -> bool:
        return bool(np.bincount(self.labels).max() >= _ONE_SIDED * len(self.labels))

    def disagreement(self, labels: np.ndarray) -> float:
        """The share of the clear cases to which `labels` give another answer."""
        return float((labels != self.labels)[self.clear].sum() / max(self.clear.sum(), 1))

    def losses(self, labels: np.ndarray) -> np.ndarray:
        return -log_softmax(self.logits, axis=1)[np.arange(len(labels)), labels]


def chance(answers: np.ndarray, labels: np.ndarray, classes: int) -> float:
    """The accuracy of the same answers, shuffled; or for images of one class, of a blind guess."""
    given, wanted = (np.bincount(x, minlength=classes) / len(x) for x in (answers, labels))
    return float(given @ wanted) if np.count_nonzero(wanted) > 1 else 1 / classes


def near_chance(answers: np.ndarray, labels: np.ndarray, classes: int) -> bool:
    blind = chance(answers, labels, classes)
    luck = 2 * math.sqrt(blind * (1 - blind) / len(labels))
    accuracy = float((answers == labels).mean())
    return accuracy <= blind + max(luck, min(_SKILL * (1 - blind), blind)) and accuracy < 1


def clearly_more_accurate(answers: np.ndarray, than: np.ndarray, labels: np.ndarray) -> bool:
    gained = (answers == labels).astype(float) - (than == labels)
    return bool(gained.mean() >= _CLEAR_GAIN) and clearly_positive(gained, errors=3)


def clearly_positive(differences: np.ndarray, errors: float) -> bool:
    """Whether their mean is more than that many standard errors above zero."""
    return bool(differences.mean() > errors * differences.std() / math.sqrt(len(differences)))
