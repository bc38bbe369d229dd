"""Thresholds that are folded into a tree do what their validation figures say."""

from dataclasses import replace

import numpy as np
import pytest

from lanner_model.golden import falcon as golden
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import load_model
from lanner_model.models.layer import FloatLayer
from lanner_model.models.node import Node, Route
from lanner_model.train.falcon import thresholds
from lanner_model.train.falcon.quantise import Quantiser
from lanner_model.train.falcon.split import deal_runs
from tests.support.tasks import CLASSES, stripes

RNG = np.random.default_rng(0)
SHOWN = np.arange(400) < 100
IMAGES = (RNG.normal(120, 30, (400, 4, 4, 3)) + 15 * SHOWN[:, None, None, None]).astype(np.uint8)


def summing(name, values):
    """A node whose second output sums the first `values` of an image: the more, the surer."""
    weights = np.zeros((48, 2))
    weights[:values, 1] = 40 / values
    layer = FloatLayer(name=name, inputs=("pixels",), weights=weights, bias=np.array([20.0, 0]))
    return (Node(Quantiser(IMAGES).node([layer]), (Route(0), Route(1))),)


@pytest.mark.parametrize(("root", "fallback", "nodes"), [(12, 48, 2), (48, 12, 1)])
def test_the_tree_decides_as_its_validation_did(root, fallback, nodes):
    groups = summing("root", root), summing("fallback", fallback)
    tree = FalconModel(size=(4, 4), classes=("dim", "lit"), groups=groups, fallback=1)
    bare = thresholds.as_filter(tree, 1, "lit")
    made = thresholds.with_threshold(bare, thresholds.node_scores(bare, IMAGES), SHOWN, 0.9)
    labels, scores = golden.predict(made.model, IMAGES)
    assert len(made.model.nodes) == nodes
    assert np.array_equal(labels, made.sent) and np.array_equal(labels, scores >= 0)
    assert 0.9 <= made.validation.coverage == labels[SHOWN].mean() <= 0.94


def test_a_filter_must_have_its_positive_output_first():
    tree = FalconModel(size=(4, 4), classes=("other", "lit"), groups=(summing("root", 48),))
    with pytest.raises(ValueError, match="a positive output, then negative ones"):
        replace(tree, positive="lit")


@pytest.mark.parametrize("coverage", [0.7, 0.99])
def test_none_of_these_in_a_tree_of_sigmoids_with_leaves(paper, coverage):
    tree, (images, _) = load_model(paper.path), stripes(CLASSES, 30, seed=7, noise=70)
    model, answers = thresholds.with_none_of_these(tree, images, coverage)
    assert len(tree.groups) > 2 and np.array_equal(answers, golden.predict(model, images)[0])
    assert 0.5 * (1 - coverage) - 0.01 <= np.mean(answers == len(CLASSES)) <= 1 - coverage


def test_neighbours_share_a_fold():
    folds = deal_runs(np.repeat([0, 1], [120, 3]), 3)
    assert np.count_nonzero(np.diff(folds[:120])) == 11 and folds[120:].tolist() == [0, 1, 2]
