"""Float layers seen channel by channel. Each has one input, as the importer makes them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lanner_model.models.layer import FloatLayer


def full_kernel(weights: np.ndarray, channels: int) -> np.ndarray:
    """A grouped or depthwise kernel, [height, width, channels of a group, outputs], as a full one.

    NeuE has no groups, so the weights between them become zeros. This is the only place that
    knows of groups.
    """
    *kernel, share, outputs = weights.shape
    full = np.zeros((*kernel, channels, outputs))
    if channels % share:
        raise ValueError(f"weights for {share} channels, and an input of {channels}")
    for group, made in enumerate(np.split(np.arange(outputs), channels // share)):
        full[:, :, group * share : (group + 1) * share, made] = weights[..., made]
    return full


def by_channel(layer: FloatLayer, channels: int) -> np.ndarray:
    """The weights as [positions, input channels, outputs], given the input's channels."""
    return layer.weights.reshape(-1, channels, layer.outputs)


def with_channels(layer: FloatLayer, weights: np.ndarray, bias: np.ndarray) -> FloatLayer:
    """The layer with new weights, in the form of `by_channel`, and a new bias."""
    shaped = weights.reshape(*layer.weights.shape[:-2], -1, len(bias))
    return replace(layer, weights=shaped.astype(np.float32), bias=bias.astype(np.float32))


def tied_tensors(layers: Sequence[FloatLayer]) -> list[list[FloatLayer]]:
    """The layers in groups that residuals join. A group's channels must stay in step."""
    first: dict[str, str] = {}
    groups: dict[str, list[FloatLayer]] = {}
    for layer in layers:
        first[layer.name] = layer.name if layer.residual is None else first[layer.residual]
        groups.setdefault(first[layer.name], []).append(layer)
    return list(groups.values())
