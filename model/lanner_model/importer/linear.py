"""Operators that are linear in the image: products with constant weights, and sums."""

import math
from dataclasses import replace

import numpy as np

from lanner_model.importer import drafts
from lanner_model.importer.drafts import NO_PADDING, Pair, Sides
from lanner_model.importer.values import (
    PADDING,
    Unsupported,
    Value,
    as_image,
    concatenate,
    copy,
    per_channel,
    settle,
    shared,
    view,
)
from lanner_spec.neue.formats import MAX_KERNEL

_MOST_DEPTHWISE_LAYERS = 8
"""A depthwise convolution takes a layer for each step of its depth multiplier."""


def dense(value: Value, weights: np.ndarray, bias: np.ndarray | float) -> Value:
    """`value @ weights + bias`, for one row, or for an image with its channels last."""
    if value.index.size != value.index.shape[-1]:
        if value.index.ndim != 4:
            raise Unsupported("its input is not flat")
        planar = value.arranged(lambda array: array.transpose(0, 3, 1, 2))
        mixed = convolve(planar, weights[None, None], bias + np.zeros(weights.shape[1]))
        return mixed.arranged(lambda array: array.transpose(0, 2, 3, 1))
    index, real = value.index.ravel(), value.index.ravel() != PADDING
    rows = np.zeros((math.prod(value.draft.shape), weights.shape[1]))
    np.add.at(rows, index[real], (weights * value.gain.reshape(-1, 1))[real])
    draft = drafts.weighted(value.draft, rows, value.offset.ravel() @ weights + bias)
    return view(draft, np.arange(rows.shape[1]).reshape(*value.index.shape[:-1], -1))


def convolve(
    value: Value,
    weights: np.ndarray,
    bias: np.ndarray,
    stride: Pair = (1, 1),
    padding: Sides = NO_PADDING,
) -> Value:
    """`weights` are [height, width, input channels, outputs]."""
    channels, margins, steps = as_image(value)
    if steps != (1, 1) and (weights.shape[:2] != (1, 1) or any(padding)):
        return convolve(laid_out(value), weights, bias, stride, padding)
    stride = stride[0] * steps[0], stride[1] * steps[1]
    weights, channels = weights[:, :, channels != PADDING], channels[channels != PADDING]
    value, padding = _with_padding(value, padding, margins)
    gain, offset = per_channel(value)
    kernel = np.zeros((*weights.shape[:2], value.draft.shape[2], weights.shape[3]))
    np.add.at(
        np.moveaxis(kernel, 2, 0), channels, np.moveaxis(weights * gain[channels, None], 2, 0)
    )
    bias = bias + np.einsum("hwco,c->o", weights, offset[channels])
    return view(drafts.weighted(value.draft, kernel, bias, stride, padding))


def convolve_in_parts(
    value: Value, weights: np.ndarray, bias: np.ndarray, stride: Pair, padding: Sides
) -> Value:
    """As `convolve_groups`. A long kernel is the sum of its two ends, each with less padding."""
    for axis, side in enumerate(weights.shape[:2]):
        if (excess := side - MAX_KERNEL) > 0:
            value, ends = shared(value), []
            for start, less_padded in ((0, axis + 2), (excess, axis)):
                end = weights.take(range(start, start + MAX_KERNEL), axis)
                if start:  # The first end has taken the bias, and the weights that both span.
                    np.moveaxis(end, axis, 0)[: MAX_KERNEL - excess], bias = 0, np.zeros_like(bias)
                top, left, bottom, right = (
                    margin - excess * (n == less_padded) for n, margin in enumerate(padding)
                )
                ends.append(convolve_in_parts(value, end, bias, stride, (top, left, bottom, right)))
            return add(*ends)
    return convolve_groups(value, weights, bias, stride, padding)


def convolve_groups(
    value: Value, weights: np.ndarray, bias: np.ndarray, stride: Pair, padding: Sides
) -> Value:
    """`weights` are [height, width, channels of a group, outputs].

    NeuE has no groups but depthwise ones, so the weights between others become zeros.
    """
    height, width, share, outputs = weights.shape
    channels = value.index.shape[1]
    groups = channels // share
    if channels % share or outputs % groups:
        raise ValueError(f"weights for {share} channels, and an input of {channels}")
    multiplier = outputs // groups
    mixed = value.draft.is_input or channels == 1
    if share == 1 and multiplier <= _MOST_DEPTHWISE_LAYERS and not mixed:
        steps = [slice(first, None, multiplier) for first in range(multiplier)]
        parts = [depthwise(value, weights[:, :, 0, s], bias[s], stride, padding) for s in steps]
        order = np.arange(outputs).reshape(multiplier, channels).T.ravel()
        return concatenate(parts, axis=1).arranged(lambda array: array[:, order])
    full = np.zeros((height, width, channels, outputs))
    for group, made in enumerate(np.split(np.arange(outputs), groups)):
        full[:, :, group * share : (group + 1) * share, made] = weights[..., made]
    return convolve(value, full, bias, stride, padding)


def depthwise(
    value: Value,
    weights: np.ndarray,
    bias: np.ndarray,
    stride: Pair = (1, 1),
    padding: Sides = NO_PADDING,
) -> Value:
    """`weights` are [height, width, channels]."""
    value, channels, margins = as_channels(value)
    value, padding = _with_padding(value, padding, margins)
    gain, offset = per_channel(value)
    kernel, own_bias = np.zeros((*weights.shape[:2], len(gain))), np.zeros(len(gain))
    kernel[..., channels], own_bias[channels] = weights, bias
    own_bias += kernel.sum(axis=(0, 1)) * offset
    made = view(drafts.depthwise(value.draft, kernel * gain, own_bias, stride, padding))
    return view(made.draft, made.index[:, channels])


def add(first: Value, second: Value) -> Value:
    """A residual addition: one side is added in the accumulator of the layer making the other."""
    if first.index.shape != second.index.shape:
        raise Unsupported("it adds tensors of different shapes")
    first, second = _of_one_layer(first), _of_one_layer(second)
    if not np.array_equal(first.index, second.index) or first.padded:
        first, second = _aligned(*((first, second) if _whole(first) else (second, first)))

    def takes_residual(value: Value) -> bool:
        unpooled = value.takes(lambda layer: layer.pool == (1, 1))
        return unpooled and value.draft.residual is None and value.linear and value.plain

    def fan_in(value: Value) -> int:
        return value.draft.layers[0].fan_in if takes_residual(value) else 0

    # Reading a residual takes cycles, which a long sum hides.
    first, second = sorted((settle(first), settle(second)), key=fan_in, reverse=True)
    if not takes_residual(first):
        first = copy(first)
    if not second.plain or second.draft.is_input:
        second = copy(second)
    return replace(first, draft=replace(first.draft, residual=second.draft))


def laid_out(value: Value) -> Value:
    """An NCHW value as the whole output of a new layer."""
    channels = value.index.shape[1]
    return convolve(value, np.eye(channels)[None, None], np.zeros(channels))


def as_channels(value: Value) -> tuple[Value, np.ndarray, Sides]:
    """An NCHW value as whole channels of its draft, each at most once; those; and its padding."""
    channels, margins, steps = as_image(value)
    if steps != (1, 1) or PADDING in channels or len(set(channels)) < len(channels):
        return as_channels(laid_out(value))
    return value, channels, margins


def _with_padding(value: Value, padding: Sides, margins: Sides) -> tuple[Value, Sides]:
    """The value, fit to be read by a layer that pads it; and all of that padding."""
    if value.offset[value.index == PADDING].any():
        raise Unsupported("its input is padded with something other than zeros")
    top, left, bottom, right = (a + b for a, b in zip(padding, margins, strict=True))
    # Padding stands for zero after the offset, so there the offset cannot move into the bias.
    if (top or left or bottom or right) and value.offset.any():
        value = copy(value)
    return value, (top, left, bottom, right)


def _of_one_layer(value: Value) -> Value:
    """A residual is one tensor, so joined ones are copied into one."""
    draft = value.draft
    if not draft.parts:
        return value
    channels = draft.shape[2]
    merged = drafts.weighted(draft, np.eye(channels)[None, None], np.zeros(channels))
    return replace(value, draft=merged, private=True)


def _aligned(whole: Value, other: Value) -> tuple[Value, Value]:
    """Both as the same view of their drafts: `other` is a shortcut that skips or pads."""
    if not _whole(whole):
        raise Unsupported("it adds two tensors that are both cropped or padded")
    places = np.argsort(whole.index.ravel())[view(whole.draft).index]
    copied = laid_out(other.arranged(lambda array: array.ravel()[places]))
    return whole, view(copied.draft, whole.index)


def _whole(value: Value) -> bool:
    """Whether it shows each of its draft's values once."""
    return np.array_equal(np.sort(value.index.ravel()), np.arange(math.prod(value.draft.shape)))
