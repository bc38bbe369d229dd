"""Float layers seen channel by channel, whatever their geometry."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from lanner_model.models.falcon import PIXELS
from lanner_model.models.layer import FloatLayer

Blocks = dict[str, np.ndarray]
"""A layer's weights on each of its inputs, as [positions, input channels, outputs].

A channelwise layer's are [positions, 1, outputs]. One without weights has a 1 for each output.
"""


def channel_counts(layers: Sequence[FloatLayer]) -> dict[str, int]:
    return {PIXELS: 3} | {layer.name: layer.outputs for layer in layers}


def blocks_of(layer: FloatLayer, channels: Mapping[str, int]) -> Blocks:
    """`channels` has the count of each tensor."""
    geometry, outputs = layer.geometry, layer.outputs
    if geometry.channelwise:
        weights = layer.weights if geometry.weighted else np.ones(outputs)
        return {layer.inputs[0]: weights.reshape(-1, 1, outputs)}
    counts = np.array([channels[name] for name in layer.inputs])
    # A dense layer's inputs follow each other; a convolution's take turns at each position.
    positions = 1 if geometry.windowed else layer.fan_in // counts.sum()
    parts = np.split(layer.weights, np.cumsum(counts * positions)[:-1], axis=-2)
    shaped = (part.reshape(-1, n, outputs) for part, n in zip(parts, counts, strict=True))
    return dict(zip(layer.inputs, shaped, strict=True))


def with_blocks(layer: FloatLayer, blocks: Blocks, bias: np.ndarray) -> FloatLayer:
    """The layer of the same kind on the inputs of `blocks`, with those weights."""
    geometry, outputs = layer.geometry, len(bias)
    if not geometry.weighted:
        weights = np.zeros((*layer.weights.shape[:-1], outputs))
    elif geometry.channelwise:
        weights = next(iter(blocks.values())).reshape(*layer.kernel, outputs)
    else:
        shape = *layer.weights.shape[:-2], -1, outputs
        weights = np.concatenate([block.reshape(shape) for block in blocks.values()], axis=-2)
    return replace(
        layer,
        inputs=tuple(blocks),
        weights=weights.astype(np.float32),
        bias=bias.astype(np.float32),
    )


def along_inputs(layer: FloatLayer, per_channel: np.ndarray) -> np.ndarray:
    """A number for each input channel, shaped to meet that channel's weights in a block."""
    return per_channel if layer.geometry.channelwise else per_channel[:, None]


def sum_by_input(layer: FloatLayer, block: np.ndarray) -> np.ndarray:
    """For each input channel, the sum of the block's entries that read it."""
    return block.sum(axis=(0, 1) if layer.geometry.channelwise else (0, 2))


def tied_tensors(
    layers: Sequence[FloatLayer], follows_input: Callable[[FloatLayer], bool]
) -> list[list[FloatLayer]]:
    """The layers in groups whose channels must stay in step.

    A layer is tied to its residual, and to its input if it `follows_input`.
    """
    groups: dict[str, list[FloatLayer]] = {}
    for layer in layers:
        ties = [layer.residual, layer.inputs[0] if follows_input(layer) else None]
        members = {one.name: one for name in ties if name for one in groups[name]}
        group = [*members.values(), layer]
        groups |= dict.fromkeys((one.name for one in group), group)
    return [group for name, group in groups.items() if group[-1].name == name]
