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
from lanner_model.models.falcon import PIXELS, FalconModel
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
_LEVELS = [quarters / 4 for quarters in range(4 * THRESHOLD.max + 1)]
"""The median layer's threshold, before rounding."""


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
    shares = _threshold_shares(narrow, sample)

    def at_level(level: float) -> FalconModel:
        thresholds = {
            name: min(round(level * share), THRESHOLD.max) for name, share in shares.items()
        }
        return _with_thresholds(narrow, thresholds, sample)

    def strays(level: float) -> bool:
        scores = _scores(at_level(level), images)
        noisy = _spread(scores - exact) > _MOST_NOISE * _spread(exact - exact.mean(axis=0))
        return noisy or expected_changes(exact, scores) > allowed or not accept(scores.argmax(1))

    passed = bisect_left(_LEVELS, True, key=strays)
    return at_level(_LEVELS[passed - 1]) if passed else model


def expected_changes(exact: np.ndarray, noisy: np.ndarray) -> float:
    """The share of answers that this noise would change on other images of the same kind.

    Few answers change on the images at hand, so their count is a rough measure. Here every image's
    error meets every image's lead, in favour of the winner as often as against it.
    """
    best_two = np.argsort(exact, axis=1)[:, -2:]
    leads, moved = (np.diff(np.take_along_axis(x, best_two, 1)).ravel() for x in (exact, noisy))
    errors = np.sort(np.abs(moved - leads))
    return float(1 - np.searchsorted(errors, leads, side="right").mean() / len(errors)) / 2


def _threshold_shares(model: FalconModel, sample: Tensors) -> dict[str, float]:
    """For each ReLU whose zeros a convolution skips: its threshold, relative to the median one.

    A threshold saves MACs in proportion to itself, and adds noise power as its cube. The least
    noise comes when each is the square root of the MACs that its layer saves for a unit of power.
    """
    exact, shares = _scores(model, sample[PIXELS]), {}
    for layer in model.layers:
        readers = [r for r in model.layers if r.geometry is CONVOLUTION and layer.name in r.inputs]
        relu = layer.geometry.weighted and layer.activation is Activation.RELU
        if readers and relu and layer.pooling is Pooling.MAX:
            values = sample[layer.name]
            saved = ((values > 0) & (values < THRESHOLD.max)).mean() * sum(map(model.macs, readers))
            probe = _with_thresholds(model, {layer.name: THRESHOLD.max}, sample)
            noise = _spread(_scores(probe, sample[PIXELS]) - exact)
            shares[layer.name] = math.sqrt(saved) / max(noise, 1)
    middle = float(np.median([share for share in shares.values() if share] or [1]))
    return {name: share / middle for name, share in shares.items()}


def _with_thresholds(
    model: FalconModel, thresholds: dict[str, int], sample: Tensors
) -> FalconModel:
    """Readers' biases make up the mean of what is lost."""
    lost = {name: np.zeros((1, *tensor.shape)) for name, tensor in model.tensors.items()}

    def change(layer: Layer) -> Layer:
        if not layer.geometry.weighted:
            return layer
        missing = combine(layer, lost, layer.weights)
        if layer.residual is not None and layer.residual_shift is not None:
            missing += np.ldexp(lost[layer.residual], layer.residual_shift)
        layer = replace(layer, bias=layer.bias + np.rint(missing.mean((0, 1, 2))).astype(np.int32))
        if layer.name not in thresholds:
            return layer
        values, threshold = sample[layer.name], thresholds[layer.name]
        lost[layer.name][:] = (values * (values < threshold)).mean(axis=0)
        return replace(layer, threshold=threshold)

    return model.with_layers(change)


def _scores(model: FalconModel, images: np.ndarray) -> np.ndarray:
    """[images, classes]."""
    last = model.layers[-1].name
    return np.vstack(
        [walk.tensors[last][:, 0, 0] for walk in golden.run(model, images)], dtype=float
    )


def _spread(scores: np.ndarray) -> float:
    """The deviation of scores, less what all classes share."""
    return float(np.sqrt(scores.var(axis=1).mean()))
