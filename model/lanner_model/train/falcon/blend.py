"""A fallback that counts the root's opinion too.

The root has run already, and errs on other images than the fallback does. Averaging the two costs
only the root's last layer again, and needs no training.
"""

import numpy as np

from lanner_model.golden.falcon import run_layer
from lanner_model.golden.features import extract
from lanner_model.models.falcon import PIXELS
from lanner_model.models.layer import FloatLayer, Layer
from lanner_model.models.node import Node
from lanner_model.train.falcon.quantise import Quantiser

ROOT_SHARE = 1 / 3


def blended_scores(root: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    """What `blend` gives, but for rounding."""
    return ROOT_SHARE * root + (1 - ROOT_SHARE) * fallback


def blend(root: Node, fallback: Node, images: np.ndarray) -> Node:
    """`fallback`, with a last layer that also reads what the root's last layer reads."""
    hidden = (*root.layers[:-1], *fallback.layers[:-1])
    features = dict.fromkeys((*root.layers[0].inputs, *fallback.layers[0].inputs))
    tensors: dict[str, np.ndarray] = {PIXELS: images, **extract(images, features)}
    for layer in hidden:
        tensors[layer.name] = run_layer(layer, tensors)

    blocks: dict[str, np.ndarray] = {}
    bias = np.zeros(len(fallback.routes))
    for last, share in (fallback.layers[-1], 1 - ROOT_SHARE), (root.layers[-1], ROOT_SHARE):
        weights, offsets = _floats(last)
        ends = np.cumsum([tensors[name][0].size for name in last.inputs])
        for name, block in zip(last.inputs, np.split(weights, ends[:-1]), strict=True):
            blocks[name] = blocks.get(name, 0) + share * block
        bias += share * offsets
    joined = FloatLayer(
        name=fallback.name, inputs=tuple(blocks), weights=np.vstack([*blocks.values()]), bias=bias
    )
    quantiser = Quantiser(images, tensors, {layer.name: layer.scale for layer in hidden})
    return Node((*fallback.layers[:-1], *quantiser.node([joined])), fallback.routes)


def _floats(layer: Layer) -> tuple[np.ndarray, np.ndarray]:
    if layer.float_weights is None or layer.float_bias is None:
        raise ValueError(f"layer {layer.name!r} has no float weights")
    return layer.float_weights, layer.float_bias
