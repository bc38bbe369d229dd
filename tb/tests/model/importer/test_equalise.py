"""Channels of very different ranges all keep their precision, and the scores do not change."""

import numpy as np
import pytest
import torch

from lanner.api.import_network import import_network
from lanner_model.importer.equalise import equalise
from lanner_model.importer.layers import float_logits
from tests.model.importer import networks
from tests.model.importer.networks import REDDER, assert_same, chain, export, layers_of
from tests.support.patterns import stripes


def gains(*factors):
    return [("Conv", [np.reshape(factors, (3, 1, 1, 1))], {"group": 3}), ("Relu", [], {})]


@pytest.mark.parametrize("wide", [(1, 1, 300.0), (300.0, 1, 1), (1e4, 1e-3, 1)])
def test_wide_channels_do_not_drown_the_others(tmp_path, redder, wide):
    last = ("MatMul", [[[0.0, 9], [9, 0], [1, 1]]], {})  # So that blue is not simply dropped.
    steps = [*gains(*wide), *gains(*np.reciprocal(wide)), *REDDER[:2], last]
    path = chain(tmp_path / "n", (3, 8, 8), steps)
    assert import_network(path, redder, tmp_path / "m", white=1).accuracy >= 0.98


@pytest.mark.parametrize("make", [networks.resnet8, networks.Awkward, networks.Shortcuts])
def test_the_scores_stay_as_they_are(tmp_path, make):
    torch.manual_seed(0)
    images, _ = stripes(0, 8)
    layers = layers_of(export(networks.shake_norms(make()), (3, 16, 16), tmp_path / "n.onnx"))
    equalised = equalise(layers, images)
    assert not np.allclose(equalised[-1].weights, layers[-1].weights)
    assert_same(equalised, images, float_logits(layers, images))
