"""A foreign network to a FALCON model of one node: traced, pruned, equalised and quantised."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lanner_model.importer.equalise import equalise
from lanner_model.importer.layers import float_batches, float_layers
from lanner_model.importer.network import Network
from lanner_model.importer.pixels import Layout, Scaling, Size
from lanner_model.importer.prune import prune
from lanner_model.importer.values import Unsupported
from lanner_model.models.falcon import FalconModel, input_tensors
from lanner_model.models.layer import FloatLayer
from lanner_model.models.node import Node, Route
from lanner_model.train.falcon.quantise import Quantiser, unit_layer
from lanner_spec.neue.formats import SCORE

_LARGEST_LOGIT = 0.75 * SCORE.max / SCORE.one
"""On the calibration images. The rest of the range is left for other images."""


def translate(network: Network, layout: Layout, scaling: Scaling, prefix: str) -> list[FloatLayer]:
    """Float layers on `INPUT_SCALE` times the pixels, within all of NeuE's limits.

    Their names start with `prefix`.
    """
    with np.errstate(all="ignore"):
        output = network.trace(layout.input(scaling))
        layers = float_layers(output, scaling.mix(layout.channels), prefix)
    if not all(np.isfinite(x).all() for layer in layers for x in (layer.weights, layer.bias)):
        raise Unsupported("its weights are not all finite")
    layers = prune(layers)
    tensors = input_tensors(layout.size, ())
    for layer in layers:
        try:
            tensors[layer.name] = unit_layer(layer).check(tensors, 0, layer is layers[-1])
        except ValueError as error:
            raise Unsupported(str(error)) from error
    return layers


def quantise(
    layers: Sequence[FloatLayer], size: Size, classes: Sequence[str], images: np.ndarray
) -> FalconModel:
    """The integer model, calibrated on `images`."""
    *hidden, last = equalise(layers, images)
    means, largest = _float_statistics([*hidden, last], images)
    # Scores that saturate would tie, so very large logits are all scaled down.
    factor = _LARGEST_LOGIT / max(largest, _LARGEST_LOGIT)
    last = replace(last, weights=last.weights * factor, bias=last.bias * factor)
    try:
        quantiser = Quantiser(images)
        whole = [quantiser.layer(layer, means=means[layer.name]) for layer in hidden]
        whole.append(quantiser.layer(last, scores=True, means=means[last.name] * factor))
        node = Node(tuple(whole), tuple(map(Route, range(len(classes)))))
        return FalconModel(size=size, classes=tuple(classes), groups=((node,),))
    except ValueError as error:
        raise Unsupported(str(error)) from error


def _float_statistics(
    layers: Sequence[FloatLayer], images: np.ndarray
) -> tuple[dict[str, np.ndarray], float]:
    """The mean total of each layer's outputs, and the largest magnitude of a winning logit."""
    means, largest = {layer.name: np.zeros(layer.outputs) for layer in layers}, 0.0
    for layer, totals in float_batches(layers, images):
        means[layer.name] += totals.sum(axis=0).mean(axis=(0, 1), dtype=float) / len(images)
        if layer is layers[-1]:
            largest = max(largest, float(np.abs(totals.max(axis=-1)).max()))
    return means, largest
