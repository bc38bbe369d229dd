"""The range that a hidden layer's output is given, from its totals on calibration images."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.models.curve import Curve
from lanner_model.models.layer import FloatLayer
from lanner_spec.neue.formats import CURVE_INPUT, CURVE_KNOTS, Activation, Precision, output_limits

_SATURATING = {Precision.INT8: 1e-4, Precision.INT4: 5e-3}
"""The share of calibration values that may saturate. Few levels are better spent on the bulk."""
_PIECES = CURVE_KNOTS - 1
_FLAT = 1 / 1024
"""A curve is flat where it moves by less than this share of its largest value."""


class Extremes:
    """The lowest and highest of many values, as many of each as may saturate and one more."""

    def __init__(self, count: int, precision: Precision) -> None:
        self._kept = int(count * _SATURATING[precision]) + 1
        self._top = self._bottom = np.zeros(0, np.float32)

    def add(self, values: np.ndarray) -> None:
        self._top = self._highest(self._top, values)
        self._bottom = self._highest(self._bottom, -values)

    def _highest(self, known: np.ndarray, values: np.ndarray) -> np.ndarray:
        fresh = values[values > known[0]] if len(known) == self._kept else values.ravel()
        return np.sort(np.concatenate([known, fresh]))[-self._kept :]

    @property
    def low(self) -> float:
        return -float(self._bottom[0])

    @property
    def high(self) -> float:
        return float(self._top[0])

    @property
    def highest(self) -> float:
        return float(self._top[-1])

    @property
    def magnitude(self) -> float:
        """What `high` is of the absolute values, or their largest if that is zero."""
        both = self._highest(self._top, self._bottom)
        return float(max(both[0], 0) or both[-1])


def hidden_scale(layer: FloatLayer, totals: Extremes) -> float:
    """The real value of one unit of the scaled total."""
    if layer.curve is not None:
        low, high = _curved_range(layer.curve, totals)
        # One piece is spare, so that zero can be moved onto a knot.
        return (high - low) / (_PIECES - 1) / CURVE_INPUT.one
    top = totals.magnitude
    if layer.activation is Activation.RELU:
        top = max(totals.high, 0) or max(totals.highest, 0) or top
        if layer.ceiling is not None:
            trained_for_it = layer.output_precision is Precision.INT4
            top = layer.ceiling if trained_for_it else min(top, layer.ceiling)
    return (top or 1.0) / output_limits(layer.activation, False, layer.output_precision)[1]


def fit_curve(
    curve: Curve, totals: Extremes, scale: float
) -> tuple[float, NDArray[np.int16], float]:
    """The real total at the middle knot, the knots, and the real value of one unit of them.

    Zero is a knot, since that is where most curves bend.
    """
    low, high = _curved_range(curve, totals)
    width = scale * CURVE_INPUT.one
    places = (np.floor(low / width) + np.arange(CURVE_KNOTS)) * width
    heights = curve(places)
    used = np.abs(heights[places < high + width]).max()
    signed = heights.min() < -used * _FLAT
    value = Precision.INT8.values(signed)
    unit = float(used or 1.0) / value.max
    knots = np.clip(np.rint(heights / unit), *value.limits).astype(np.int16)
    return float(places[_PIECES // 2]), knots, unit


def _curved_range(curve: Curve, totals: Extremes) -> tuple[float, float]:
    """The totals' range, less any end where the curve is flat: saturation does as well there."""
    places = np.linspace(totals.low, totals.high, 1 << CURVE_INPUT.bits)
    heights = curve(places)
    tolerance = np.abs(heights).max() * _FLAT
    past_start = np.flatnonzero(np.abs(heights - heights[0]) > tolerance)
    before_end = np.flatnonzero(np.abs(heights - heights[-1]) > tolerance)
    if not (len(past_start) and len(before_end)):
        return totals.low - 1, totals.high + 1
    first, last = past_start[0] - 1, before_end[-1] + 1
    return (totals.low, totals.high) if first >= last else (places[first], places[last])
