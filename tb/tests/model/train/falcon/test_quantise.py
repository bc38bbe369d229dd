"""What the quantiser promises of curves, ceilings and weights that were trained on a grid."""

import numpy as np
import pytest

from lanner_model.models.curve import Curve
from lanner_model.models.layer import INPUT_SCALE, FloatLayer, max_pool
from lanner_model.reference.falcon import run_layer
from lanner_model.train.falcon.quantise import Quantiser
from lanner_spec.neue.formats import Activation, Precision
from lanner_tb.cores.neue.blocks import CURVES
from lanner_tb.cores.neue.trees import random_images

IMAGES = random_images(0, 20, (10, 10), zeros=0)


def ramp(reach, **wiring):
    """A layer whose totals run from -reach to reach."""
    weights, bias = np.full((1, 1, 3), 2.0 * reach), np.full(3, -1.0 * reach)
    return FloatLayer(name="y", inputs=("pixels",), weights=weights, bias=bias, **wiring)


@pytest.mark.parametrize("reach", [0.5, 4, 40])
@pytest.mark.parametrize("curve", [*CURVES, Curve("gelu"), Curve("leaky_relu", 0.01)])
def test_a_curve_is_within_two_steps_of_its_function(curve, reach):
    real, quantiser = ramp(reach, activation=Activation.CURVE, curve=curve), Quantiser(IMAGES)
    layer = quantiser.layer(real)
    wanted = run_layer(real, {"pixels": IMAGES * INPUT_SCALE}) / layer.scale
    assert np.abs(quantiser.tensors["y"] - wanted).max() < 2
    assert np.abs(wanted).max() > 110, "the range is wasted"


def test_a_ceiling_is_where_the_output_saturates():
    layer = Quantiser(IMAGES).layer(ramp(20, activation=Activation.RELU, ceiling=6))
    assert layer.scale * 255 == pytest.approx(6)


def test_the_bias_brings_each_output_to_its_stated_mean():
    quantiser, means = Quantiser(IMAGES), np.array([0.02, -0.02, 0])
    layer = quantiser.layer(ramp(1), means=means)
    got = quantiser.tensors["y"].mean(axis=(0, 1, 2)) * layer.scale
    np.testing.assert_allclose(got, means, atol=layer.scale / 2)


def test_weights_on_a_grid_keep_their_integers():
    rng = np.random.default_rng(0)
    whole, step = rng.integers(-5, 6, (3, 3, 3, 8)), rng.uniform(0.05, 0.2, 8)
    real = FloatLayer(
        name="y",
        inputs=("pixels",),
        weights=whole * step,
        bias=np.zeros(8),
        weight_step=step,
        activation=Activation.RELU,
        ceiling=3,
        weight_precision=Precision.INT4,
        output_precision=Precision.INT4,
    )
    quantiser = Quantiser(IMAGES)
    layer = quantiser.layer(real)
    np.testing.assert_array_equal(layer.weights, whole)
    assert layer.scale == pytest.approx(3 / 15) and quantiser.tensors["y"].max() == 15
    errors = (
        quantiser.tensors["y"] - run_layer(real, {"pixels": IMAGES * INPUT_SCALE}) / layer.scale
    )
    assert np.sqrt(np.square(errors).mean()) < 0.3, "rounding alone gives 0.29"
    pooled = quantiser.layer(max_pool("z", "y", 8, (3, 3), (2, 2)))
    assert (pooled.scale, pooled.output_precision) == (layer.scale, Precision.INT4)
