"""Which values a layer's outputs see. It moves data only, for float and integer layers alike."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lanner_model.models.layer import Wiring


def gather(layer: Wiring, tensors: Mapping[str, np.ndarray]) -> np.ndarray:
    """[N, height, width, fan-in]: each output position's inputs, in the order of the weights."""
    sources = [tensors[name] for name in layer.inputs]
    if layer.dense:
        flat = [source.reshape(len(source), 1, 1, -1) for source in sources]
        return flat[0] if len(flat) == 1 else np.concatenate(flat, axis=-1)
    top, left, bottom, right = layer.padding
    padded = np.pad(sources[0], ((0, 0), (top, bottom), (left, right), (0, 0)))
    windows = sliding_window_view(padded, layer.weights.shape[:2], axis=(1, 2))
    windows = windows[:, :: layer.stride[0], :: layer.stride[1]].transpose(0, 1, 2, 4, 5, 3)
    return windows.reshape(*windows.shape[:3], layer.fan_in)


def pool_windows(values: np.ndarray, pool: tuple[int, int]) -> list[np.ndarray]:
    """For each position in the pooling window, its value in every window."""
    down, across = pool
    height, width = values.shape[1] // down * down, values.shape[2] // across * across
    return [values[:, y:height:down, x:width:across] for y in range(down) for x in range(across)]
