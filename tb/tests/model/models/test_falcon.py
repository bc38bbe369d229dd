from dataclasses import replace

import numpy as np
import pytest

from lanner_model.golden import falcon as golden
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import load_model, save_model, shipped_models
from lanner_model.models.node import Route
from lanner_model.train.falcon.nodes import without_floats
from lanner_tb.cores.neue.trees import random_images, tree_model
from tests.support.extreme import extreme_model

IMAGES = random_images(0, 30, (12, 10))
TREE = tree_model(0, IMAGES, conv=True)


@pytest.mark.parametrize("model", [TREE, without_floats(TREE)])
def test_a_saved_tree_gives_the_same_packets(model, tmp_path):
    save_model(model, tmp_path / "tree.lanner")
    loaded = load_model(tmp_path / "tree.lanner")
    assert loaded.describe() == model.describe()
    for got, wanted in zip(*(golden.expected(m, IMAGES) for m in (loaded, TREE)), strict=True):
        np.testing.assert_array_equal(got.packet, wanted.packet)


def test_the_dense_model_ships():
    assert "cifar10-dense" in shipped_models()
    model = load_model("cifar10-dense", "falcon")
    assert model.size == (32, 32) and len(model.nodes) > 1 and not model.has_float_weights


def layer(meta, group=0, node=0, number=0):
    return meta["groups"][group][node]["layers"][number]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda m, a: a.pop("layer0.bias"), "missing"),
        (lambda m, a: a.update({"layer0.weights": a["layer0.weights"].astype(int)}), "int8"),
        (lambda m, a: a.update({"layer0.shift": a["layer0.shift"] + 32}), "shift out of range"),
        (lambda m, a: a.update({"layer0.float_bias": a["layer0.float_bias"] * np.nan}), "float"),
        (lambda m, a: m.update(size=[13, 10]), "inputs, not"),
        (lambda m, a: m.update(size=[10**6, 10]), "width and height"),
        (lambda m, a: m.update(delta=-1), "delta"),
        (lambda m, a: m.update(fallback=None), "route to group 4"),
        (lambda m, a: m.update(classes=["a"] * 6), "distinct"),
        (lambda m, a: m.update(surprise=1), "surprise"),
        (lambda m, a: layer(m).update(stride=[0, 1]), "strides"),
        (lambda m, a: layer(m).update(pool=[0, 1]), "pooling"),
        (lambda m, a: layer(m).update(padding=[5, 0, 0, 0]), "padding"),
        (lambda m, a: layer(m).update(inputs=["sobel"]), "sobel"),
        (lambda m, a: layer(m).update(inputs=[]), "0 tensors"),
        (lambda m, a: layer(m, 4).update(inputs=[layer(m, 1)["name"]]), "every path"),
        (lambda m, a: m["groups"][2][0]["routes"][0].update(child=1), "later groups"),
        (lambda m, a: m["groups"][0][0]["routes"].pop(), "route per score"),
        (lambda m, a: layer(m, 1, 1).update(activation=0), "one kind of score"),
    ],
)
def test_damage_is_named(damage, cause):
    meta, arrays = TREE.pack()
    damage(meta, arrays)
    with pytest.raises(ValueError, match=cause):
        FalconModel.unpack(meta, arrays)


def test_a_sum_that_could_overflow_is_refused():
    model = extreme_model((128, 42))
    (node,) = model.nodes
    wide = replace(node.layers[0], inputs=("pixels", "pooled-grid16-red"))
    wide = replace(wide, weights=np.full((16384, 4), -128, np.int8))
    with pytest.raises(ValueError, match="overflow"):
        replace(model, groups=((replace(node, layers=(wide,), routes=(Route(0),) * 4),),))
