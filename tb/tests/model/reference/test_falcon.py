"""scikit-learn pins the float reference, and the reference bounds the golden model's error."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import correlate
from scipy.special import softmax
from sklearn.neural_network import MLPClassifier

from lanner_model.models.layer import FloatLayer
from lanner_model.reference import falcon as reference
from lanner_model.train.falcon.loss import Loss
from lanner_model.train.falcon.network import backward, forward
from lanner_model.train.falcon.nodes import without_floats
from lanner_model.train.falcon.quantise import Quantiser
from lanner_spec.neue.formats import Pooling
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
