"""Layers in the making: a graph of float layers that have no names yet.

Drafts never change. Amending one gives a new draft, and those that no output needs are dropped.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lanner_model.models.layer import FloatLayer, Shape, max_pool
from lanner_spec.neue.formats import Activation

Pair = tuple[int, int]
Sides = tuple[int, int, int, int]
NO_PADDING = (0, 0, 0, 0)


@dataclass(frozen=True, eq=False)
class Draft:
    """A layer's output, or several such `parts` joined channel by channel, or else the input."""

    shape: Shape
    layer: FloatLayer | None = None
    source: "Draft | None" = None
    residual: "Draft | None" = None
    parts: "tuple[Draft, ...]" = ()

    @property
    def is_input(self) -> bool:
        return self.layer is None and not self.parts

    @property
    def layers(self) -> list[FloatLayer]:
        """Those that make it."""
        return [part.layer for part, _ in self.pieces() if part.layer is not None]

    def pieces(self) -> Iterator[tuple["Draft", slice]]:
        """Each part, or the draft itself, and the channels that it gives."""
        start = 0
        for part in self.parts or (self,):
            yield part, slice(start, start + part.shape[2])
            start += part.shape[2]

    @cached_property
    def unsigned(self) -> bool:
        """Whether no image can make it negative."""
        layer = self.layer
        if layer is None:
            return all(part.unsigned for part in self.parts)
        if layer.activation is not Activation.IDENTITY:
            return layer.activation is not Activation.CURVE
        rising = not ((layer.weights < 0).any() or (layer.bias < 0).any())
        return rising and all(draft.unsigned for draft in (self.source, self.residual) if draft)


def join(drafts: Sequence[Draft]) -> Draft:
    """Of layers' outputs with one height and width."""
    parts = tuple(part for draft in drafts for part, _ in draft.pieces())
    height, width, _ = parts[0].shape
    channels = sum(part.shape[2] for part in parts)
    return Draft((height, width, channels), parts=parts) if len(parts) > 1 else parts[0]


def weighted(
    source: Draft,
    weights: np.ndarray,
    bias: np.ndarray,
    stride: Pair = (1, 1),
    padding: Sides = NO_PADDING,
) -> Draft:
    """A layer of the geometry that `weights` have."""
    window = FloatLayer(
        name="", inputs=(), weights=weights, bias=bias, stride=stride, padding=padding
    )
    return _on(source, window)


def depthwise(
    source: Draft,
    weights: np.ndarray,
    bias: np.ndarray,
    stride: Pair = (1, 1),
    padding: Sides = NO_PADDING,
) -> Draft:
    """One depthwise layer for each part. The input's channels may be mixes of red, green and
    blue, so there it is a convolution."""
    if source.is_input:
        return weighted(source, weights[..., None] * np.eye(len(bias)), bias, stride, padding)
    return join(
        [
            weighted(part, weights[..., channels], bias[channels], stride, padding)
            for part, channels in source.pieces()
        ]
    )


def maximum(source: Draft, kernel: Pair, stride: Pair, padding: Sides) -> Draft:
    """One layer of max pooling for each part."""
    if source.is_input:
        channels = source.shape[2]
        source = depthwise(source, np.ones((1, 1, channels)), np.zeros(channels))
    parts = [part for part, _ in source.pieces()]
    return join([_on(p, max_pool("", "", p.shape[2], kernel, stride, padding)) for p in parts])


def amend(draft: Draft, change: Callable[[FloatLayer, slice], FloatLayer]) -> Draft:
    """Change each layer that makes the draft, given the channels that it makes."""
    amended = []
    for part, channels in draft.pieces():
        assert part.layer is not None and part.source is not None
        changed = _on(part.source, change(part.layer, channels))
        amended.append(replace(changed, residual=part.residual))
    return join(amended)


def _on(source: Draft, layer: FloatLayer) -> Draft:
    return Draft(layer.output_shape(source.shape), layer, source)
