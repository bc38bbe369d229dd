"""The blocks of mobile networks become few layers, which compute what ONNX Runtime does."""

from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

from lanner_model.golden import falcon as golden
from lanner_model.importer.convert import quantise
from lanner_model.importer.values import Unsupported
from lanner_spec.neue.formats import SCORE_ONE
from tests.model.importer import mobile
from tests.model.importer.networks import assert_same, export, layers_of, planar, run_onnx
from tests.support.patterns import stripes

IMAGES, _ = stripes(0, 24)


def exported(make, folder, **options):
    """With normalisations that suit the images, as training leaves them."""
    torch.manual_seed(0)
    network = make()
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1
            nn.init.uniform_(module.weight, 0.5, 2)
    network(torch.from_numpy(planar(IMAGES)))
    return export(network, (3, 16, 16), folder / "n.onnx", **options)


@pytest.mark.parametrize(
    "make",
    [
        mobile.mobilenet,
        pytest.param(partial(mobile.mobilenet, nn.Hardswish), id="hard swish"),
        mobile.squeezenet,
        mobile.inception,
        mobile.densenet,
        mobile.shufflenet,
    ],
)
def test_the_float_and_integer_forms_follow_the_source(tmp_path, make):
    path = exported(make, tmp_path)
    layers, wanted = layers_of(path), run_onnx(path, planar(IMAGES))
    assert_same(layers, IMAGES, wanted)
    model = quantise(layers, (16, 16), "abcd", IMAGES)
    (walk,) = golden.run(model, IMAGES)
    errors = walk.tensors[layers[-1].name].reshape(wanted.shape) / SCORE_ONE - wanted
    assert np.sqrt(np.square(errors).mean()) < 0.2 * wanted.std(axis=0).mean()


@pytest.mark.parametrize(
    ("activation", "opset", "function"),
    [
        (nn.Hardswish, 13, "hard_swish"),
        (mobile.keras_hard_swish, 17, "hard_swish"),
        (nn.SiLU, 17, "silu"),
        (nn.LeakyReLU, 17, "leaky_relu"),
        (nn.GELU, 20, "gelu"),
    ],
)
def test_a_curve_joins_its_layer_however_it_is_spelt(tmp_path, activation, opset, function):
    path = exported(partial(mobile.mobilenet, activation), tmp_path, opset_version=opset)
    layers = layers_of(path)
    assert_same(layers, IMAGES, run_onnx(path, planar(IMAGES)))
    assert [layer.curve.function for layer in layers if layer.curve] == [function] * 7
    assert len(layers) == 10


def test_depthwise_layers_and_joins_add_no_weights(tmp_path):
    for make in (mobile.mobilenet, mobile.squeezenet):
        own = sum(weights.numel() for weights in make().parameters() if weights.ndim > 1)
        scores = 4 * 4 * (make is mobile.squeezenet)  # It ends without a dense layer.
        layers = layers_of(exported(make, tmp_path))
        assert sum(layer.weights.size for layer in layers) == own + scores


def test_squeeze_and_excite_is_named(tmp_path):
    with pytest.raises(Unsupported, match=r"Mul in layer .* squeeze-and-excite"):
        layers_of(exported(mobile.squeeze_excite, tmp_path))
