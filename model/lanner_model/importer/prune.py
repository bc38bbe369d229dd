"""Drops the channels that change no score, whatever the image.

A channel is dead if no score depends on it, or if its value is the same for every image and its
readers can take that value into their biases. Nothing here looks at calibration images.
"""

from collections.abc import Sequence

import numpy as np

from lanner_model.importer.channels import (
    along_inputs,
    blocks_of,
    channel_counts,
    sum_by_input,
    tied_tensors,
    with_blocks,
)
from lanner_model.models.falcon import PIXELS
from lanner_model.models.layer import FloatLayer
from lanner_model.reference.falcon.layer import activate

Bounds = tuple[np.ndarray, np.ndarray]

_LARGEST = float(np.finfo(np.float32).max)


def prune(layers: Sequence[FloatLayer]) -> list[FloatLayer]:
    """The same function on fewer channels. The last layer keeps its outputs."""
    folded = _fold_constants(layers)
    live, channels = _live_channels(folded), channel_counts(layers)
    pruned = []
    for layer in folded:
        kept = live[layer.name]
        blocks = {
            name: (block if layer.geometry.channelwise else block[:, live[name]])[..., kept]
            for name, block in blocks_of(layer, channels).items()
        }
        pruned.append(with_blocks(layer, blocks, layer.bias[kept]))
    return pruned


def _fold_constants(layers: Sequence[FloatLayer]) -> list[FloatLayer]:
    """Move each constant input into the bias, and make its weights zero."""
    bounds: dict[str, Bounds] = {PIXELS: (np.zeros(3), np.ones(3))}
    folded, channels = [], channel_counts(layers)
    for layer in layers:
        if not layer.geometry.weighted:
            bounds[layer.name] = bounds[layer.inputs[0]]
            folded.append(layer)
            continue
        blocks, bias = blocks_of(layer, channels), layer.bias.astype(float)
        least, most = bounds[layer.residual] if layer.residual else (np.zeros(1), np.zeros(1))
        for name, block in blocks.items():
            low, high = (along_inputs(layer, bound) for bound in bounds[name])
            if any(layer.padding):  # At the edges the layer reads zeros instead.
                low, high = np.minimum(low, 0), np.maximum(high, 0)
            # The source computes in single precision, where bounds that round alike are one value.
            constant = low.astype(np.float32) == high.astype(np.float32)
            bias += (block * np.where(constant, low, 0)).sum(axis=(0, 1))
            blocks[name] = np.where(constant, 0, block)
            ends = blocks[name] * low, blocks[name] * high
            least = least + np.minimum(*ends).sum(axis=(0, 1))
            most = most + np.maximum(*ends).sum(axis=(0, 1))
        bounds[layer.name] = _activated(layer, least + bias, most + bias)
        folded.append(with_blocks(layer, blocks, bias))
    return folded


def _activated(layer: FloatLayer, least: np.ndarray, most: np.ndarray) -> Bounds:
    """Bounds on a layer's output, from those on its totals."""
    low, high = (activate(layer, np.clip(x, -_LARGEST, _LARGEST)) for x in (least, most))
    if layer.curve is None:
        return low, high
    varies = least != most  # A curve may dip between its ends.
    return np.where(varies, -_LARGEST, low), np.where(varies, _LARGEST, high)


def _live_channels(layers: Sequence[FloatLayer]) -> dict[str, np.ndarray]:
    """For each tensor, the channels on which some score depends."""
    live = {PIXELS: np.ones(3, bool), layers[-1].name: np.ones(layers[-1].outputs, bool)}
    for group in tied_tensors(layers[:-1], lambda layer: layer.geometry.channelwise):
        live |= dict.fromkeys((layer.name for layer in group), np.zeros(group[0].outputs, bool))
    # Tied tensors share one array, so a late layer may gain channels from an early reader.
    count, channels = -1, channel_counts(layers)
    while count != (count := sum(map(np.count_nonzero, live.values()))):
        for layer in reversed(layers):
            for name, block in blocks_of(layer, channels).items():
                read = live[name]
                read |= sum_by_input(layer, (block != 0) & live[layer.name]) > 0
                read[0] |= not read.any()  # A tensor cannot be empty.
    return live
