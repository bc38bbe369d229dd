"""Thresholds folded into a tree's last layers, so that the core's own label is the decision."""

import math
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanner_model.evaluate.detection import Validation, operating_point
from lanner_model.golden import falcon as golden
from lanner_model.golden.falcon.layer import activate
from lanner_model.models.falcon import NONE_OF_THESE, FalconModel
from lanner_model.models.layer import Layer
from lanner_model.models.node import Node, Route
from lanner_model.models.sapphire import NEGATIVE
from lanner_model.ops.walk import lead_of_first
from lanner_model.train.threshold import Scores, band_for, threshold_for
from lanner_spec.errors import InputError
from lanner_spec.neue.formats import (
    BIAS,
    MAX_CLASSES,
    MAX_MARGIN,
    SCORE,
    SCORE_ONE,
    Activation,
    Divergence,
)

COVERAGE = 0.9


class Filter(NamedTuple):
    model: FalconModel
    validation: Validation
    sent: NDArray[np.bool_]
    """The decision on each validation frame."""


def wanted_coverage(positive: str | None, none_of_these: bool, coverage: float | None) -> float:
    """The coverage that these options ask for, if they go together."""
    if positive is not None and none_of_these:
        raise InputError(f"a filter answers {NEGATIVE!r} already; leave out --none-of-these")
    if positive is not None and positive.casefold() == NEGATIVE:
        raise InputError(
            f"--positive {positive}: that is the name of the frames that are not passed"
        )
    if coverage is None:
        return COVERAGE
    if positive is None and not none_of_these:
        raise InputError("--coverage goes with --positive or --none-of-these")
    if not 0 < coverage <= 1:
        raise InputError(f"coverage must be a share above 0 and at most 1, not {coverage:g}")
    return coverage


def check_no_threshold(tree: FalconModel, name: object) -> None:
    """Refuse a tree with a threshold, which holds only for the tree as it is."""
    if tree.positive is not None or NONE_OF_THESE in tree.classes:
        option = "--none-of-these" if tree.positive is None else "--positive"
        raise InputError(f"{name}: needs a tree that was made without {option}")


def as_filter(tree: FalconModel, label: int, positive: str) -> FalconModel:
    """`tree` as a filter for its class `label`, with no threshold yet.

    It must be one node, or a root and a fallback, each with an output for every class. The scores
    become logits, since a sigmoid would squeeze the surest of them into ties.
    """

    def label_first(node: Node) -> Node:
        order = np.argsort([route.label != label for route in node.routes], kind="stable")
        head = _per_output(node.layers[-1], lambda _, array: array[..., order])
        layers = *node.layers[:-1], replace(head, activation=Activation.IDENTITY)
        return Node(layers, (Route(1), *[Route(0)] * (len(order) - 1)))

    return replace(
        tree,
        classes=(NEGATIVE, positive),
        positive=positive,
        groups=tuple((label_first(node),) for (node,) in tree.groups),
        divergence=Divergence.MARGIN,
    )


def node_scores(model: FalconModel, images: NDArray[np.uint8]) -> Scores:
    """[nodes, images]: the score that each node of a filter gives each image."""
    every_node = model if model.fallback is None else replace(model, delta=MAX_MARGIN)
    batches = [
        [lead_of_first(walk.tensors[node.name][:, 0, 0]) for node in model.nodes]
        for walk in golden.run(every_node, images)
    ]
    return np.concatenate(batches, axis=1).astype(np.int64)


def with_threshold(
    model: FalconModel, scores: Scores, shown: NDArray[np.bool_], coverage: float
) -> Filter:
    """The filter `model`, set to pass the share `coverage` of new positive frames.

    `scores` are the `node_scores` of validation frames. Each node gets its own threshold, and the
    fallback decides where the root's score is near that. A fallback that sends no fewer frames than
    the root is left out.
    """
    thresholds = [threshold_for(each, shown, coverage) for each in scores]
    root, last = scores[0] - thresholds[0], scores[-1] - thresholds[-1]
    groups = tuple((_lowered(*pair),) for pair in zip(model.nodes, thresholds, strict=True))
    alone, helped = (operating_point(each, shown, 0).frames_transmitted for each in (root, last))
    if helped < alone:
        model = replace(model, groups=groups, delta=min(band_for(root, last), MAX_MARGIN))
    else:
        model = replace(model, groups=groups[:1], fallback=None, delta=0)
    final = np.where(np.abs(root) < model.delta, last, root)
    validation = Validation.of(final, shown)
    notes = {key: value for key, value in model.notes.items() if not key.startswith("validation")}
    figures = asdict(validation) | {"coverage_interval": list(validation.coverage_interval)}
    notes |= {"coverage": coverage, "validation": figures}
    return Filter(replace(model, notes=notes), validation, final >= 0)


def with_none_of_these(
    tree: FalconModel, images: NDArray[np.uint8], coverage: float
) -> tuple[FalconModel, NDArray[np.int64]]:
    """`tree` with the class `NONE_OF_THESE`, and its answers to `images`.

    Every group gets one more output, a constant, which wins when no class scores as much. It is set
    so that the share `coverage` of new images like `images` still get one of the tree's classes.
    """
    if NONE_OF_THESE in tree.classes or len(tree.classes) == MAX_CLASSES:
        raise InputError(f"the tree has no room for another class named {NONE_OF_THESE!r}")
    best = np.sort(golden.predict(tree, images)[1] * SCORE_ONE)
    # The k-th lowest of n scores lies above a new score with probability k / (n + 1).
    allowed = math.floor(round((len(images) + 1) * (1 - coverage), 6)) - 1
    rank = allowed
    while True:
        # The new output narrows some margins, and so changes some paths. If that turns more images
        # away, try a lower one: below the lowest score, in steps of a whole unit.
        level = int(best[rank] if rank >= 0 else best[0] + rank * SCORE_ONE)
        model = _with_constant(tree, level)
        answers = golden.predict(model, images)[0]
        if (excess := int((answers == len(tree.classes)).sum()) - allowed) <= 0:
            return replace(model, notes={**tree.notes, "coverage": coverage}), answers
        rank -= excess


def raised(node: Node, amounts: Scores) -> Node:
    """`node` with `amounts`, in score units, added to its scores. Rounding never adds less."""
    head = node.layers[-1]
    steps = -((-amounts << head.shift.astype(np.int64)) // head.multiplier)
    if np.abs(head.bias + steps).max() > BIAS.max:
        raise InputError(f"layer {head.name!r}: its weights are too small for such a threshold")
    changes = {"bias": steps, "float_bias": amounts / SCORE_ONE}
    head = _per_output(head, lambda part, array: array + changes.get(part, 0))
    return Node((*node.layers[:-1], head), node.routes)


def _lowered(node: Node, threshold: int) -> Node:
    """`node` with `threshold` taken off its first score."""
    return raised(node, np.where(np.arange(len(node.routes)) == 0, -threshold, 0))


def _with_constant(tree: FalconModel, level: int) -> FalconModel:
    """The constant comes last in its group, so that a class wins a tie with it."""

    def widened(node: Node) -> Node:
        head, totals = node.layers[-1], np.arange(SCORE.min, SCORE.max)
        bias = SCORE.min + int(np.searchsorted(activate(totals, head.activation, True), level))
        added = {"bias": bias, "multiplier": 1, "float_bias": bias / SCORE_ONE}
        head = _per_output(
            head, lambda part, array: np.insert(array, head.outputs, added.get(part, 0), axis=-1)
        )
        return Node((*node.layers[:-1], head), (*node.routes, Route(len(tree.classes))))

    groups = tuple((*group[:-1], widened(group[-1])) for group in tree.groups)
    return replace(tree, classes=(*tree.classes, NONE_OF_THESE), groups=groups)


def _per_output(head: Layer, change: Callable[[str, np.ndarray], np.ndarray]) -> Layer:
    """`head` with `change` made to each array that it has, by name, with an entry per output."""
    floats = {"float_weights": head.float_weights, "float_bias": head.float_bias}

    def changed(part: str, array: np.ndarray) -> np.ndarray:
        return change(part, array).astype(array.dtype)

    weights, bias = (None if each is None else changed(part, each) for part, each in floats.items())
    return replace(
        head,
        weights=changed("weights", head.weights),
        bias=changed("bias", head.bias),
        multiplier=changed("multiplier", head.multiplier),
        shift=changed("shift", head.shift),
        float_weights=weights,
        float_bias=bias,
    )
