"""Stages in a row, each of which hands its doubtful images to the next, and their thresholds."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lanner_model.cost.neue import estimate, smallest_build
from lanner_model.evaluate.recall import Labels, exact_shares, image_weights
from lanner_model.golden import falcon as golden
from lanner_model.models.falcon import FalconModel
from lanner_model.models.layer import FloatLayer, Layer
from lanner_model.models.node import Node, Route
from lanner_model.ops.walk import Walk, confidence
from lanner_model.train.falcon.delta import SLACK
from lanner_spec.neue.formats import MAX_MARGIN

Layers = tuple[Layer, ...]

_EARLIER_SHARE = 1 / 3
"""The part of a node's scores that comes from a node before it."""
_THRESHOLDS = 60
"""Of each stage. They are tried in every combination."""
_PRICED_IMAGES = 128


def blended(layers: Sequence[FloatLayer], earlier: FloatLayer) -> list[FloatLayer]:
    """A node whose dense layer averages its scores with those of the `earlier` dense layer.

    The earlier node has run already, so the ensemble costs only its dense weights again.
    """
    *hidden, own = layers
    rest = 1 - _EARLIER_SHARE
    head = replace(
        own,
        inputs=earlier.inputs + own.inputs,
        weights=np.vstack([earlier.weights * _EARLIER_SHARE, own.weights * rest]),
        bias=earlier.bias * _EARLIER_SHARE + own.bias * rest,
    )
    return [*hidden, head]


class Thresholds(NamedTuple):
    """The lead with which a stage answers. With 0 it always does, and later ones are left out."""

    root: int = MAX_MARGIN
    middle: int = MAX_MARGIN


@dataclass(frozen=True, eq=False)
class Cascade:
    """A root, one middle node or several leaves, and a deep node. Each scores every class."""

    size: tuple[int, int]
    classes: tuple[str, ...]
    root: Layers
    middles: tuple[Layers, ...]
    deep: Layers
    middle_of: tuple[int, ...]
    """For each class, the middle node that takes the images that the root thinks are of it."""

    def linked(self, thresholds: Thresholds) -> FalconModel:
        """A lone middle node is the root's fallback. Leaves are its children, and the deep node,
        which they share, is the fallback."""
        middles = self.middles if thresholds.root else ()
        deep = 1 + len(middles) if middles and thresholds.middle else None
        onward = Route() if deep is None else Route(child=deep, sure=thresholds.middle)
        nodes = [self._node(layers, [onward] * len(self.classes)) for layers in middles]
        if deep is not None:
            nodes.append(self._node(self.deep, [Route()] * len(self.classes)))
        if len(middles) > 1:
            routes = [Route(child=1 + leaf, sure=thresholds.root) for leaf in self.middle_of]
            fallback, delta = deep, 0
        else:
            routes = [Route()] * len(self.classes)
            fallback, delta = 1 if middles else None, thresholds.root
        groups = tuple((node,) for node in (self._node(self.root, routes), *nodes))
        return FalconModel(
            size=self.size, classes=self.classes, groups=groups, fallback=fallback, delta=delta
        )

    @staticmethod
    def _node(layers: Layers, routes: Sequence[Route]) -> Node:
        return Node(layers, tuple(replace(route, label=n) for n, route in enumerate(routes)))


class Point(NamedTuple):
    """A cascade with some thresholds, and how it does on validation images."""

    cascade: Cascade
    thresholds: Thresholds
    accuracy: float
    energy_uj: float


def cheapest(
    cascades: Sequence[Cascade], images: np.ndarray, labels: Labels, accuracy: float | None
) -> FalconModel:
    """The tree that reaches `accuracy`, or else the best there is, on the least energy."""
    points = [point for cascade in cascades for point in operating_points(cascade, images, labels)]
    best = max(point.accuracy for point in points)
    wanted = best - SLACK if accuracy is None else min(accuracy, best)
    chosen = min((p for p in points if p.accuracy >= wanted), key=lambda p: p.energy_uj)
    return chosen.cascade.linked(chosen.thresholds)


def operating_points(cascade: Cascade, images: np.ndarray, labels: Labels) -> list[Point]:
    """One for each pair of thresholds that is worth trying."""
    whole = cascade.linked(Thresholds())
    stages = (cascade.root,), cascade.middles, (cascade.deep,)
    scores = _stage_scores(whole, stages, images)
    leads = np.array([confidence(each) for each in scores[:-1]])
    worth = (scores.argmax(axis=2) == labels) * image_weights(labels)
    sample = images[:: max(len(images) // _PRICED_IMAGES, 1)]
    by_layer = estimate(whole, smallest_build(whole), golden.run(whole, sample)).stages
    names = ([layer.name for layer in itertools.chain(*stage)] for stage in stages)
    spent = np.cumsum([sum(by_layer.get(name, 0) for name in stage) for stage in names])

    def point(thresholds: Thresholds) -> Point:
        answering = np.logical_and.accumulate(leads < np.array(thresholds)[:, None]).sum(axis=0)
        reached = exact_shares(worth[answering, np.arange(len(images))].sum())
        return Point(cascade, thresholds, float(reached), float(spent[answering].mean()))

    return [point(Thresholds(*pair)) for pair in itertools.product(*map(_candidates, leads))]


def _stage_scores(
    whole: FalconModel, stages: Sequence[Sequence[Layers]], images: np.ndarray
) -> np.ndarray:
    """[stages, images, classes]. A leaf's scores are zero for the images that went to another."""

    def scores(walk: Walk, stage: Sequence[Layers]) -> np.ndarray:
        heads = (layers[-1].name for layers in stage)
        return np.sum([walk.tensors[name] for name in heads if name in walk.tensors], axis=0)

    batches = [[scores(walk, stage) for stage in stages] for walk in golden.run(whole, images)]
    return np.concatenate(batches, axis=1).reshape(len(stages), len(images), -1)


def _candidates(leads: np.ndarray) -> list[int]:
    """Thresholds that hand on none of the images, all of them, and even shares in between."""
    cuts = np.quantile(leads, np.linspace(0, 1, _THRESHOLDS + 1)[1:], method="lower")
    return [0, *map(int, np.unique(np.minimum(cuts + 1, MAX_MARGIN)))]
