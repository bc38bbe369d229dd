"""Any chain of supported operators is refused, or computes what ONNX Runtime does."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.special import expit

from lanner_model.importer.layers import float_logits
from lanner_model.importer.values import Unsupported
from tests.model.importer.networks import chain, layers_of, planar, run_onnx
from tests.support.patterns import stripes

IMAGES, _ = stripes(0, 6)
_normal = np.random.default_rng(0).normal
HALVE = {"kernel_shape": [2, 2], "strides": [2, 2]}
SAME = {"auto_pad": "SAME_UPPER"}
ACTIVATIONS = ("Relu", "Sigmoid", "Tanh", "HardSwish", "HardSigmoid", "LeakyRelu")
STEPS = {
    "conv": ("Conv", [_normal(size=(3, 3, 3, 3)) / 3, _normal(size=3)], {"pads": [1, 1, 1, 1]}),
    "depthwise": ("Conv", [_normal(size=(3, 1, 1, 1))], {"group": 3}),
    "norm": ("BatchNormalization", [[1.0, -2, 0.5], *_normal(size=(2, 3)), [1.0, 2, 3]], {}),
    "negate": ("Mul", [-1.5], {}),
    "offset": ("Sub", [0.4], {}),
    "pad": ("Pad", [[0, 0, 1, 1] * 2], {}),
    "swap": ("Gather", [[2, 0, 1]], {"axis": 1}),
    "ceiling": ("Clip", [0.0, 0.6], {}),
    "limits": ("Clip", [-0.3, 0.4], {}),
    "skip": ("MaxPool", [], {"kernel_shape": [1, 1], "strides": [2, 2]}),
    "max": ("MaxPool", [], HALVE),
    "mean": ("AveragePool", [], HALVE),
    "window": ("Conv", [_normal(size=(3, 1, 3, 2)), _normal(size=3)], {"group": 3, **SAME}),
    "overlapping max": ("MaxPool", [], {"kernel_shape": [3, 3], **SAME}),
    "overlapping mean": ("AveragePool", [], {"kernel_shape": [3, 3], **SAME}),
    "slopes": ("PRelu", [[[[0.1]], [[-0.4]], [[1.5]]]], {}),
    **{name: (name, [], {}) for name in ACTIVATIONS},
}
POOLS = ("GlobalAveragePool", "GlobalMaxPool")
TAILS = {"dense": ("MatMul", [_normal(size=(3, 3))], {})} | {
    name: STEPS[name] for name in ("norm", "negate", "offset", "swap", "ceiling", *ACTIVATIONS)
}


@settings(max_examples=100)
@given(
    st.lists(st.sampled_from(list(STEPS)), max_size=4),
    st.sampled_from(POOLS),
    st.lists(st.sampled_from(list(TAILS)), max_size=3),
)
@example(["conv", "Sigmoid"], "GlobalAveragePool", [])
def test_a_chain(tmp_path_factory, body, pool, tail):
    steps = [*map(STEPS.get, body), (pool, [], {}), ("Flatten", [], {}), *map(TAILS.get, tail)]
    path = chain(tmp_path_factory.getbasetemp() / "chain.onnx", (3, 16, 16), steps)
    try:
        got = float_logits(layers_of(path), IMAGES)
    except Unsupported:
        assert "pad" in body
        return
    wanted = run_onnx(path, planar(IMAGES))
    # A final sigmoid may be dropped, since it keeps the scores' order.
    assert any(np.allclose(scores, wanted, atol=1e-4) for scores in (got, expit(got)))


def test_an_output_of_too_many_scores_is_refused_at_once(tmp_path):
    with pytest.raises(Unsupported, match="49,152 outputs; 2,048 fit"):
        layers_of(chain(tmp_path / "n.onnx", (3, 128, 128), [("Flatten", [], {})]))
