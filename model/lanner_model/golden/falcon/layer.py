"""One layer in integers, bit for bit as NeuE computes it."""

from collections.abc import Mapping
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from lanner_model.models.layer import Layer
from lanner_model.ops.windows import combine, gather, pool_windows
from lanner_spec.neue import formats
from lanner_spec.neue.formats import Activation, Pooling, Precision

_EXACT = 1 << 24
"""float32 holds every integer up to here, so BLAS is exact while no partial sum can pass it."""

_blocks: WeakKeyDictionary[Layer, list[tuple[slice, NDArray[np.float32]]]] = WeakKeyDictionary()


def run_layer(layer: Layer, tensors: Mapping[str, np.ndarray], scores: bool = False) -> np.ndarray:
    """The layer's output [N, height, width, channels]: uint8, int8, or int16 for `scores`."""
    total = accumulate(layer, tensors)
    if layer.residual is not None and layer.residual_shift is not None:
        total = total + tensors[layer.residual] * np.exp2(layer.residual_shift, dtype=np.float64)
    windowed = layer.pool != (1, 1)
    maximum = windowed and layer.pooling is Pooling.MAX
    if maximum and layer.knots is None:
        # Everything after this point is monotonic, so the maximum may be taken first.
        total = np.maximum.reduce(pool_windows(total, layer.pool))
    if layer.knots is None:
        values = activate(rescale(layer, total), layer.activation, scores, layer.output_precision)
    else:
        values = interpolate(rescale(layer, total), layer.knots)
        values = np.maximum.reduce(pool_windows(values, layer.pool)) if maximum else values
    if windowed and layer.pooling is Pooling.AVERAGE:
        shift = formats.pool_shift(layer.pool[0] * layer.pool[1])
        sums = np.add.reduce(pool_windows(values, layer.pool), dtype=np.int32)
        values = ((sums + (1 << shift >> 1)) >> shift).astype(values.dtype)
    return values


def accumulate(layer: Layer, tensors: Mapping[str, np.ndarray]) -> np.ndarray:
    """The sums of input times weight, as whole numbers in floating point."""
    if layer.geometry.channelwise:  # One kernel's sum stays far below `_EXACT`.
        return combine(layer, tensors, layer.weights.astype(np.float32))
    inputs = gather(layer, tensors)
    rows = inputs.reshape(-1, layer.fan_in)
    parts = [rows[:, span].astype(np.float32) @ block for span, block in _exact_blocks(layer)]
    total = parts[0] if len(parts) == 1 else np.sum(parts, axis=0, dtype=np.float64)
    return total.reshape(*inputs.shape[:-1], layer.outputs)


def rescale(layer: Layer, total: np.ndarray) -> NDArray[np.float64]:
    """Add the bias, scale, and round to nearest with ties towards +inf. Exact in float64."""
    gain = np.ldexp(layer.multiplier.astype(np.float64), -layer.shift.astype(np.int32))
    value = total * gain
    value += layer.bias * gain + 0.5
    return np.floor(value, out=value)


def activate(
    value: np.ndarray, activation: Activation, scores: bool, precision: Precision = Precision.INT8
) -> np.ndarray:
    """Any activation but a curve."""
    low, high = formats.output_limits(activation, scores, precision)
    value = np.clip(value, low, high)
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


def _exact_blocks(layer: Layer) -> list[tuple[slice, NDArray[np.float32]]]:
    """The weights, cut into runs of inputs over which float32 sums are exact."""
    if layer not in _blocks:
        weights = layer.weights.reshape(-1, layer.outputs).astype(np.float32)
        reach = np.cumsum(np.abs(weights), axis=0, dtype=np.float64) * 255
        blocks, start = [], 0
        while start < len(weights):
            before = reach[start - 1] if start else 0
            stop = start + int(((reach[start:] - before).max(axis=1) <= _EXACT).sum())
            blocks.append((slice(start, stop), weights[start:stop]))
            start = stop
        _blocks[layer] = blocks
    return _blocks[layer]
