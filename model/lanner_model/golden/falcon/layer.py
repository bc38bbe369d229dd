"""One layer in integers, bit for bit as NeuE computes it."""

import math
from collections.abc import Callable, Mapping
from functools import cache, partial, reduce
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from lanner_model.models.layer import Layer
from lanner_model.ops.windows import (
    combine_windows,
    padded_inputs,
    pool_windows,
    window_rows,
    windows_in,
)
from lanner_spec.neue import formats
from lanner_spec.neue.formats import Activation, Pooling, Precision

_EXACT = 1 << 24
"""float32 holds every integer up to here, so BLAS is exact while no partial sum can pass it."""
_CACHED_VALUES = 1 << 18
"""A layer takes as many images at a time as keep their windows in the processor's cache."""
_LEAST_WINDOWS = 256
"""With fewer at a time, reading the weights would take longer than using them."""

_spans: WeakKeyDictionary[Layer, list[slice]] = WeakKeyDictionary()


def run_layer(layer: Layer, tensors: Mapping[str, np.ndarray], scores: bool = False) -> np.ndarray:
    """The layer's output [N, height, width, channels]: uint8, int8, or int16 for `scores`."""
    padded, weights = padded_inputs(layer, tensors), layer.weights.astype(np.float32)
    count, height, width, *window = windows_in(layer, padded).shape
    at_once = max(_CACHED_VALUES // math.prod(window), _LEAST_WINDOWS)
    step = -(-at_once // (height * width))
    # The same few images' worth of floats serves all, and so stays in the cache too.
    floats = np.empty(padded[:step].shape, np.float32)
    windows, neurons, outputs = windows_in(layer, floats), _Neurons(layer, height, width), []
    activation = _activation(layer, scores)
    for images in (slice(start, start + step) for start in range(0, count, step)):
        taken = len(padded[images])
        floats[:taken] = padded[images]
        sums = accumulate(layer, windows[:taken], weights)
        residual = None if layer.residual is None else tensors[layer.residual][images]
        outputs.append(activation(neurons.rescale(sums, residual)))
    return _threshold_and_pool(layer, np.concatenate(outputs))


def accumulate(layer: Layer, windows: np.ndarray, weights: NDArray[np.float32]) -> np.ndarray:
    """The sums of input times weight, as whole numbers in floating point."""
    spans = _exact_spans(layer)
    if len(spans) <= 1:
        return combine_windows(layer, windows, weights)
    rows, weights = window_rows(windows), weights.reshape(-1, layer.outputs)
    sums = np.sum([rows[:, span] @ weights[span] for span in spans], axis=0, dtype=np.float64)
    return sums.reshape(*windows.shape[:3], layer.outputs)


class _Neurons:
    """A layer's numbers for each output, in the quickest type that no input can overflow.

    They are repeated at each position, so that NumPy's inner loop is longer than the few channels.
    """

    def __init__(self, layer: Layer, height: int, width: int) -> None:
        largest = layer.reach * layer.multiplier + (1 << layer.shift.astype(np.int64))
        self._dtype: type[np.signedinteger] = (
            np.int32 if largest.max() <= np.iinfo(np.int32).max else np.int64
        )

        def everywhere(per_output: np.ndarray) -> np.ndarray:
            return np.tile(per_output.astype(self._dtype), (height, width, 1))

        self._multiplier, self._shift = everywhere(layer.multiplier), everywhere(layer.shift)
        self._offset = everywhere(layer.bias) * self._multiplier + (1 << self._shift >> 1)
        shifts = layer.residual_shift
        self._residual_shift = 0 if shifts is None else everywhere(shifts)

    def rescale(self, sums: np.ndarray, residual: np.ndarray | None) -> np.ndarray:
        """Add the bias and residual, scale, and round to nearest with ties towards +inf."""
        value: NDArray[np.signedinteger] = sums.astype(self._dtype)
        if residual is not None:
            value += residual.astype(self._dtype) << self._residual_shift
        value *= self._multiplier
        value += self._offset
        value >>= self._shift
        return value


def _activation(layer: Layer, scores: bool) -> Callable[[np.ndarray], np.ndarray]:
    if layer.knots is not None:
        return partial(interpolate, knots=layer.knots)
    return partial(
        activate, activation=layer.activation, scores=scores, precision=layer.output_precision
    )


def _threshold_and_pool(layer: Layer, outputs: np.ndarray) -> np.ndarray:
    if layer.threshold:
        outputs *= (outputs >= layer.threshold).view(np.uint8)
    if layer.pool == (1, 1):
        return outputs
    windows = pool_windows(outputs, layer.pool)
    if layer.pooling is Pooling.MAX:
        return reduce(np.maximum, windows)
    shift = formats.pool_shift(len(windows))
    sums = np.add.reduce(windows, dtype=np.int32)
    return ((sums + (1 << shift >> 1)) >> shift).astype(outputs.dtype)


def activate(
    value: np.ndarray, activation: Activation, scores: bool, precision: Precision = Precision.INT8
) -> np.ndarray:
    """Any activation but a curve."""
    low, high = formats.output_limits(activation, scores, precision)
    value = value.clip(value.dtype.type(low), value.dtype.type(high))
    if activation is Activation.SIGMOID:
        score = _sigmoid_table()[value.astype(np.int32) - formats.SCORE.min]
        return score if scores else np.minimum(score >> 1, 255).astype(np.uint8)
    return value.astype(np.int16 if scores else np.int8 if low < 0 else np.uint8)


def interpolate(value: np.ndarray, knots: NDArray[np.int16]) -> np.ndarray:
    """The curve through `knots`, as `formats.CURVE_KNOTS` defines it."""
    span = formats.CURVE_INPUT
    piece, part = np.divmod(np.arange(1 << span.bits), span.one)
    table = knots[piece] + (np.diff(knots)[piece] * part + span.one // 2 >> span.frac)
    place = np.clip(value, *span.limits).astype(np.int32) - span.min
    return table.astype(np.int8 if knots.min() < 0 else np.uint8)[place]


@cache
def _sigmoid_table() -> NDArray[np.int16]:
    value = np.arange(formats.SCORE.min, formats.SCORE.max + 1)
    knots = np.array([*formats.SIGMOID_KNOTS, formats.SCORE_ONE])
    segment, part = np.divmod(np.where(value < 0, ~value, value), 1 << formats.SIGMOID_STEP_BITS)
    segment = np.minimum(segment, len(knots) - 2)
    upper = knots[segment] + (np.diff(knots)[segment] * part >> formats.SIGMOID_STEP_BITS)
    return np.where(value < 0, formats.SCORE_ONE - upper, upper).astype(np.int16)


def _exact_spans(layer: Layer) -> list[slice]:
    """The inputs, cut into runs over which float32 sums are exact. One kernel's are one run."""
    if layer not in _spans:
        magnitudes = np.abs(layer.weights.reshape(-1, layer.outputs), dtype=np.int64)
        reach = np.cumsum(magnitudes, axis=0) * formats.VALUE.max
        spans, start = [], 0
        while start < len(reach):
            before = reach[start - 1] if start else 0
            stop = start + int(((reach[start:] - before).max(axis=1) <= _EXACT).sum())
            spans.append(slice(start, stop))
            start = stop
        _spans[layer] = spans
    return _spans[layer]
