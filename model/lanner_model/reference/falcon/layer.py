"""One layer in floating point."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from lanner_model.models.layer import FloatLayer, Layer, Wiring
from lanner_model.ops.windows import combine, pool_windows
from lanner_spec.neue.formats import Activation, Pooling


def run_layer(layer: FloatLayer | Layer, tensors: Mapping[str, np.ndarray]) -> np.ndarray:
    """The layer's output [N, height, width, channels], from real-valued tensors."""
    return pool(layer, activate(layer, accumulate(layer, tensors)))


def accumulate(layer: FloatLayer | Layer, tensors: Mapping[str, np.ndarray]) -> np.ndarray:
    """The sums of input times weight, with the bias and any residual."""
    if isinstance(layer, FloatLayer):
        weights, bias = layer.weights, layer.bias
    elif layer.float_weights is not None and layer.float_bias is not None:
        weights, bias = layer.float_weights, layer.float_bias
    else:
        raise ValueError(f"layer {layer.name!r} has no float weights")
    total = combine(layer, tensors, weights) + bias
    if layer.residual is not None:
        total += tensors[layer.residual]
    return total


def activate(layer: Wiring, total: np.ndarray) -> np.ndarray:
    if layer.curve is not None:
        return layer.curve(total)
    if layer.activation is Activation.RELU:
        return np.clip(total, 0, layer.ceiling)
    return expit(total) if layer.activation is Activation.SIGMOID else total


def pool(layer: Wiring, values: np.ndarray) -> np.ndarray:
    reduce = np.max if layer.pooling is Pooling.MAX else np.mean
    return values if layer.pool == (1, 1) else reduce(pool_windows(values, layer.pool), axis=0)
