"""Pooling with any window computes what PyTorch does, in as few layers as it can."""

import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from torch.nn import functional as F

from tests.model.importer.networks import assert_same, chain, layers_of, planar, run_onnx, tints
from tests.support.patterns import stripes

IMAGES, _ = stripes(0, 4, (9, 8))
_normal = np.random.default_rng(0).normal
MIX = _normal(size=(2, 3, 1, 1)).astype(np.float32)


def pooled_layers(path, operator, attributes, wanted):
    """A signed tensor is pooled, and each of the results counts towards the scores."""
    last = np.random.default_rng(0).normal(size=(wanted[0].numel(), 3))
    steps = [("Conv", [MIX], {}), (operator, [], attributes), ("Flatten", [], {})]
    layers = layers_of(chain(path, (3, 8, 9), [*steps, ("MatMul", [last], {})], opset=19))
    assert_same(layers, IMAGES, wanted.flatten(1).numpy() @ last)
    return layers


def mixed():
    return F.conv2d(torch.from_numpy(planar(IMAGES)), torch.from_numpy(MIX))


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


@settings(max_examples=60)
@given(pairs(1, 7), pairs(1, 4), pairs(0, 3), st.booleans(), st.sampled_from([None, False, True]))
def test_any_window(tmp_path_factory, kernel, stride, padding, round_up, with_padding):
    assume(all(2 * pad <= side for pad, side in zip(padding, kernel, strict=True)))
    window = {"kernel_shape": kernel, "strides": stride, "pads": padding * 2}
    window["ceil_mode"] = int(round_up)
    if with_padding is None:
        operator, wanted = "MaxPool", F.max_pool2d(mixed(), kernel, stride, padding, 1, round_up)
    else:
        operator, window["count_include_pad"] = "AveragePool", int(with_padding)
        wanted = F.avg_pool2d(mixed(), kernel, stride, padding, round_up, with_padding)
    pooled_layers(tmp_path_factory.getbasetemp() / "pool.onnx", operator, window, wanted)


@pytest.mark.parametrize(("stride", "layers"), [(3, 2), (2, 3)])
def test_only_windows_that_overlap_take_a_layer(tmp_path, stride, layers):
    window = {"kernel_shape": [3, 3], "strides": [stride] * 2}
    wanted = F.max_pool2d(mixed(), 3, stride)
    assert len(pooled_layers(tmp_path / "n", "MaxPool", window, wanted)) == layers


@pytest.mark.parametrize(
    "steps",
    [
        [("ReduceMean", [], {"axes": [3], "keepdims": 0}), ("ReduceMax", [], {"axes": [-1]})],
        [("Reshape", [[0, 4, -1]], {}), ("ReduceSum", [[2]], {})],
        [("Transpose", [], {"perm": [0, 2, 3, 1]}), *[("ReduceSum", [[1]], {"keepdims": 0})] * 2],
    ],
)
def test_reductions_of_any_arrangement(tmp_path, steps):
    first = ("Conv", [np.random.default_rng(0).normal(size=(4, 3, 2, 3))], {})
    path = chain(tmp_path / "n", (3, 8, 8), [first, ("Relu", [], {}), *steps, ("Flatten", [], {})])
    images, _ = tints(0, 20)
    assert_same(layers_of(path), images, run_onnx(path, planar(images)))
