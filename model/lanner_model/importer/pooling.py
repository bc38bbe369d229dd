"""Pooling: as the last step of a layer where its windows tile the image, or else as layers."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import itemgetter

import numpy as np

from lanner_model.importer import drafts
from lanner_model.importer.drafts import Draft, Pair, Sides
from lanner_model.importer.linear import add, as_channels, depthwise
from lanner_model.importer.values import (
    PADDING,
    Unsupported,
    Value,
    copy,
    per_channel,
    settle,
    shared,
    view,
)
from lanner_spec.neue.formats import MAX_KERNEL, MAX_POOL, Pooling


@dataclass(frozen=True)
class Axis:
    """The windows along one side of an image."""

    side: int
    window: int
    stride: int
    before: int
    after: int
    """The padding that the file states."""
    round_up: bool
    """A last window may hang over that padding, if it starts within the image."""

    @property
    def starts(self) -> np.ndarray:
        last = self.side + self.after - self.window
        if self.round_up:
            last = min(last + self.stride - 1, self.side - 1)
        return np.arange(-self.before, last + 1, self.stride)

    @property
    def overhang(self) -> int:
        """How far the last window passes the image."""
        return max(int(self.starts[-1]) + self.window - self.side, 0)

    @property
    def tiles(self) -> bool:
        return np.array_equal(self.starts, self.window * np.arange(self.side // self.window))

    def counts(self, with_padding: bool) -> np.ndarray:
        """What an average divides each window by."""
        low, high = (-self.before, self.side + self.after) if with_padding else (0, self.side)
        return np.minimum(self.starts + self.window, high) - np.maximum(self.starts, low)


def pool(value: Value, rows: Axis, columns: Axis, pooling: Pooling, with_padding: bool) -> Value:
    """`with_padding` says whether an average counts the padding's zeros."""
    kernel, stride = (rows.window, columns.window), (rows.stride, columns.stride)
    padding = rows.before, columns.before, rows.overhang, columns.overhang
    if rows.tiles and columns.tiles and not any(as_channels(value)[2]):
        return pool_tiles(value, kernel, pooling)
    if max(kernel) > MAX_KERNEL:
        cause = f"windows that overlap or are padded have sides up to {MAX_KERNEL}"
        raise Unsupported(f"its window is {kernel[0]}x{kernel[1]}; {cause}")
    if pooling is Pooling.MAX:
        return _maximum(value, kernel, stride, padding)
    counts = rows.counts(with_padding), columns.counts(with_padding)
    channels = value.index.shape[1]
    weights = np.full((*kernel, channels), 1 / math.prod(each.min() for each in counts))
    value = depthwise(value, weights, np.zeros(channels), stride, padding)
    for axis, each in enumerate(counts):
        value = _divide_by_counts(value, axis, each)
    return value


def pool_tiles(value: Value, window: Pair, pooling: Pooling) -> Value:
    """Pool over windows that do not overlap."""
    value, channels, margins = as_channels(value)
    if any(margins):
        raise Unsupported("its input is padded")
    if window == (1, 1):
        return value
    if math.prod(window) > MAX_POOL:
        return pool_tiles(pool_tiles(value, (window[0], 1), pooling), (1, window[1]), pooling)
    value = settle(value)
    flipped = pooling is Pooling.MAX and (value.gain < 0).any()
    if flipped or not value.takes(lambda layer: layer.pool == (1, 1)):
        value = copy(value)
    pooled = value.amended(lambda layer: replace(layer, pool=window, pooling=pooling))
    return _seen_as(pooled.draft, value, channels)


def pool_axes(value: Value, axes: tuple[int, ...], pooling: Pooling) -> Value:
    """Pool `axes` away. They must run over whole rows, columns or both, in any arrangement."""
    height, width, _ = shape = value.draft.shape
    moved = np.moveaxis(value.index, axes, range(-len(axes), 0))
    pooled = np.sort(moved.reshape(*moved.shape[: moved.ndim - len(axes)], -1))
    places = np.arange(math.prod(shape)).reshape(shape)
    for down, across in ((height, width), (height, 1), (1, width)) * (not value.padded):
        window = places[:down, :across, 0].ravel()
        row, column, channel = np.unravel_index(pooled[..., 0], shape)
        whole = not (row % down).any() and not (column % across).any()
        if whole and np.array_equal(pooled, pooled[..., :1] + window):
            gain, offset = (array[:, None, None] for array in per_channel(value))
            image = replace(view(value.draft).affine(gain, offset), private=value.private)
            picks = 0, channel, row // down, column // across
            return pool_tiles(image, (down, across), pooling).arranged(itemgetter(picks))
    raise Unsupported("only a reduction over height, width or both is supported")


def _maximum(value: Value, kernel: Pair, stride: Pair, padding: Sides) -> Value:
    value, channels, margins = as_channels(value)
    # The layer leaves its padding out, which is the same as zeros only if nothing is below them.
    if any(margins) and (not value.never_negative or value.offset[value.index == PADDING].any()):
        raise Unsupported("its input is padded, and may be less than the padding")
    value = settle(value)
    if (value.gain < 0).any():
        value = copy(value)
    top, left, bottom, right = (a + b for a, b in zip(padding, margins, strict=True))
    pooled = drafts.maximum(value.draft, kernel, stride, (top, left, bottom, right))
    return _seen_as(pooled, value, channels)


def _seen_as(pooled: Draft, value: Value, channels: np.ndarray) -> Value:
    """`pooled` with the channels, gains and offsets that `value` had before pooling."""
    gain, offset = (array[channels, None, None] for array in per_channel(value))
    return view(pooled, view(pooled).index[:, channels]).affine(gain, offset)


def _divide_by_counts(value: Value, axis: int, counts: np.ndarray) -> Value:
    """Turn sums over the least of `counts` into sums over each one's own.

    A layer treats all positions alike, and only windows at the edges count fewer values. So the
    inner positions are cut out, padded back with zeros, and a share of them is taken off.
    """
    levels = np.unique(counts)
    sums = value = shared(value) if len(levels) > 1 else value
    for fewer, more in pairwise(levels):
        inner = np.flatnonzero(counts >= more)
        before, after = int(inner[0]), len(counts) - 1 - int(inner[-1])
        cut = _shift(sums, axis, before + after + 1, before, padding=0)
        restored = _shift(cut, axis, before + after + 1, after, padding=before + after)
        value = add(restored.affine(levels[0] / more - levels[0] / fewer, 0.0), value)
    return value


def _shift(value: Value, axis: int, length: int, place: int, padding: int) -> Value:
    """A kernel of `length` along `axis` that picks its input at `place`."""
    channels = value.index.shape[1]
    weights = np.expand_dims(np.outer(np.arange(length) == place, np.ones(channels)), 1 - axis)
    sides = (0, padding, 0, padding) if axis else (padding, 0, padding, 0)
    return depthwise(value, weights, np.zeros(channels), padding=sides)
