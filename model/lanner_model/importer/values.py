"""What an ONNX tensor is in NeuE's terms, and how operators on it become layers.

Most operators of an exported graph do no work of their own on NeuE. Transposes, reshapes and pads
only rearrange values, and normalisations only scale and offset them. So a `Value` is a view: each
of its elements is `gain * draft[index] + offset`, for the output `draft` of some layer. A layer
that reads a view takes the view into its own weights. An activation, pooling or addition joins the
layer that made the view when that is exact; when it is not, a copying layer is put in between.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lanner_model.importer import drafts
from lanner_model.importer.drafts import Draft, Pair, Sides
from lanner_model.models.layer import FloatLayer
from lanner_spec.neue.formats import Activation, Pooling

PADDING = -1
"""The index of an element that padding added."""
_SINGLE_PRECISION = 1e-6
"""A file's constants, such as 6 and 1/6, cancel only this well."""


class Unsupported(Exception):
    """The network does something that NeuE cannot. The message is the cause."""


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

    def amended(self, change: Callable[[FloatLayer], FloatLayer]) -> "Value":
        """The same view of the draft after a change to each of its layers."""
        return replace(self, draft=drafts.amend(self.draft, lambda layer, _: change(layer)))

    @property
    def padded(self) -> bool:
        return bool((self.index == PADDING).any())

    @property
    def plain(self) -> bool:
        """Whether it has no gain or offset."""
        real = self.index != PADDING
        unit_gain = (np.abs(self.gain[real] - 1) < _SINGLE_PRECISION).all()
        return bool(unit_gain and not self.offset[real].any())

    @property
    def never_negative(self) -> bool:
        return self.draft.unsigned and bool((self.gain >= 0).all() and (self.offset >= 0).all())

    @property
    def linear(self) -> bool:
        """Whether a rising function of it may join its layers, ahead of their pooling."""
        return self.takes(
            lambda layer: (layer.activation, layer.pooling) == (Activation.IDENTITY, Pooling.MAX)
        )

    def takes(self, suits: Callable[[FloatLayer], bool]) -> bool:
        """Whether its layers may be amended, and each of them `suits`."""
        layers = self.draft.layers
        changeable = self.private and bool(layers)
        return changeable and all(layer.geometry.weighted and suits(layer) for layer in layers)


def view(draft: Draft, index: np.ndarray | None = None) -> Value:
    """A draft's own values: as `index` arranges them, or else as 1 x channels x height x width."""
    if index is None:
        index = np.arange(math.prod(draft.shape)).reshape(1, *draft.shape).transpose(0, 3, 1, 2)
    return Value(draft, index, np.ones(index.shape), np.zeros(index.shape))


def concatenate(parts: Sequence[Value], axis: int) -> Value:
    """A view of the parts' drafts side by side. It takes no layer: a reader reads them all."""
    parts = [copy(part) if part.draft.is_input else part for part in parts]
    if len({part.draft.shape[:2] for part in parts}) > 1:
        raise Unsupported("it joins layers whose outputs differ in height or width")
    joined = drafts.join([part.draft for part in parts])
    indices, start = [], 0
    for part in parts:
        position, channel = np.divmod(part.index, part.draft.shape[2])
        moved = position * joined.shape[2] + start + channel
        indices.append(np.where(part.index == PADDING, PADDING, moved))
        start += part.draft.shape[2]
    return Value(
        joined,
        np.concatenate(indices, axis),
        np.concatenate([part.gain for part in parts], axis),
        np.concatenate([part.offset for part in parts], axis),
        private=all(part.private for part in parts),
    )


def settle(value: Value) -> Value:
    """Move the gain and offset into the layers that made the value, where that is exact."""
    draft = value.draft
    if value.plain or not value.linear or any(part.residual for part, _ in draft.pieces()):
        return value
    gain, offset = per_channel(value)
    if any(layer.pool != (1, 1) for layer in draft.layers) and (gain < 0).any():
        return value

    def scaled(layer: FloatLayer, channels: slice) -> FloatLayer:
        bias = layer.bias * gain[channels] + offset[channels]
        return replace(layer, weights=layer.weights * gain[channels], bias=bias)

    return _unscaled(value, drafts.amend(draft, scaled))


def shared(value: Value) -> Value:
    """The value, for several readers."""
    return replace(settle(value), private=False)


def copy(value: Value) -> Value:
    """The same value from new layers of its own, with the gain and offset applied."""
    gain, offset = per_channel(value)
    return _unscaled(value, drafts.depthwise(value.draft, gain[None, None], offset))


def per_channel(value: Value) -> tuple[np.ndarray, np.ndarray]:
    """The gain and offset of each of the draft's channels."""
    real = value.index != PADDING
    count = value.draft.shape[2]
    channel = value.index[real] % count
    gain, offset = np.ones(count), np.zeros(count)
    gain[channel], offset[channel] = value.gain[real], value.offset[real]
    if (gain[channel] != value.gain[real]).any() or (offset[channel] != value.offset[real]).any():
        raise Unsupported("its input is scaled or offset differently within one channel")
    return gain, offset


def as_image(value: Value) -> tuple[np.ndarray, Sides, Pair]:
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


def _unscaled(value: Value, draft: Draft) -> Value:
    """`value` as a view of a draft that has taken in its gain and offset."""
    padding = np.where(value.index == PADDING, value.offset, 0.0)
    return Value(draft, value.index, np.ones(value.index.shape), padding)
