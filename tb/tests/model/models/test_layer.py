"""Each kind of layer survives its file, and a layer that breaks a rule names it."""

from dataclasses import replace

import numpy as np
import pytest

from lanner_model.golden import falcon as golden
from lanner_model.models.file import load_model, save_model
from lanner_spec.neue.formats import Activation, Precision
from lanner_tb.cores.neue.blocks import CURVES
from lanner_tb.cores.neue.trees import IDENTITY, Maker, random_images

IMAGES = random_images(0, 8, (9, 8))


def every_kind():
    make = Maker(0, IMAGES)
    small = make.conv("pixels", 1, 4, output_precision=Precision.INT4)
    curved = make.depthwise(small, 7, padding=(3, 3, 3, 3), curve=CURVES[2])
    joined = make.conv((small, curved), 1, 5, weight_precision=Precision.INT4)
    make.dense(make.max_pool(joined, 3, (2, 2), (1, 1, 1, 1)), 3, IDENTITY)
    return make.model([make.node()])


MODEL = every_kind()
SMALL, CURVED, JOINED, POOLED, SCORES = MODEL.layers


def test_every_kind_is_saved_whole(tmp_path):
    save_model(MODEL, tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert loaded.describe() == MODEL.describe() and loaded.layers[1].curve == CURVES[2]
    for got, wanted in zip(*(golden.expected(m, IMAGES) for m in (loaded, MODEL)), strict=True):
        np.testing.assert_array_equal(got.packet, wanted.packet)


def test_a_depthwise_layer_counts_one_kernel_per_output():
    assert [MODEL.macs(layer) for layer in (CURVED, POOLED)] == [9 * 8 * 4 * 49, 0]


@pytest.mark.parametrize(
    ("layer", "changes", "cause"),
    [
        (SMALL, {"activation": IDENTITY}, "only a ReLU gives 4 bits"),
        (SMALL, {"activation": Activation.CURVE, "output_precision": Precision.INT8}, "lacks"),
        (SMALL, {"threshold": 16}, "from 0 to 15"),
        (CURVED, {"threshold": 1}, "from 0 to 0"),
        (CURVED, {"knots": CURVED.knots[1:]}, "33 int16 knots"),
        (CURVED, {"knots": CURVED.knots * 2}, "knots out of range"),
        (CURVED, {"inputs": (SMALL.name, SMALL.name)}, "reads 2 tensors"),
        (CURVED, {"inputs": ("pixels",)}, "another number of channels"),
        (JOINED, {"weights": np.full_like(JOINED.weights, -8)}, "from -7 to 7"),
        (JOINED, {"inputs": (SMALL.name, POOLED.name)}, "differ in size"),
        (POOLED, {"bias": POOLED.bias + 1}, "hands on"),
        (POOLED, {"activation": IDENTITY}, "hands on"),
    ],
)
def test_a_broken_rule_is_named(layer, changes, cause):
    with pytest.raises(ValueError, match=cause):
        replace(layer, **changes).check(MODEL.tensors, 0, scores=False)
