"""A layer's curve, or the sigmoid, as the straight pieces that the table holds."""

from itertools import pairwise

from lanner_model.models.layer import Layer
from lanner_spec.neue import layout
from lanner_spec.neue.formats import (
    CURVE_INPUT,
    CURVE_KNOTS,
    SCORE,
    SIGMOID_KNOTS,
    VALUE,
    Activation,
)

Piece = tuple[int, int]
"""The start and the rise, as in `layout.PIECE`."""

_STEP = CURVE_INPUT.one
_PER_SIDE = CURVE_KNOTS // 2


def is_curved(layer: Layer) -> bool:
    return layer.activation in (Activation.SIGMOID, Activation.CURVE)


def curve_words(layer: Layer, scores: bool) -> tuple[int, ...]:
    """The table's words for a layer that `is_curved`; `scores` is true in a node's last layer."""
    if layer.knots is None:
        pieces = _sigmoid() if scores else [_as_value(piece) for piece in _sigmoid()]
    else:
        knots = layer.knots.tolist()
        pieces = [(left * _STEP + _STEP // 2, right - left) for left, right in pairwise(knots)]
    in_order = pieces[_PER_SIDE:] + pieces[:_PER_SIDE]
    return tuple(w for start, rise in in_order for w in layout.PIECE.pack(start=start, rise=rise))


def _sigmoid() -> list[Piece]:
    """From left to right. The left half mirrors the right, and so rounds up."""
    knots = [*SIGMOID_KNOTS, *[SCORE.one] * (_PER_SIDE + 1 - len(SIGMOID_KNOTS))]
    right = [(left * _STEP, right - left) for left, right in pairwise(knots)]
    last = _STEP - 1
    left = [(SCORE.one * _STEP - start - rise * last + last, rise) for start, rise in right]
    return left[::-1] + right


def _as_value(piece: Piece) -> Piece:
    """A hidden layer keeps half of the score, and saturates. Every rise is even."""
    start, rise = piece
    return min(start // 2, VALUE.max * _STEP), rise // 2
