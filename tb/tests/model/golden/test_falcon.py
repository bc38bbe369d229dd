"""The golden model against plain loops over Python integers, written from `formats`."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import expit

from lanner_model.golden import falcon as golden
from lanner_model.golden.falcon.layer import accumulate, activate
from lanner_model.models.node import Route
from lanner_model.ops.walk import confidence, follow
from lanner_model.ops.windows import windows_of
from lanner_spec.neue import formats
from lanner_spec.neue.formats import Activation, Divergence, Pooling
from lanner_spec.neue.geometry import CONVOLUTION, DEPTHWISE, MAXIMUM
from lanner_spec.streams import NOT_FOUND
from lanner_tb.cores.neue.blocks import block_model
from lanner_tb.cores.neue.layer_bins import LAYER_BINS, layer_bins
from lanner_tb.cores.neue.rough import rough_tree, with_thresholds
from lanner_tb.cores.neue.trees import conv_model, random_images, tree_model
from tests.support.extreme import extreme_model


def slow_sigmoid(value):
    i, f = divmod(~value if value < 0 else value, 256)
    knots = formats.SIGMOID_KNOTS
    y = knots[i] + ((knots[i + 1] - knots[i]) * f >> 8) if i < len(knots) - 1 else 512
    return 512 - y if value < 0 else y


def slow_curve(knots, value):
    i, f = divmod(value + 4096, 256)
    return knots[i] + ((knots[i + 1] - knots[i]) * f + 128 >> 8)


def slow_sum(layer, tensors, y, x, o):
    weights = layer.weights.astype(np.int64)
    if layer.dense:
        return int(np.concatenate([tensors[n].ravel() for n in layer.inputs]) @ weights[:, o])
    terms, (height, width, _) = [], tensors[layer.inputs[0]].shape
    for i, j in product(*map(range, weights.shape[:2])):
        row = y * layer.stride[0] + i - layer.padding[0]
        column = x * layer.stride[1] + j - layer.padding[1]
        if 0 <= row < height and 0 <= column < width:
            inputs = np.concatenate([tensors[name][row, column] for name in layer.inputs])
            if layer.geometry is CONVOLUTION:
                terms.append(inputs @ weights[i, j, :, o])
            else:
                terms.append(inputs[o] * (weights[i, j, o] if layer.geometry is DEPTHWISE else 1))
    return int(max(terms) if layer.geometry is MAXIMUM else sum(terms))


def slow_layer(layer, tensors, scores):
    source = tensors[layer.inputs[0]]
    out = np.zeros(layer.unpooled_shape(source.shape), np.int64)
    for y, x, o in np.ndindex(out.shape):
        total = int(layer.bias[o]) + slow_sum(layer, tensors, y, x, o)
        if layer.residual:
            total += int(tensors[layer.residual][y, x, o]) << int(layer.residual_shift[o])
        shift = int(layer.shift[o])
        value = total * int(layer.multiplier[o]) + (1 << shift >> 1) >> shift
        low, high = formats.output_limits(layer.activation, scores, layer.output_precision)
        value = min(max(value, low), high)
        if layer.activation is Activation.SIGMOID:
            value = slow_sigmoid(value) if scores else min(slow_sigmoid(value) >> 1, 255)
        if layer.activation is Activation.RELU and value < layer.threshold:
            value = 0
        if layer.activation is Activation.CURVE:
            value = slow_curve(layer.knots.tolist(), value)
        out[y, x, o] = value
    (h, w, c), (down, across) = layer.output_shape(source.shape), layer.pool
    windows = out[: h * down, : w * across].reshape(h, down, w, across, c)
    if layer.pooling is Pooling.MAX:
        return windows.max(axis=(1, 3))
    shift = formats.pool_shift(down * across)
    return windows.sum(axis=(1, 3)) + (1 << shift >> 1) >> shift


def compared_layers(model, images):
    """Hold each layer that ran to the slow loops, on one image."""
    (walk,) = golden.run(model, images)
    for layer in (layer for layer in model.layers if layer.name in walk.tensors):
        row = walk.computed[layer.name].argmax()
        tensors = {name: walk.tensors[name][row].astype(np.int64) for name in layer.reads}
        wanted = slow_layer(layer, tensors, model.tensors[layer.name].scores)
        np.testing.assert_array_equal(walk.tensors[layer.name][row], wanted)
        yield layer


def test_layers_equal_the_slow_loops():
    seen = set()
    for seed in range(16):
        images = random_images(seed, 12, (8, 7))
        model = conv_model(seed, images) if seed % 4 else tree_model(seed, images, conv=True)
        for layer in compared_layers(model, images):
            seen |= {layer.activation.name, layer.pool != (1, 1) and layer.pooling.name}
            seen |= {layer.residual and "residual", max(layer.stride) > 1 and "stride"}
    assert seen >= {"RELU", "SIGMOID", "IDENTITY", "MAX", "AVERAGE", "residual", "stride"}


def test_every_kind_of_block_equals_the_slow_loops():
    seen = set()
    for seed in range(36):
        images = random_images(seed, 8, (8, 7))
        model, rng = block_model(seed, images), np.random.default_rng(seed)
        model = with_thresholds(rng, rough_tree(rng, model)) if seed % 2 else model
        seen.update(*(layer_bins(model, layer) for layer in compared_layers(model, images)))
    assert seen >= set(LAYER_BINS) - {"activation sigmoid", "joined inputs"}


def test_sums_past_float32_are_exact():
    (layer,) = extreme_model().layers
    images = np.full((1, 50, 75, 3), 255, np.uint8)
    images[0, 0, 0, 0] = 254
    totals = np.array([127, -128, 127, -128]) * int(images.sum())
    windows = windows_of(layer, {"pixels": images}, np.float32)
    assert accumulate(layer, windows, np.float32(layer.weights)).ravel().tolist() == totals.tolist()
    wanted = slow_layer(layer, {"pixels": images[0].astype(np.int64)}, True)
    np.testing.assert_array_equal(golden.run_layer(layer, {"pixels": images}, True)[0], wanted)


def test_the_sigmoid_is_monotonic_and_within_a_hundredth():
    values = np.arange(formats.SCORE.min, formats.SCORE.max + 1)
    for scores, one in ((True, 512), (False, 256)):
        got = activate(values, Activation.SIGMOID, scores).astype(int)
        assert np.diff(got).min() >= 0
        assert np.abs(got / one - expit(values / 512)).max() < 0.007


def test_only_the_margin_catches_a_tie_at_the_top():
    scores = np.array([[460, 460, 25, 25]])
    assert confidence(scores, Divergence.MARGIN) == 0
    assert confidence(scores, Divergence.SPREAD) == 435
    assert confidence(np.array([[formats.SCORE.max]], np.int16)) == formats.MAX_MARGIN


def test_routes_break_ties_low_and_exit_when_sure():
    routes = [Route(7, 1, sure=10), Route(child=2), Route(8)]
    labels, children = follow(routes, np.array([[10, 0, 0], [9, 0, 0], [0, 5, 5], [0, 0, 1]]))
    assert labels.tolist() == [7, -1, -1, 8]
    assert children.tolist() == [-1, 1, 2, -1]


@pytest.mark.parametrize("divergence", Divergence)
def test_diverging_images_fall_back_or_are_not_found(divergence):
    images = random_images(1, 60, (12, 10))
    model = tree_model(1, images, divergence=divergence)
    (walk,) = golden.run(model, images)
    roots = np.hstack([walk.tensors[node.name][:, 0, 0] for node in model.groups[0]])
    diverged = confidence(roots, divergence) < model.delta
    assert walk.visited.any(axis=0).all() and (walk.visited.sum(axis=1) == 1).any()
    np.testing.assert_array_equal(walk.visited[:, model.fallback], diverged)
    assert not walk.visited[diverged, 1:4].any()
    bare = replace(model, groups=model.groups[:4], fallback=None)
    np.testing.assert_array_equal(golden.predict(bare, images)[0] < 0, diverged)
    assert golden.expected(bare, images[diverged])[0].packet[0] == NOT_FOUND


def test_an_image_gives_the_same_packet_alone_and_in_a_batch():
    images = random_images(2, 30, (12, 10))
    model = tree_model(2, images)
    for image, together in zip(images, golden.expected(model, images), strict=True):
        (alone,) = golden.expected(model, image[None])
        np.testing.assert_array_equal(alone.packet, together.packet)
        assert list(alone.stages) == list(together.stages)


def test_the_packet_logs_every_stage_and_score():
    images = random_images(3, 30, (12, 10))
    model = tree_model(3, images)
    names = golden.stage_names(model)
    for one, label in zip(
        golden.expected(model, images), golden.predict(model, images)[0], strict=True
    ):
        words = [label]
        for stage, values in one.stages.items():
            if model.tensors[names[stage]].scores:
                words += [value & 0xFFFF for value in values.tolist()]
            terms = (((v ^ i) & 0xFFFF) << i % 4 for i, v in enumerate(values.tolist()))
            words.append(stage << 20 | sum(terms) % 2**20)
        assert one.packet.tolist() == words
