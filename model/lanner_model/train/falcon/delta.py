"""Choosing δ for a tree whose doubtful images go to a fallback."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lanner_model.evaluate.recall import Labels, exact_shares, image_weights
from lanner_model.golden import falcon as golden
from lanner_model.models.falcon import FalconModel
from lanner_spec.neue.formats import MAX_MARGIN

SLACK = 0.005
"""Unless an accuracy is asked for, this much of the best is given up: it costs the most."""


@dataclass(frozen=True)
class Choice:
    delta: int
    accuracy: float
    """With every class weighing the same."""
    fallback_share: float


def choose_delta(
    model: FalconModel, images: np.ndarray, labels: np.ndarray, accuracy: float | None
) -> Choice:
    """The least δ at which the integer model reaches `accuracy`, or else its best accuracy."""
    walks = [(walk.leads, walk.labels) for walk in golden.run(replace(model, delta=0), images)]
    leads, alone = map(np.concatenate, zip(*walks, strict=True))
    helped, _ = golden.predict(replace(model, delta=MAX_MARGIN), images)
    deltas = np.unique(np.minimum([0, *leads + 1], MAX_MARGIN))
    reached = accuracy_at(deltas, leads, alone, helped, labels)
    wanted = reached.max() - SLACK if accuracy is None else min(accuracy, reached.max())
    pick = np.argmax(reached >= wanted)
    return Choice(int(deltas[pick]), float(reached[pick]), float(np.mean(leads < deltas[pick])))


def accuracy_at(
    deltas: np.ndarray, leads: np.ndarray, alone: Labels, helped: Labels, truth: Labels
) -> NDArray[np.float64]:
    """The balanced accuracy at each δ, from each image's answer without the fallback and with."""
    weights, order = image_weights(truth), np.argsort(leads)
    gains = weights * (helped == truth) - weights * (alone == truth)
    gained = np.cumsum([0, *gains[order]])[np.searchsorted(leads[order], deltas)]
    return exact_shares(weights @ (alone == truth) + gained)
