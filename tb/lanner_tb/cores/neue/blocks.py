"""Random networks from the blocks that mobile networks are made of, in both precisions.

block_model(seed, images)                        a few blocks of any kind
block_model(seed, images, [depthwise_block])     blocks of the given kinds only
"""

from collections.abc import Callable, Sequence

import numpy as np

from lanner_model.models.curve import Curve
from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_spec.neue.formats import MAX_KERNEL, MAX_STRIDE, Activation, Pooling, Precision
from lanner_tb.chance import Random, between, in_turn
from lanner_tb.cores.neue.trees import IDENTITY, RELU, SIGMOID, Maker, Wiring, pair

Block = Callable[[Maker, str], str]
"""Adds layers that read the named tensor, and returns the name of their output."""

CURVES = (
    Curve("hard_swish"),
    Curve("silu"),
    Curve("leaky_relu", 0.1),
    Curve("leaky_relu", -0.5),
)
_CHANNELS = (1, 3, 8, 15, 16, 17, 32, 33, 40)
"""On both sides of every number of lanes."""
_FOUR_BIT_CHANNELS = (3, 8, 16, 17, 32, 32, 48, 64)
_LARGE_KERNEL_CHANNELS = 8
"""With more, a 7x7 convolution would not fit a small build."""


def depthwise_block(make: Maker, source: str) -> str:
    """One depthwise layer with any window, or one that keeps the shape and adds its input."""
    if source != PIXELS and make.rng.random() < 0.3:
        activation = _activation(make.rng)
        return make.depthwise(source, 3, activation, padding=(1, 1, 1, 1), residual=source)
    kernel, wiring = _window(make, source)
    activation = SIGMOID if make.rng.random() < 0.1 else _activation(make.rng)
    ceiling = 1.5 if activation is RELU and make.rng.random() < 0.5 else None
    return make.depthwise(source, kernel, activation, **wiring | {"ceiling": ceiling})


def max_pool_block(make: Maker, source: str) -> str:
    kernel, wiring = _window(make, source, pooled=0)
    return make.max_pool(source, kernel, wiring["stride"], wiring["padding"])


def joined_block(make: Maker, source: str) -> str:
    """A convolution of two or three tensors, of which one may be the block's own input."""
    rng = make.rng
    branches = [source] if rng.random() < 0.5 else []
    while len(branches) < between(rng, 2, 3):
        branches.append(make.conv(source, 1, _channels(rng, most=17), _activation(rng)))
    kernel, wiring = _window(make, source, most=3)
    return make.conv(branches[::-1], kernel, _channels(rng, most=17), _activation(rng), **wiring)


def curve_block(make: Maker, source: str) -> str:
    """A layer with a curve. Some curves fall in places, so that pooling has to follow them."""
    rng = make.rng
    kernel, wiring = _window(make, source, most=2, pooled=0.8)
    wiring["curve"] = CURVES[rng.integers(len(CURVES))]
    if source != PIXELS and rng.random() < 0.25:
        return make.conv(source, 1, make.shape(source)[2], curve=wiring["curve"], residual=source)
    return make.conv(source, kernel, _channels(rng), **wiring)


def large_kernel_block(make: Maker, source: str) -> str:
    if make.shape(source)[2] > _LARGE_KERNEL_CHANNELS:
        source = make.conv(source, 1, between(make.rng, 1, _LARGE_KERNEL_CHANNELS))
    kernel, wiring = _window(make, source, least=4)
    return make.conv(source, kernel, _channels(make.rng, most=17), _activation(make.rng), **wiring)


def four_bit_block(make: Maker, source: str) -> str:
    """A 4-bit tensor, and a layer that reads it: mostly with 4-bit weights."""
    rng = make.rng
    channels = int(rng.choice(_FOUR_BIT_CHANNELS))
    small = make.conv(
        source, 1, channels, weight_precision=_precision(rng), output_precision=Precision.INT4
    )
    kernel, wiring = _window(make, small, most=3)
    wiring |= {"weight_precision": _precision(rng, 0.8), "output_precision": _precision(rng)}
    if rng.random() < 0.25:
        wiring |= {"stride": (1, 1), "padding": (0, 0, 0, 0), "pool": (1, 1), "residual": small}
        return make.conv(small, 1, channels, **wiring)
    return make.conv(small, kernel, int(rng.choice(_FOUR_BIT_CHANNELS[:-2])), **wiring)


def channelwise_four_bit_block(make: Maker, source: str) -> str:
    """Max pooling hands a 4-bit tensor on to a depthwise layer."""
    rng = make.rng
    small = make.conv(source, 1, _channels(rng), output_precision=Precision.INT4)
    small = max_pool_block(make, small)
    kernel, wiring = _window(make, small)
    wiring |= {"weight_precision": _precision(rng), "output_precision": _precision(rng)}
    return make.depthwise(small, kernel, **wiring)


BLOCKS: tuple[Block, ...] = (
    depthwise_block,
    max_pool_block,
    joined_block,
    curve_block,
    large_kernel_block,
    four_bit_block,
    channelwise_four_bit_block,
)


def block_model(
    seed: int, images: np.ndarray, blocks: Sequence[Block] = BLOCKS, depth: int = 3
) -> FalconModel:
    """One node. The kinds of block take turns, from one that goes round with `seed`."""
    make = Maker(seed, images)
    rng, source = make.rng, PIXELS
    if rng.random() < 0.8:
        source = make.conv(PIXELS, between(rng, 1, 2), _channels(rng), _activation(rng))
    for turn in range(depth):
        source = in_turn(blocks, seed + turn)(make, source)
    if four_bit_block in blocks and rng.random() < 0.3:
        source = make.dense(source, 5, weight_precision=Precision.INT4)
    make.dense(source, between(rng, 2, 5), IDENTITY)
    return make.model([make.node()])


def _window(
    make: Maker, source: str, least: int = 1, most: int = MAX_KERNEL, pooled: float = 0.4
) -> tuple[tuple[int, int], Wiring]:
    """A kernel, perhaps larger than `source`, with strides and padding. `pooled` is a chance."""
    rng = make.rng
    kernel, stride, before, after, outputs = [], [], [], [], []
    for side in make.shape(source)[:2]:
        kernel.append(between(rng, least, most))
        stride.append(int(rng.choice([1, 1, 1, 1, 2, 2, 3, MAX_STRIDE])))
        before.append(between(rng, 0, kernel[-1] - 1))
        after.append(between(rng, max(kernel[-1] - side - before[-1], 0), kernel[-1] - 1))
        outputs.append((before[-1] + side + after[-1] - kernel[-1]) // stride[-1] + 1)
    wiring: Wiring = {"stride": pair(stride), "padding": (*pair(before), *pair(after))}
    if rng.random() < pooled:
        wiring["pool"] = pair(min(between(rng, 1, 3), side) for side in outputs)
        wiring["pooling"] = Pooling(between(rng, 0, 1))
    return pair(kernel), wiring


def _channels(random: Random, most: int = max(_CHANNELS)) -> int:
    return int(random.choice([count for count in _CHANNELS if count <= most]))


def _activation(random: Random) -> Activation:
    return RELU if random.random() < 0.6 else IDENTITY


def _precision(random: Random, share_of_four: float = 0.5) -> Precision:
    return Precision.INT4 if random.random() < share_of_four else Precision.INT8
