"""scikit-learn and PyTorch pin the float reference, which bounds the golden model's error."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.signal import correlate
from scipy.special import softmax
from sklearn.neural_network import MLPClassifier
from torch.nn import functional as F

from lanner_model.models.curve import Curve
from lanner_model.models.layer import FloatLayer, max_pool
from lanner_model.reference import falcon as reference
from lanner_model.train.falcon.loss import Loss
from lanner_model.train.falcon.network import backward, forward
from lanner_model.train.falcon.nodes import without_floats
from lanner_model.train.falcon.quantise import Quantiser
from lanner_spec.neue.formats import Activation, Pooling
from lanner_tb.cores.neue import blocks
from lanner_tb.cores.neue.trees import (
    IDENTITY,
    RELU,
    SIGMOID,
    conv_model,
    dense_model,
    random_images,
    tree_model,
)

IMAGES = random_images(0, 60, (6, 5))
ROWS = IMAGES.reshape(60, -1) / 256
LABELS = np.arange(60) % 3

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("sigmoid", [True, False])
def test_a_dense_node_equals_scikit_learn(sigmoid):
    mlp = MLPClassifier((7,), "logistic" if sigmoid else "relu", max_iter=20, random_state=0)
    mlp.fit(ROWS, np.eye(3)[LABELS] if sigmoid else LABELS)
    values = IMAGES / 256
    activations = (SIGMOID, SIGMOID) if sigmoid else (RELU, IDENTITY)
    for weights, bias, kind in zip(mlp.coefs_, mlp.intercepts_, activations, strict=True):
        layer = FloatLayer(name="", inputs=("x",), weights=weights, bias=bias, activation=kind)
        values = reference.run_layer(layer, {"x": values})
    got = values[:, 0, 0] if sigmoid else softmax(values[:, 0, 0], axis=1)
    np.testing.assert_allclose(got, mlp.predict_proba(ROWS), atol=1e-12)


def test_the_trainers_gradients_equal_a_step_of_scikit_learn():
    mlp = MLPClassifier((7,), "logistic", solver="sgd", alpha=0, momentum=0, random_state=0)
    mlp.set_params(learning_rate_init=1, batch_size=60, max_iter=1, warm_start=True)
    mlp.fit(ROWS, np.eye(3)[LABELS])
    layers = [(w.copy(), b.copy()) for w, b in zip(mlp.coefs_, mlp.intercepts_, strict=True)]
    run, loss = forward(layers, ROWS, True, 0, None), Loss(True, LABELS, np.ones(60), np.zeros(3))
    gradients = backward(layers, run, loss.gradient(run.logits, np.arange(60)))
    mlp.fit(ROWS, np.eye(3)[LABELS])
    for n, (weights, bias) in enumerate(layers):
        np.testing.assert_allclose(weights - gradients[2 * n], mlp.coefs_[n], atol=1e-12)
        np.testing.assert_allclose(bias - gradients[2 * n + 1], mlp.intercepts_[n], atol=1e-12)


def test_a_convolution_equals_scipy():
    weights = np.random.default_rng(0).normal(size=(3, 2, 3, 1))
    geometry = {"stride": (1, 2), "padding": (2, 0, 1, 1), "pool": (2, 1)}
    layer = FloatLayer(
        name="",
        inputs=("x",),
        weights=weights,
        bias=np.ones(1),
        pooling=Pooling.AVERAGE,
        **geometry,
    )
    padded = np.pad(IMAGES[0] / 256, ((2, 1), (0, 1), (0, 0)))
    full = correlate(padded, weights[..., 0], "valid")[:, ::2] + 1
    got = reference.run_layer(layer, {"x": IMAGES / 256})[0]
    np.testing.assert_allclose(got, (full[0::2] + full[1::2]) / 2)


SIGNED = np.random.default_rng(0).normal(-1, 3, (2, 9, 8, 5))


def assert_equals_torch(layer, function):
    wanted = function(torch.from_numpy(SIGNED).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
    got = reference.run_layer(layer, {"x": SIGNED, "a": SIGNED[..., :2], "b": SIGNED[..., 2:]})
    np.testing.assert_allclose(got, wanted, atol=1e-9)


@pytest.mark.parametrize(("inputs", "shape"), [(("x",), (7, 3, 5)), (("a", "b"), (7, 3, 5, 5))])
def test_depthwise_and_joined_convolutions_equal_pytorch(inputs, shape):
    weights, bias = np.random.default_rng(1).normal(size=shape), np.arange(5.0)
    window = {"stride": (2, 1), "padding": (3, 0, 2, 1), "activation": RELU, "ceiling": 6}
    layer = FloatLayer(name="", inputs=inputs, weights=weights, bias=bias, **window)
    kernel = torch.from_numpy(weights.reshape(7, 3, -1, 5)).permute(3, 2, 0, 1)
    given = kernel, torch.from_numpy(bias), (2, 1), 0, 1, 5 // kernel.shape[1]
    assert_equals_torch(layer, lambda x: F.relu6(F.conv2d(F.pad(x, (0, 1, 3, 2)), *given)))


def test_max_pooling_equals_pytorch():
    layer = max_pool("", "x", 5, (3, 5), (2, 1), (1, 2, 1, 2))
    assert_equals_torch(layer, lambda x: F.max_pool2d(x, (3, 5), (2, 1), (1, 2)))


@pytest.mark.parametrize(
    ("curve", "function"),
    [
        (Curve("hard_swish"), F.hardswish),
        (Curve("silu"), F.silu),
        (Curve("leaky_relu", 0.01), F.leaky_relu),
        (Curve("gelu"), F.gelu),
    ],
)
def test_curves_equal_pytorch(curve, function):
    copy = {"weights": np.ones((1, 1, 5)), "bias": np.zeros(5), "activation": Activation.CURVE}
    assert_equals_torch(FloatLayer(name="", inputs=("x",), curve=curve, **copy), function)


@pytest.mark.parametrize("block", [b for b in blocks.BLOCKS if "four_bit" not in b.__name__])
def test_each_kind_of_8_bit_block_stays_within_eight_percent(block):
    for seed in range(4):
        images = random_images(seed, 20, (10, 9))
        model = blocks.block_model(seed, images, [block], depth=1)
        errors = reference.stage_errors(model, images)
        assert 0 < max(errors[layer.name] for layer in model.layers[:-1]) < 0.08


@pytest.mark.parametrize("hidden", [RELU, SIGMOID, IDENTITY])
def test_dense_layers_stay_within_three_percent(hidden):
    errors = reference.stage_errors(dense_model(1, IMAGES, (40, 10), hidden), IMAGES)
    assert len(errors) == 2 and 0 < max(errors.values()) < 0.03


@pytest.mark.parametrize("seed", range(10))
def test_convolutions_stay_within_eight_percent(seed):
    images = random_images(seed, 40, (12, 10))
    assert 0 < max(reference.stage_errors(conv_model(seed, images), images).values()) < 0.08


def test_a_wrong_weight_shows_in_the_errors():
    model = dense_model(1, IMAGES)
    first, last = model.layers
    node = replace(model.nodes[0], layers=(replace(first, weights=-first.weights), last))
    assert reference.stage_errors(replace(model, groups=((node,),)), IMAGES)[first.name] > 0.3


def test_without_float_weights_only_features_are_compared():
    images = random_images(0, 40, (12, 10))
    model = without_floats(tree_model(0, images))
    assert set(reference.stage_errors(model, images)) == set(model.features)


def test_dead_and_constant_outputs_quantise():
    weights = np.zeros((90, 3))
    weights[0, 2] = 1e-12
    hidden = FloatLayer(
        name="h", inputs=("pixels",), weights=weights, bias=np.array([0, 2, -5.0]), activation=RELU
    )
    last = FloatLayer(name="s", inputs=("h",), weights=np.eye(3), bias=np.zeros(3))
    quantiser = Quantiser(IMAGES)
    quantiser.node([hidden, last])
    np.testing.assert_allclose(quantiser.tensors["s"][0, 0, 0] / 512, [0, 2, 0], atol=0.01)
