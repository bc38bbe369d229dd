"""Path selection (Algorithm 2), over whichever arithmetic computes the features and layers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_model.models.layer import Layer
from lanner_model.models.node import Route
from lanner_spec.errors import InputError
from lanner_spec.neue.formats import SCORE, Divergence

Extract = Callable[[np.ndarray, Sequence[str]], Mapping[str, np.ndarray]]
RunLayer = Callable[[Layer, Mapping[str, np.ndarray], bool], np.ndarray]


@dataclass
class Walk:
    """What a batch of images did. Every array has one row per image."""

    labels: NDArray[np.int64]
    """An index into the model's classes, or -1 for NOT FOUND."""
    scores: NDArray[np.float64]
    """The last group's highest score, or a filter's `lead_of_first`, in score units."""
    visited: NDArray[np.bool_]
    """[images, groups]. An image's groups run in the order of their numbers."""
    leads: NDArray[np.float64]
    """What the divergence test compared with delta."""
    tensors: dict[str, np.ndarray] = field(default_factory=dict)
    """[images, height, width, channels] for each tensor that some image needed."""
    computed: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    """The rows of each tensor that were needed. The others are zero."""

    def store(self, name: str, rows: NDArray[np.intp], values: np.ndarray) -> None:
        if len(rows) == len(self.labels):
            self.tensors[name], self.computed[name] = values, np.ones(len(rows), bool)
            return
        if name not in self.tensors:
            self.tensors[name] = np.zeros((len(self.labels), *values.shape[1:]), values.dtype)
            self.computed[name] = np.zeros(len(self.labels), bool)
        self.tensors[name][rows] = values
        self.computed[name][rows] = True


def walk(model: FalconModel, images: np.ndarray, extract: Extract, run_layer: RunLayer) -> Walk:
    """Run each image's own path, and nothing else. `run_layer` gives scores in score units."""
    count = len(images)
    if images.dtype != np.uint8 or images.shape[1:] != model.tensors[PIXELS].shape:
        raise ValueError(f"images must be uint8 of shape N x {model.tensors[PIXELS].shape}")
    visited = np.zeros((count, len(model.groups)), bool)
    done = Walk(np.full(count, -1), np.zeros(count), visited, np.zeros(count))
    done.tensors[PIXELS], done.computed[PIXELS] = images, np.ones(count, bool)
    following = np.zeros(count, np.int64)
    for number, group in enumerate(model.groups):
        rows = np.flatnonzero(following == number)
        if not len(rows):
            continue
        done.visited[rows, number] = True
        reads = dict.fromkeys(name for node in group for l in node.layers for name in l.reads)
        _extract_missing(done, [name for name in reads if name in model.features], rows, extract)
        every = len(rows) == count
        local = {n: t if every else t[rows] for n, t in done.tensors.items() if n in reads}
        for node in group:
            for layer in node.layers:
                local[layer.name] = run_layer(layer, local, layer is node.layers[-1])
                done.store(layer.name, rows, local[layer.name])
        scores = np.hstack([local[node.name].reshape(len(rows), -1) for node in group])
        labels, children = follow(model.routes(number), scores)
        if number == 0:
            done.leads = confidence(scores, model.divergence)
            diverged = done.leads < model.delta
            labels[diverged] = -1
            children[diverged] = -1 if model.fallback is None else model.fallback
        done.labels[rows], following[rows] = labels, children
        done.scores[rows] = scores.max(1) if model.positive is None else lead_of_first(scores)
    return done


def divergence_test(name: str) -> Divergence:
    if name.upper() not in Divergence.__members__:
        raise InputError(f"there is no divergence test {name!r}; choose margin or spread")
    return Divergence[name.upper()]


def confidence(scores: np.ndarray, test: Divergence = Divergence.MARGIN) -> NDArray[np.float64]:
    """How far each row's highest score leads its second highest, or its lowest."""
    ranked = np.sort(scores, axis=1).astype(np.float64)
    if test is Divergence.SPREAD:
        return ranked[:, -1] - ranked[:, 0]
    return ranked[:, -1] - (ranked[:, -2] if ranked.shape[1] > 1 else SCORE.min)


def lead_of_first(scores: np.ndarray) -> NDArray[np.float64]:
    """How far each row's first score lies above the highest of its others."""
    return scores[:, 0].astype(np.float64) - scores[:, 1:].max(axis=1)


def follow(routes: Sequence[Route], scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's class and next group. One of the two is -1."""
    table = [[-1 if v is None else v for v in (r.label, r.child, r.sure)] for r in routes]
    label, child, sure = np.array(table)[scores.argmax(axis=1)].T
    stops = (child < 0) | ((label >= 0) & (confidence(scores) >= sure))
    return np.where(stops, label, -1), np.where(stops, -1, child)


def _extract_missing(done: Walk, names: list[str], rows: np.ndarray, extract: Extract) -> None:
    names = [n for n in names if n not in done.computed or not done.computed[n][rows].all()]
    if names:
        features = extract(done.tensors[PIXELS][rows], names)
        for name in names:
            done.store(name, rows, features[name])
