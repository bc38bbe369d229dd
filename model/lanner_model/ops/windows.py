"""Which values a layer's outputs see, and their sums, for float and integer layers alike."""

import math
from collections.abc import Mapping
from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike

from lanner_model.models.layer import Wiring

Tensors = Mapping[str, np.ndarray]


def combine(layer: Wiring, tensors: Tensors, weights: np.ndarray) -> np.ndarray:
    """[N, height, width, outputs]: what the layer's geometry makes of its inputs and `weights`."""
    dtype = np.result_type(weights, *(tensors[name] for name in layer.inputs))
    return combine_windows(layer, windows_of(layer, tensors, dtype), weights)


def windows_of(layer: Wiring, tensors: Tensors, dtype: DTypeLike | None = None) -> np.ndarray:
    """A view [N, height, width, kernel height, kernel width, channels] of the padded inputs."""
    return windows_in(layer, padded_inputs(layer, tensors, dtype))


def padded_inputs(layer: Wiring, tensors: Tensors, dtype: DTypeLike | None = None) -> np.ndarray:
    """[N, height, width, channels]: all of the layer's inputs, side by side."""
    sources = [tensors[name] for name in layer.inputs]
    if not layer.geometry.windowed:
        sources = [source.reshape(len(source), 1, 1, -1) for source in sources]
    joined = sources[0] if len(sources) == 1 else np.concatenate(sources, axis=-1)
    return _padded(layer, joined, dtype or joined.dtype)


def windows_in(layer: Wiring, padded: np.ndarray) -> np.ndarray:
    """As `windows_of`, from `padded_inputs`."""
    windows = sliding_window_view(padded, layer.kernel, axis=(1, 2))
    return windows[:, :: layer.stride[0], :: layer.stride[1]].transpose(0, 1, 2, 4, 5, 3)


def combine_windows(layer: Wiring, windows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """As `combine`, from `windows_of`."""
    if not layer.geometry.weighted:
        return reduce(np.maximum, (windows[:, :, :, y, x] for y, x in np.ndindex(layer.kernel)))
    if layer.geometry.channelwise:
        # With weights for a whole row, NumPy's inner loop is longer than the few channels.
        along_row = weights[:, :, None].repeat(windows.shape[2], axis=2)
        return np.einsum("nhwyxc,yxwc->nhwc", windows, along_row)
    sums = window_rows(windows) @ weights.reshape(-1, layer.outputs)
    return sums.reshape(*windows.shape[:3], layer.outputs)


def window_rows(windows: np.ndarray) -> np.ndarray:
    """[windows, fan-in], from `windows_of`."""
    lines = windows.reshape(*windows.shape[:4], -1)
    if lines.strides[-1] == lines.itemsize and not lines.flags.c_contiguous:
        # NumPy copies a line of the kernel sooner as one item than in a short loop.
        items = lines.view((np.void, lines.shape[-1] * lines.itemsize))
        lines = items.copy().view(windows.dtype)
    return lines.reshape(-1, math.prod(windows.shape[3:]))


def gather(layer: Wiring, tensors: Tensors) -> np.ndarray:
    """[N, height, width, fan-in]: the inputs that all outputs at a position share, in the order of
    the weights. A channelwise layer has none."""
    windows = windows_of(layer, tensors)
    return windows.reshape(*windows.shape[:3], layer.fan_in)


def pool_windows(values: np.ndarray, pool: tuple[int, int]) -> list[np.ndarray]:
    """For each position in the pooling window, its value in every window."""
    down, across = pool
    height, width = values.shape[1] // down * down, values.shape[2] // across * across
    return [values[:, y:height:down, x:width:across] for y in range(down) for x in range(across)]


def _padded(layer: Wiring, source: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    if not any(layer.padding):
        return source.astype(dtype, copy=False)
    top, left, bottom, right = layer.padding
    count, height, width, channels = source.shape
    filler = 0 if layer.geometry.weighted else source.min(initial=0)  # It changes no maximum.
    padded = np.full((count, top + height + bottom, left + width + right, channels), filler, dtype)
    padded[:, top : top + height, left : left + width] = source
    return padded
