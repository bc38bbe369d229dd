"""Spends a little of a network's precision on cycles and energy, with no training.

Two things make NeuE cheaper. Narrow weights let the upper bits of its multipliers rest. A threshold
on each ReLU makes the smallest values zero, and a zero costs its readers nothing. The cheapest
setting that stays within the tolerance is found on the calibration images.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lanner_model.golden import falcon as golden
from lanner_model.models.falcon import FalconModel
from lanner_model.models.layer import Layer
from lanner_model.ops.windows import Tensors, combine
from lanner_model.train.falcon.requantise import requantise_convolutions
from lanner_spec.neue.formats import THRESHOLD, Activation, Pooling
from lanner_spec.neue.geometry import CONVOLUTION

QUANTISED_TOLERANCE = 0.035
"""The int8 ResNet-8's own rounding changes about as many of its float form's answers."""
_MOST_NOISE = 0.125
"""Of the scores' spread. Easy images may change no answer, however far the scores stray."""
_ROUNDING_IMAGES = 256


def economise(
    model: FalconModel, images: np.ndarray, tolerance: float, accept: Callable[[np.ndarray], bool]
) -> FalconModel:
    """The cheapest form of a one-node model that changes at most `tolerance` of its answers.

    A standard error is kept in hand, so few images allow little. `accept` has the last word, given
    a form's answers on `images`. The result is `model` itself if nothing cheaper will do.
    """
    allowed = tolerance - math.sqrt(tolerance * (1 - tolerance) / len(images))
    if allowed <= 0:
        return model
    exact = _scores(model, images)
    narrow = requantise_convolutions(model, images[:_ROUNDING_IMAGES])
    sample = next(golden.run(narrow, images)).tensors

    def strays(threshold: int) -> bool:
        scores = _scores(_with_threshold(narrow, threshold, sample), images)
        noisy = _spread(scores - exact) > _MOST_NOISE * _spread(exact - exact.mean(axis=0))
        return noisy or expected_changes(exact, scores) > allowed or not accept(scores.argmax(1))

    # A threshold of 1 changes nothing.
    thresholds = range(1, THRESHOLD.max + 1)
    passed = bisect_left(thresholds, True, key=strays)
    return _with_threshold(narrow, thresholds[passed - 1], sample) if passed else model


def expected_changes(exact: np.ndarray, noisy: np.ndarray) -> float:
    """The share of answers that this noise would change on other images of the same kind.

    Few answers change on the images at hand, so their count is a rough measure. Here every image's
    error meets every image's lead, in favour of the winner as often as against it.
    """
    best_two = np.argsort(exact, axis=1)[:, -2:]
    leads, moved = (np.diff(np.take_along_axis(x, best_two, 1)).ravel() for x in (exact, noisy))
    errors = np.sort(np.abs(moved - leads))
    return float(1 - np.searchsorted(errors, leads, side="right").mean() / len(errors)) / 2


def _with_threshold(model: FalconModel, threshold: int, sample: Tensors) -> FalconModel:
    """On each ReLU whose zeros a convolution skips. Readers' biases make up the mean loss."""
    convolutions = (layer for layer in model.layers if layer.geometry is CONVOLUTION)
    skipped = {name for layer in convolutions for name in layer.inputs}
    lost = {name: np.zeros((1, *tensor.shape)) for name, tensor in model.tensors.items()}

    def change(layer: Layer) -> Layer:
        if not layer.geometry.weighted:
            return layer
        missing = combine(layer, lost, layer.weights)
        if layer.residual is not None and layer.residual_shift is not None:
            missing += np.ldexp(lost[layer.residual], layer.residual_shift)
        layer = replace(layer, bias=layer.bias + np.rint(missing.mean((0, 1, 2))).astype(np.int32))
        saves = layer.name in skipped and layer.pooling is Pooling.MAX
        if not (saves and layer.activation is Activation.RELU):
            return layer
        values = sample[layer.name]
        lost[layer.name][:] = (values * (values < threshold)).mean(axis=0)
        return replace(layer, threshold=threshold)

    return model.with_layers(change) if threshold > 1 else model


def _scores(model: FalconModel, images: np.ndarray) -> np.ndarray:
    """[images, classes]."""
    last = model.layers[-1].name
    return np.vstack(
        [walk.tensors[last][:, 0, 0] for walk in golden.run(model, images)], dtype=float
    )


def _spread(scores: np.ndarray) -> float:
    """The deviation of scores, less what all classes share."""
    return float(np.sqrt(scores.var(axis=1).mean()))
