"""What an ONNX tensor is in NeuE's terms, and how operators on it become layers.

Most operators of an exported graph do no work of their own on NeuE. Transposes, reshapes and pads
only rearrange values, and normalisations only scale and offset them. So a `Value` is a view: each
of its elements is `gain * draft[index] + offset`, for the output `draft` of some layer. A layer
that reads a view takes the view into its own weights. An activation, pooling or addition joins the
layer that made the view when that is exact; when it is not, a copying layer is put in between.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lanner_model.models.layer import FloatLayer, Shape
from lanner_spec.neue.formats import Activation, Pooling

PADDING = -1
"""The index of an element that padding added."""

Sides = tuple[int, int, int, int]


class Unsupported(Exception):
    """The network does something that NeuE cannot. The message is the cause."""


@dataclass(frozen=True, eq=False)
class Draft:
    """A layer that has no name yet, or with no `layer`, the network's input."""

    shape: Shape
    layer: FloatLayer | None = None
    source: "Draft | None" = None
    residual: "Draft | None" = None

    @property
    def unsigned(self) -> bool:
        return self.layer is None or self.layer.activation is not Activation.IDENTITY


@dataclass(frozen=True, eq=False)
class Value:
    """The three arrays have the tensor's ONNX shape, for a batch of one image."""

    draft: Draft
    index: NDArray[np.int64]
    gain: NDArray[np.float64]
    offset: NDArray[np.float64]
    private: bool = True
    """Nothing else reads `draft`, so changing its layer duplicates no work."""

    def affine(self, gain: np.ndarray | float, offset: np.ndarray | float) -> "Value":
        scaled, moved = self.gain * gain, self.offset * gain + offset
        if scaled.shape != self.index.shape or moved.shape != self.index.shape:
            raise Unsupported("its constant is larger than its input")
        return replace(self, gain=scaled, offset=moved)

    def arranged(self, move: Callable[[np.ndarray], np.ndarray]) -> "Value":
        """The value after `move`, which may select, reorder and pad with zeros."""
        index = move(self.index + 1.0).astype(np.int64) - 1  # So that a zero is `PADDING`.
        return replace(self, index=index, gain=move(self.gain), offset=move(self.offset))


def view(draft: Draft, index: np.ndarray | None = None) -> Value:
    """A draft's own values: as `index` arranges them, or else as 1 x channels x height x width."""
    if index is None:
        index = np.arange(math.prod(draft.shape)).reshape(1, *draft.shape).transpose(0, 3, 1, 2)
    return Value(draft, index, np.ones(index.shape), np.zeros(index.shape))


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
    draft = _draft(value.draft, rows, value.offset.ravel() @ weights + bias)
    return view(draft, np.arange(rows.shape[1]).reshape(*value.index.shape[:-1], -1))


def convolve(
    value: Value,
    weights: np.ndarray,
    bias: np.ndarray,
    stride: tuple[int, int] = (1, 1),
    padding: Sides = (0, 0, 0, 0),
) -> Value:
    """`weights` are [height, width, input channels, outputs]."""
    channels, margins, steps = _as_image(value)
    if value.offset[value.index == PADDING].any():
        raise Unsupported("its input is padded with something other than zeros")
    if steps != (1, 1) and (weights.shape[:2] != (1, 1) or any(padding)):
        return convolve(_laid_out(value), weights, bias, stride, padding)
    stride = stride[0] * steps[0], stride[1] * steps[1]
    weights, channels = weights[:, :, channels != PADDING], channels[channels != PADDING]
    top, left, bottom, right = (a + b for a, b in zip(padding, margins, strict=True))
    gain, offset = _per_channel(value)
    # Padding stands for zero after the offset, so there the offset cannot move into the bias.
    if (top or left or bottom or right) and offset.any():
        value = _copy(value)
        gain, offset = _per_channel(value)
    kernel = np.zeros((*weights.shape[:2], value.draft.shape[2], weights.shape[3]))
    np.add.at(
        np.moveaxis(kernel, 2, 0), channels, np.moveaxis(weights * gain[channels, None], 2, 0)
    )
    bias = bias + np.einsum("hwco,c->o", weights, offset[channels])
    return view(_draft(value.draft, kernel, bias, stride, (top, left, bottom, right)))


def activate(value: Value, activation: Activation) -> Value:
    if (value.index == PADDING).any():
        raise Unsupported("its input is padded")
    value = settle(value)
    if activation is Activation.RELU and value.draft.unsigned and _plain(value):
        return value
    if not (_linear(value) and _plain(value)):
        value = _copy(value)
    return _amend(value, activation=activation)


def clip(value: Value, low: float, high: float) -> Value:
    """A ReLU with a ceiling, between offsets. `high` may be infinite, or on a ReLU, `low`."""
    if low <= 0 and _never_negative(value):
        low = 0.0
    if not -math.inf < low < high:
        raise Unsupported("it has no lower limit below its upper one")
    value = activate(value.affine(1.0, -low), Activation.RELU)
    if high - low < _ceiling(value):
        if not _takes_ceiling(value):
            value = _amend(_copy(value), activation=Activation.RELU)
        value = _amend(value, ceiling=high - low)
    return value.affine(1.0, low)


def saturate(value: Value, low: float, high: float) -> Value:
    """What the range of a quantised tensor does on purpose.

    Quantisers leave out a ReLU or ReLU6 whose work the range does. Other ranges only say how far
    the source's calibration images went, and Lanner measures that again.
    """
    if low != 0 or (_never_negative(value) and not _takes_ceiling(value)):
        return value
    return value if (value.index == PADDING).any() else clip(value, 0.0, high)


def tanh(value: Value) -> Value:
    return activate(value.affine(2.0, 0.0), Activation.SIGMOID).affine(2.0, -1.0)


def pool(value: Value, window: tuple[int, int], pooling: Pooling) -> Value:
    """Pool over windows that do not overlap."""
    channels, margins, steps = _as_image(value)
    if any(margins):
        raise Unsupported("its input is padded")
    if steps != (1, 1) or PADDING in channels:
        return pool(_laid_out(value), window, pooling)
    if window == (1, 1):
        return value
    value = settle(value)
    layer = value.draft.layer
    flipped = pooling is Pooling.MAX and (value.gain < 0).any()
    if flipped or not value.private or layer is None or layer.pool != (1, 1):
        unsigned = value.draft.unsigned and _plain(value)
        value = _copy(value)
        if unsigned:  # ReLU changes nothing here but to keep all eight bits.
            value = _amend(value, activation=Activation.RELU)
    gain, offset = (array[channels, None, None] for array in _per_channel(value))
    pooled = view(_amend(value, pool=window, pooling=pooling).draft)
    return view(pooled.draft, pooled.index[:, channels]).affine(gain, offset)


def add(first: Value, second: Value) -> Value:
    """A residual addition: one side is added in the accumulator of the layer making the other."""
    if first.index.shape != second.index.shape:
        raise Unsupported("it adds tensors of different shapes")
    if not np.array_equal(first.index, second.index) or (first.index == PADDING).any():
        first, second = _aligned(*((first, second) if _whole(first) else (second, first)))

    def takes_residual(value: Value) -> bool:
        layer = value.draft.layer
        whole = layer is not None and layer.pool == (1, 1) and value.draft.residual is None
        return whole and _linear(value) and _plain(value)

    first, second = settle(first), settle(second)
    if not takes_residual(first):
        first, second = (second, first) if takes_residual(second) else (_copy(first), second)
    if not _plain(second) or second.draft.layer is None:
        second = _copy(second)
    return replace(first, draft=replace(first.draft, residual=second.draft))


def settle(value: Value) -> Value:
    """Move the gain and offset into the layer that made the value, where that is exact."""
    layer = value.draft.layer
    if layer is None or _plain(value) or not _linear(value) or value.draft.residual is not None:
        return value
    gain, offset = _per_channel(value)
    if layer.pool != (1, 1) and (gain < 0).any():
        return value
    amended = _amend(value, weights=layer.weights * gain, bias=layer.bias * gain + offset)
    return _unscaled(value, amended.draft)


def _draft(
    source: Draft,
    weights: np.ndarray,
    bias: np.ndarray,
    stride: tuple[int, int] = (1, 1),
    padding: Sides = (0, 0, 0, 0),
) -> Draft:
    layer = FloatLayer(
        name="", inputs=(), weights=weights, bias=bias, stride=stride, padding=padding
    )
    return Draft(layer.output_shape(source.shape), layer, source)


def _amend(value: Value, **changes: object) -> Value:
    draft = value.draft
    assert draft.layer is not None and draft.source is not None
    layer = replace(draft.layer, **changes)  # type: ignore[arg-type]
    shape = layer.output_shape(draft.source.shape)
    return replace(value, draft=replace(draft, layer=layer, shape=shape))


def _copy(value: Value) -> Value:
    """The same value from a new layer of its own, with the gain and offset applied."""
    gain, offset = _per_channel(value)
    flat = value.draft.shape[:2] == (1, 1)
    weights = np.diag(gain) if flat else np.diag(gain)[None, None]
    return _unscaled(value, _draft(value.draft, weights, offset))


def _laid_out(value: Value) -> Value:
    """An NCHW value as the whole output of a new layer."""
    channels = value.index.shape[1]
    return convolve(value, np.eye(channels)[None, None], np.zeros(channels))


def _aligned(whole: Value, other: Value) -> tuple[Value, Value]:
    """Both as the same view of their drafts: `other` is a shortcut that skips or pads."""
    if not _whole(whole):
        raise Unsupported("it adds two tensors that are both cropped or padded")
    places = np.argsort(whole.index.ravel())[view(whole.draft).index]
    copied = _laid_out(other.arranged(lambda array: array.ravel()[places]))
    return whole, view(copied.draft, whole.index)


def _whole(value: Value) -> bool:
    """Whether it shows each of its draft's values once."""
    return np.array_equal(np.sort(value.index.ravel()), np.arange(math.prod(value.draft.shape)))


def _unscaled(value: Value, draft: Draft) -> Value:
    """`value` as a view of a draft that has taken in its gain and offset."""
    padding = np.where(value.index == PADDING, value.offset, 0.0)
    return Value(draft, value.index, np.ones(value.index.shape), padding)


def _plain(value: Value) -> bool:
    real = value.index != PADDING
    return bool((value.gain[real] == 1).all() and not value.offset[real].any())


def _never_negative(value: Value) -> bool:
    return value.draft.unsigned and bool((value.gain >= 0).all() and (value.offset >= 0).all())


def _ceiling(value: Value) -> float:
    layer = value.draft.layer
    return math.inf if layer is None or layer.ceiling is None else layer.ceiling


def _takes_ceiling(value: Value) -> bool:
    """Whether the value is a ReLU's, and a ceiling may be moved ahead of its layer's pooling."""
    layer = value.draft.layer
    if layer is None or not value.private or not _plain(value):
        return False
    return layer.activation is Activation.RELU and layer.pooling is Pooling.MAX


def _linear(value: Value) -> bool:
    """Whether a rising function of the value may be moved ahead of its layer's pooling."""
    layer = value.draft.layer
    if layer is None or not value.private:
        return False
    return layer.activation is Activation.IDENTITY and layer.pooling is Pooling.MAX


def _per_channel(value: Value) -> tuple[np.ndarray, np.ndarray]:
    """The gain and offset of each of the draft's channels."""
    real = value.index != PADDING
    count = value.draft.shape[2]
    channel = value.index[real] % count
    gain, offset = np.ones(count), np.zeros(count)
    gain[channel], offset[channel] = value.gain[real], value.offset[real]
    if (gain[channel] != value.gain[real]).any() or (offset[channel] != value.offset[real]).any():
        raise Unsupported("its input is scaled or offset differently within one channel")
    return gain, offset


def _as_image(value: Value) -> tuple[np.ndarray, Sides, tuple[int, int]]:
    """How an NCHW value shows its draft.

    That is the draft's channel behind each of its channels (or `PADDING`), the padding around the
    image, and the steps down and across if it takes only every so many rows and columns.
    """
    height, width, count = value.draft.shape
    index = value.index
    if index.ndim == 4 and len(index) == 1 and (index != PADDING).any():
        plane = index[0].max(axis=0)
        top, left = (int(at) for at in np.argwhere(plane != PADDING)[0])
        channels = index[0, :, top, left]
        rows, columns = np.divmod(plane[plane != PADDING] // count, width)
        down, across = (
            int(min(set(places) - {0}, default=side))
            for places, side in ((rows.tolist(), height), (columns.tolist(), width))
        )
        if channels.max() < count:
            whole = view(value.draft).index[:, channels, ::down, ::across]
            whole[:, channels == PADDING] = PADDING
            bottom, right = np.subtract(plane.shape, whole.shape[2:]) - (top, left)
            margins = top, left, int(bottom), int(right)
            if min(margins) >= 0 and not (any(margins) and (down, across) != (1, 1)):
                sides = ((0, 0), (0, 0), (top, bottom), (left, right))
                if np.array_equal(index, np.pad(whole, sides, constant_values=PADDING)):
                    return channels, margins, (down, across)
    raise Unsupported("its input is an image that was cropped or reshaped")
