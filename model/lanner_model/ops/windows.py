"""Which values a layer's outputs see, and their sums, for float and integer layers alike."""

from collections.abc import Mapping
from functools import reduce
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lanner_model.models.layer import Wiring

Tensors = Mapping[str, np.ndarray]


def combine(layer: Wiring, tensors: Tensors, weights: np.ndarray) -> np.ndarray:
    """[N, height, width, outputs]: what the layer's geometry makes of its inputs and `weights`."""
    if not layer.geometry.weighted:
        windows = _windows(layer, tensors, pad_with="edge")  # A copy never changes a maximum.
        return reduce(np.maximum, (windows[:, :, :, y, x] for y, x in np.ndindex(layer.kernel)))
    if layer.geometry.channelwise:
        source = {name: tensors[name].astype(weights.dtype) for name in layer.inputs}
        return np.einsum("nhwyxc,yxc->nhwc", _windows(layer, source), weights)
    inputs = gather(layer, tensors)
    sums = inputs.reshape(-1, layer.fan_in) @ weights.reshape(-1, layer.outputs)
    return sums.reshape(*inputs.shape[:-1], layer.outputs)


def gather(layer: Wiring, tensors: Tensors) -> np.ndarray:
    """[N, height, width, fan-in]: the inputs that all outputs at a position share, in the order of
    the weights. A channelwise layer has none."""
    if not layer.geometry.windowed:
        return _join([tensors[name].reshape(len(tensors[name]), 1, 1, -1) for name in layer.inputs])
    windows = _windows(layer, tensors)
    return windows.reshape(*windows.shape[:3], layer.fan_in)


def pool_windows(values: np.ndarray, pool: tuple[int, int]) -> list[np.ndarray]:
    """For each position in the pooling window, its value in every window."""
    down, across = pool
    height, width = values.shape[1] // down * down, values.shape[2] // across * across
    return [values[:, y:height:down, x:width:across] for y in range(down) for x in range(across)]


def _join(sources: list[np.ndarray]) -> np.ndarray:
    return sources[0] if len(sources) == 1 else np.concatenate(sources, axis=-1)


def _windows(
    layer: Wiring, tensors: Tensors, pad_with: Literal["constant", "edge"] = "constant"
) -> np.ndarray:
    """A view [N, height, width, kernel height, kernel width, channels] of the padded input."""
    source = _join([tensors[name] for name in layer.inputs])
    top, left, bottom, right = layer.padding
    if any(layer.padding):
        source = np.pad(source, ((0, 0), (top, bottom), (left, right), (0, 0)), pad_with)
    windows = sliding_window_view(source, layer.kernel, axis=(1, 2))
    return windows[:, :: layer.stride[0], :: layer.stride[1]].transpose(0, 1, 2, 4, 5, 3)
