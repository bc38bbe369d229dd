"""One layer in floating point."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from lanner_model.models.layer import FloatLayer, Layer
from lanner_model.ops.windows import gather, pool_windows
from lanner_spec.neue.formats import Activation, Pooling


def run_layer(layer: FloatLayer | Layer, tensors: Mapping[str, np.ndarray]) -> np.ndarray:
    """The layer's output [N, height, width, channels], from real-valued tensors."""
    if isinstance(layer, FloatLayer):
        weights, bias = layer.weights, layer.bias
    elif layer.float_weights is not None and layer.float_bias is not None:
        weights, bias = layer.float_weights, layer.float_bias
    else:
        raise ValueError(f"layer {layer.name!r} has no float weights")
    inputs = gather(layer, tensors)
    total = inputs.reshape(-1, layer.fan_in) @ weights.reshape(-1, layer.outputs) + bias
    total = total.reshape(*inputs.shape[:-1], layer.outputs)
    if layer.residual is not None:
        total += tensors[layer.residual]
    if layer.activation is Activation.RELU:
        total = np.maximum(total, 0)
    elif layer.activation is Activation.SIGMOID:
        total = expit(total)
    pool = np.max if layer.pooling is Pooling.MAX else np.mean
    return total if layer.pool == (1, 1) else pool(pool_windows(total, layer.pool), axis=0)
