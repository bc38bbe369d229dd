"""Smaller weights for convolutions, which make NeuE's multipliers switch less.

A lane multiplies magnitudes, so the rows of a small weight's upper bits rest. Rounding each weight
on its own would cost accuracy; here the weights that are not yet rounded make up for each error,
as far as the correlation of their inputs allows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from lanner_model.golden.falcon import run_layer
from lanner_model.golden.features import extract
from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_model.models.layer import Layer
from lanner_model.ops.windows import gather
from lanner_spec.neue import formats
from lanner_spec.neue.geometry import CONVOLUTION

_NARROW_BITS = formats.NARROW_MAGNITUDE.bits + 1
_DAMPING = 0.01
_BATCH_VALUES = 1 << 20
_MOST_INPUTS = 1600
"""Of a layer that is rounded: the time grows with their square."""


def requantise_convolutions(
    model: FalconModel, images: np.ndarray, bits: int = _NARROW_BITS
) -> FalconModel:
    """`model` with weights of `bits` bits, sign included. A few hundred images calibrate it.

    Dense and depthwise layers keep theirs, and so do those that read the pixels: they do few of
    the multiplications, and suffer most. Every tensor keeps its scale.
    """
    tensors = {PIXELS: images, **extract(images, model.features)}

    def requantised(layer: Layer) -> Layer:
        if (
            layer.geometry is CONVOLUTION
            and PIXELS not in layer.inputs
            and layer.weight_precision is formats.Precision.INT8
            and layer.fan_in <= _MOST_INPUTS
        ):
            layer = narrowed(layer, tensors, bits)
        tensors[layer.name] = run_layer(layer, tensors, model.tensors[layer.name].scores)
        return layer

    return model.with_layers(requantised)


def narrowed(layer: Layer, tensors: Mapping[str, np.ndarray], bits: int = _NARROW_BITS) -> Layer:
    """One convolution with weights of `bits` bits. `tensors` has its inputs for some images."""
    source = tensors[layer.inputs[0]]
    height, width, _ = layer.unpooled_shape(source.shape[1:])
    step = max(_BATCH_VALUES // (height * width * layer.fan_in), 1)
    batches = [
        {name: tensors[name][start : start + step] for name in layer.inputs}
        for start in range(0, len(source), step)
    ]
    return _requantise(layer, batches, bits)


def _requantise(layer: Layer, batches: list[dict[str, np.ndarray]], bits: int) -> Layer:
    # Each output's shifts take up the bits that its weights lose, so they bound how many it can.
    drop = np.minimum(layer.shift, formats.WEIGHT.bits - bits)
    if layer.residual_shift is not None:
        drop = np.minimum(drop, layer.residual_shift)
    step = np.exp2(drop, dtype=np.float64)
    exact = layer.weights.reshape(-1, layer.outputs) / step
    mean, covariance = _moments(layer, batches)
    whole = _round(exact, covariance, (1 << formats.WEIGHT.bits - 1) / step - 1)
    return replace(
        layer,
        weights=whole.astype(np.int8).reshape(layer.weights.shape),
        bias=np.rint(layer.bias / step + mean @ (exact - whole)).astype(np.int32),
        shift=layer.shift - drop,
        residual_shift=None if layer.residual_shift is None else layer.residual_shift - drop,
    )


def _moments(layer: Layer, batches: Sequence[Mapping[str, np.ndarray]]) -> tuple[np.ndarray, ...]:
    """The mean and covariance of the inputs of one output."""
    count, sums, products = 0, np.zeros(layer.fan_in), np.zeros((layer.fan_in, layer.fan_in))
    for batch in batches:
        rows = gather(layer, batch).reshape(-1, layer.fan_in).astype(np.float64)
        count, sums, products = count + len(rows), sums + rows.sum(0), products + rows.T @ rows
    mean = sums / count
    return mean, products / count - np.outer(mean, mean)


def _round(exact: np.ndarray, covariance: np.ndarray, limit: np.ndarray) -> np.ndarray:
    """Round row by row, the inputs that vary most first, and pass each error on to the rest."""
    variance = np.diag(covariance)
    order = np.argsort(-variance, kind="stable")
    damping = np.eye(len(order)) * (_DAMPING * variance.mean() + 1e-9)
    shares = np.linalg.cholesky(np.linalg.inv(covariance[np.ix_(order, order)] + damping)).T
    left, whole = exact[order], np.empty_like(exact)
    for n, row in enumerate(order):
        whole[row] = np.clip(np.rint(left[n]), -limit, limit)
        left[n + 1 :] -= np.outer(shares[n, n + 1 :], (left[n] - whole[row]) / shares[n, n])
    return whole
