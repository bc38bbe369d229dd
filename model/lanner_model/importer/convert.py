"""A foreign network to a FALCON model of one node: traced, pruned, equalised and quantised."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from lanner_model.importer.equalise import equalise
from lanner_model.importer.layers import float_layers, float_logits
from lanner_model.importer.network import Network
from lanner_model.importer.pixels import Layout, Scaling, Size
from lanner_model.importer.prune import prune
from lanner_model.importer.values import Unsupported
from lanner_model.models.falcon import FalconModel, input_tensors
from lanner_model.models.layer import FloatLayer, Layer, Wiring
from lanner_model.models.node import Node, Route
from lanner_model.train.falcon.quantise import Quantiser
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
            tensors[layer.name] = _blank(layer).check(tensors, 0, layer is layers[-1])
        except ValueError as error:
            raise Unsupported(str(error)) from error
    return layers


def quantise(
    layers: Sequence[FloatLayer], size: Size, classes: Sequence[str], images: np.ndarray
) -> FalconModel:
    """The integer model, calibrated on `images`."""
    with np.errstate(divide="ignore"):
        *hidden, last = equalise(layers, images)
    # Scores that saturate would tie, so very large logits are all scaled down.
    largest = float(np.abs(float_logits(layers, images).max(axis=1)).max())
    factor = _LARGEST_LOGIT / max(largest, _LARGEST_LOGIT)
    last = replace(last, weights=last.weights * factor, bias=last.bias * factor)
    try:
        node = Node(Quantiser(images).node([*hidden, last]), tuple(map(Route, range(len(classes)))))
        return FalconModel(size=size, classes=tuple(classes), groups=((node,),))
    except ValueError as error:
        raise Unsupported(str(error)) from error


def _blank(layer: FloatLayer) -> Layer:
    """An integer layer of the same geometry, so that limits are checked before any work."""
    wiring = {field.name: getattr(layer, field.name) for field in fields(Wiring)}
    wiring["weights"] = np.zeros(layer.weights.shape, np.int8)
    wiring["bias"] = np.zeros(layer.outputs, np.int32)
    zeros = np.zeros(layer.outputs, np.uint8)
    residual_shift = None if layer.residual is None else zeros
    return Layer(**wiring, multiplier=zeros, shift=zeros, residual_shift=residual_shift)
