"""Dead channels go, and no score changes on any image."""

import numpy as np
import pytest
import torch

from tests.model.importer import networks
from tests.model.importer.networks import REDDER, assert_same, chain, layers_of, planar, run_onnx

IMAGES = networks.tints(1, 20)[0]


def widths(path):
    layers = layers_of(path)
    assert_same(layers, IMAGES, run_onnx(path, planar(IMAGES)))
    return [layer.outputs for layer in layers]


@pytest.mark.parametrize(("padding", "left"), [(0, 3), (1, 4)])
def test_each_kind_of_dead_channel(tmp_path, padding, left):
    """A constant other than zero has to stay ahead of padding, where the edges see less of it."""
    channels = {
        "red": ([1, 0, 0], 0),
        "green": ([0, 1, 0], 0),
        "awake only on white, which no image here is": ([1, 1, 1], -2.9),
        "constant": ([0, 0, 0], 0.7),
        "zero": ([0, 0, 0], -1),
        "never positive": ([-1, 1, -1], -1.1),
        "unread": ([0, 0, 1], 0),
    }
    first, bias = (np.array(part, float) for part in zip(*channels.values(), strict=True))
    normal = np.random.default_rng(0).normal
    last = normal(size=(7, 2)) * (np.arange(7) < 6)[:, None]
    steps = [
        ("Conv", [first[..., None, None], bias], {}),
        ("Relu", [], {}),
        ("Conv", [normal(size=(7, 1, 3, 3)), normal(size=7)], {"group": 7, "pads": [padding] * 4}),
        *REDDER[:2],
        ("MatMul", [last], {}),
    ]
    assert widths(chain(tmp_path / "n", (3, 8, 8), steps)) == [left, left, 2]


def test_a_channel_that_a_residual_carries_stays_until_nothing_reads_it(tmp_path):
    torch.manual_seed(0)
    block, last = networks.Block(4, 4, 1), torch.nn.Linear(4, 2)
    with torch.no_grad():
        block.main[0].weight[:, :2] = 0
        last.weight[:, 0] = last.weight[:, 2] = 0
    pooling = torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten()
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 1), block, *pooling, last)
    assert widths(networks.export(network, (3, 8, 8), tmp_path / "n.onnx")) == [3, 4, 3, 2]


def test_a_network_that_is_all_dead_still_has_layers(tmp_path):
    steps = [("Conv", [np.zeros((3, 3, 1, 1))], {}), ("Relu", [], {}), *REDDER]
    assert [layer.outputs for layer in layers_of(chain(tmp_path / "n", (3, 8, 8), steps))] == [1, 2]
