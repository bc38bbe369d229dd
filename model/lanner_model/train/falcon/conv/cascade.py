"""Nodes in a row, each of which hands its doubtful images to the next, and their thresholds."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lanner_model.evaluate.recall import Labels, exact_shares, image_weights
from lanner_model.golden import falcon as golden
from lanner_model.models.falcon import FalconModel
from lanner_model.models.layer import FloatLayer, Layer
from lanner_model.models.node import Node, Route
from lanner_model.ops.walk import confidence
from lanner_model.train.falcon.delta import SLACK
from lanner_spec.neue.formats import MAX_MARGIN

_EARLIER_SHARE = 1 / 3
"""The part of a node's scores that comes from the node before it."""
_THRESHOLDS = 40
"""Of each node. They are tried in every combination."""


def blended(towers: Sequence[Sequence[FloatLayer]]) -> list[list[FloatLayer]]:
    """The towers with each dense layer averaging its scores with those before it.

    The earlier towers have run already, so the ensemble costs only their dense weights again.
    """
    joined = [list(towers[0])]
    for *hidden, own in towers[1:]:
        earlier, rest = joined[-1][-1], 1 - _EARLIER_SHARE
        head = replace(
            own,
            inputs=earlier.inputs + own.inputs,
            weights=np.vstack([earlier.weights * _EARLIER_SHARE, own.weights * rest]),
            bias=earlier.bias * _EARLIER_SHARE + own.bias * rest,
        )
        joined.append([*hidden, head])
    return joined


def cascade(
    size: tuple[int, int],
    classes: Sequence[str],
    nodes: Sequence[tuple[Layer, ...]],
    thresholds: Sequence[int],
) -> FalconModel:
    """A node answers if its best score leads by its threshold. The last has none.

    The root's is δ. A threshold of 0 hands nothing on, so the nodes after it are left out.
    """
    used = list(itertools.takewhile(bool, thresholds))
    groups = []
    for number, layers in enumerate(nodes[: len(used) + 1]):
        onward = Route(child=number + 1, sure=used[number]) if 0 < number < len(used) else Route()
        routes = tuple(replace(onward, label=label) for label in range(len(classes)))
        groups.append((Node(layers, routes),))
    return FalconModel(
        size=size,
        classes=tuple(classes),
        groups=tuple(groups),
        fallback=1 if used else None,
        delta=used[0] if used else 0,
    )


def cheapest(
    model: FalconModel, images: np.ndarray, labels: Labels, accuracy: float | None
) -> FalconModel:
    """The cascade of `model`'s nodes that reaches `accuracy`, or else its best, in fewest MACs."""
    nodes = [node.layers for node in model.nodes]
    whole = cascade(model.size, model.classes, nodes, [MAX_MARGIN] * (len(nodes) - 1))
    batches = [[walk.tensors[n.name] for n in whole.nodes] for walk in golden.run(whole, images)]
    scores = np.concatenate(batches, axis=1).reshape(len(nodes), len(images), -1)
    leads = np.array([confidence(each) for each in scores[:-1]])
    worth = (scores.argmax(axis=2) == labels) * image_weights(labels)
    spent = np.cumsum([sum(map(model.macs, layers)) for layers in nodes])

    tried = list(itertools.product(*map(_candidates, leads)))
    reached, macs = np.zeros((2, len(tried)))
    for number, thresholds in enumerate(tried):
        answering = np.logical_and.accumulate(leads < np.array(thresholds)[:, None]).sum(axis=0)
        reached[number] = worth[answering, np.arange(len(images))].sum()
        macs[number] = spent[answering].mean()
    reached = exact_shares(reached)
    wanted = reached.max() - SLACK if accuracy is None else min(accuracy, reached.max())
    return cascade(model.size, model.classes, nodes, tried[np.lexsort((macs, reached < wanted))[0]])


def _candidates(leads: np.ndarray) -> list[int]:
    """Thresholds that hand on none of the images, all of them, and even shares in between."""
    cuts = np.quantile(leads, np.linspace(0, 1, _THRESHOLDS + 1)[1:], method="lower")
    return [0, *map(int, np.unique(np.minimum(cuts + 1, MAX_MARGIN)))]
