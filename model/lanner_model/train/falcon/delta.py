"""Choosing δ for a tree whose doubtful images go to a fallback."""

from dataclasses import dataclass, replace

import numpy as np

from lanner_model.golden import falcon as golden
from lanner_model.models.falcon import FalconModel
from lanner_spec.neue.formats import MAX_MARGIN

SLACK = 0.005
"""Unless an accuracy is asked for, this much of the best is given up: it costs the most."""


@dataclass(frozen=True)
class Choice:
    delta: int
    accuracy: float
    fallback_share: float


def choose_delta(
    model: FalconModel, images: np.ndarray, labels: np.ndarray, accuracy: float | None
) -> Choice:
    """The least δ at which the integer model reaches `accuracy`, or else its best accuracy."""
    margins, alone = [], []
    for batch in golden.run(replace(model, delta=0), images):
        margins.append(batch.leads)
        alone.append(batch.labels)
    helped, _ = golden.predict(replace(model, delta=MAX_MARGIN), images)
    margin, right = np.concatenate(margins), np.concatenate(alone) == labels
    order = np.argsort(margin)
    gained = np.cumsum([0, *((helped == labels).astype(int) - right)[order]])
    deltas = np.unique(np.minimum([0, *margin + 1], MAX_MARGIN))
    sent = np.searchsorted(margin[order], deltas)
    reached = (right.sum() + gained[sent]) / len(labels)
    wanted = reached.max() - SLACK if accuracy is None else min(accuracy, reached.max())
    pick = np.argmax(reached >= wanted)
    return Choice(int(deltas[pick]), float(reached[pick]), float(sent[pick] / len(labels)))
