"""Drops the channels that change no score, whatever the image.

A channel is dead if no score depends on it, or if its value is the same for every image and its
readers can take that value into their biases. Nothing here looks at calibration images.
"""

from collections.abc import Sequence

import numpy as np

from lanner_model.importer.channels import by_channel, tied_tensors, with_channels
from lanner_model.models.falcon import PIXELS
from lanner_model.models.layer import FloatLayer
from lanner_model.reference.falcon.layer import activate

Bounds = tuple[np.ndarray, np.ndarray]


def prune(layers: Sequence[FloatLayer]) -> list[FloatLayer]:
    """The same function on fewer channels. The last layer keeps its outputs."""
    folded = _fold_constants(layers)
    live = _live_channels(folded)
    pruned = []
    for layer in folded:
        kept_in, kept_out = live[layer.inputs[0]], live[layer.name]
        weights = by_channel(layer, len(kept_in))[:, kept_in][..., kept_out]
        pruned.append(with_channels(layer, weights, layer.bias[kept_out]))
    return pruned


def _fold_constants(layers: Sequence[FloatLayer]) -> list[FloatLayer]:
    """Move each constant input into the bias, and make its weights zero."""
    bounds: dict[str, Bounds] = {PIXELS: (np.zeros(3), np.ones(3))}
    folded = []
    for layer in layers:
        low, high = bounds[layer.inputs[0]]
        if any(layer.padding):  # At the edges the layer reads zeros instead.
            low, high = np.minimum(low, 0), np.maximum(high, 0)
        # The source computes in single precision, in which bounds that round alike are one value.
        constant = low.astype(np.float32) == high.astype(np.float32)
        weights = by_channel(layer, len(low)).copy()
        bias = layer.bias + low[constant] @ weights[:, constant].sum(axis=0, dtype=np.float64)
        weights[:, constant] = 0

        rising, falling = (f(weights, 0).sum(axis=0, dtype=float) for f in (np.maximum, np.minimum))
        least, most = bias + low @ rising + high @ falling, bias + high @ rising + low @ falling
        if layer.residual is not None:
            least, most = least + bounds[layer.residual][0], most + bounds[layer.residual][1]
        largest = np.finfo(np.float32).max
        least, most = (activate(layer, np.clip(x, -largest, largest)) for x in (least, most))
        bounds[layer.name] = least, most
        folded.append(with_channels(layer, weights, bias))
    return folded


def _live_channels(layers: Sequence[FloatLayer]) -> dict[str, np.ndarray]:
    """For each tensor, the channels on which some score depends."""
    live = {PIXELS: np.ones(3, bool), layers[-1].name: np.ones(layers[-1].outputs, bool)}
    for group in tied_tensors(layers[:-1]):
        live |= dict.fromkeys((layer.name for layer in group), np.zeros(group[0].outputs, bool))
    # Tied tensors share one array, so a late layer may gain channels from an early reader.
    count = -1
    while count != (count := sum(map(np.count_nonzero, live.values()))):
        for layer in reversed(layers):
            read, made = live[layer.inputs[0]], live[layer.name]
            read |= by_channel(layer, len(read))[..., made].any(axis=(0, 2))
            read[0] |= not read.any()  # A tensor cannot be empty.
    return live
