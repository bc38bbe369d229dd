"""Evens out the ranges of each tensor's channels, which must share one 8-bit scale.

A channel is multiplied by a factor in the layer that makes it and divided by it in the layers that
read it. ReLUs and pooling commute with a positive factor, so the scores stay as they are.

Stretching every channel to the whole range would magnify those that the calibration images barely
woke, and other images would then saturate them. So a channel's share of the range is the square
root of its effect on the scores, relative to the channel with the most effect.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lanner_model.importer.channels import (
    along_inputs,
    blocks_of,
    channel_counts,
    sum_by_input,
    tied_tensors,
    with_blocks,
)
from lanner_model.importer.layers import float_batches
from lanner_model.models.falcon import PIXELS
from lanner_model.models.layer import FloatLayer
from lanner_model.reference.falcon.layer import activate
from lanner_spec.neue.formats import Activation

_LEAST_DEVIATIONS = 2.0
"""A channel's range is taken as at least this many deviations of its sums, even if it slept."""


def equalise(layers: Sequence[FloatLayer], images: np.ndarray) -> list[FloatLayer]:
    """The same function on `images`, and on others as far as 8 bits would have reached."""
    ranges = _ranges(layers, images)
    gains = _gains_to_scores(layers)
    factors = {PIXELS: np.ones(3), layers[-1].name: np.ones(layers[-1].outputs)}
    for group in tied_tensors(layers[:-1], lambda layer: not layer.geometry.weighted):
        factors |= dict.fromkeys((layer.name for layer in group), _factors(group, ranges, gains))
    equalised, channels = [], channel_counts(layers)
    for layer in layers:
        made = factors[layer.name]
        blocks = {
            name: block / along_inputs(layer, factors[name]) * made
            for name, block in blocks_of(layer, channels).items()
        }
        ceiling = None if layer.ceiling is None else float(layer.ceiling * made.min())
        equalised.append(replace(with_blocks(layer, blocks, layer.bias * made), ceiling=ceiling))
    return equalised


def _ranges(layers: Sequence[FloatLayer], images: np.ndarray) -> dict[str, np.ndarray]:
    """The largest magnitude in each channel of each layer, before pooling."""
    ranges = {layer.name: np.zeros(layer.outputs) for layer in layers}
    for layer, sums in float_batches(layers, images):
        sums = sums.reshape(-1, layer.outputs)
        top = sums.max(axis=0) if layer.activation is Activation.RELU else np.abs(sums).max(axis=0)
        reach = activate(layer, np.maximum(top, _LEAST_DEVIATIONS * sums.std(axis=0)))
        np.maximum(ranges[layer.name], reach, out=ranges[layer.name])
    return ranges


def _gains_to_scores(layers: Sequence[FloatLayer]) -> dict[str, np.ndarray]:
    """By how much noise in each channel reaches the scores, were every layer linear."""
    channels = channel_counts(layers)
    power = {name: np.zeros(count) for name, count in channels.items()}
    power[layers[-1].name] += 1
    for layer in reversed(layers):
        for name, block in blocks_of(layer, channels).items():
            power[name] += sum_by_input(layer, np.square(block, dtype=float) * power[layer.name])
        if layer.residual is not None:
            power[layer.residual] += power[layer.name]
    return {name: np.sqrt(each) for name, each in power.items()}


def _factors(
    group: list[FloatLayer], ranges: dict[str, np.ndarray], gains: dict[str, np.ndarray]
) -> np.ndarray:
    reach = np.max([ranges[layer.name] for layer in group], axis=0)
    effect = reach * np.max([gains[layer.name] for layer in group], axis=0)
    factors, awake = np.ones(len(reach)), effect > 0
    if not awake.any() or not all(map(_commutes, group)):
        return factors
    factors[awake] = reach.max() / reach[awake] * np.sqrt(effect[awake] / effect.max())
    # All channels saturate at one value, so those that reach a ceiling must keep the factor 1.
    for layer in group:
        if layer.ceiling is not None:
            with np.errstate(divide="ignore"):
                factors = np.minimum(factors, layer.ceiling / ranges[layer.name])
    return np.maximum(factors, 1)


def _commutes(layer: FloatLayer) -> bool:
    """Whether a positive factor passes through the layer's activation, below any ceiling."""
    if layer.curve is not None:
        return layer.curve.function == "leaky_relu"
    return layer.activation is not Activation.SIGMOID
