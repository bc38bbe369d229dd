"""Float nodes to integer nodes, calibrated on images."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import fields

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden.falcon import run_layer
from lanner_model.golden.features import extract
from lanner_model.models.falcon import PIXELS
from lanner_model.models.layer import INPUT_SCALE, FloatLayer, Layer, Wiring
from lanner_model.ops.windows import gather
from lanner_spec.neue import formats
from lanner_spec.neue.formats import Activation, Pooling
from lanner_spec.neue.weights import WEIGHT_DTYPE

_KEPT = 0.9999
"""The share of a hidden layer's calibration values that must not saturate."""
_BATCH = 64


class Quantiser:
    """Quantises a tree's nodes, parents first, so that a node may read an earlier node's tensors.

    Each layer is calibrated on the integer outputs of the layers before it. A few hundred images
    are enough. `tensors` holds every integer tensor on those images, scores included.
    """

    def __init__(
        self,
        images: np.ndarray,
        known: Mapping[str, np.ndarray] | None = None,
        scales: Mapping[str, float] | None = None,
    ) -> None:
        """`known` has tensors of `images` that are computed already; `scales`, those of layers."""
        self.tensors: dict[str, np.ndarray] = {**(known or {}), PIXELS: images}
        self._scales = dict(scales or {})

    def node(self, layers: Sequence[FloatLayer]) -> tuple[Layer, ...]:
        """The last layer gives the scores. Raises ValueError if the formats cannot hold a layer."""
        done = []
        for layer in layers:
            missing = [name for name in layer.reads if name not in self.tensors]
            if missing:
                self.tensors.update(extract(self.tensors[PIXELS], missing))
            scores = layer is layers[-1]
            done.append(self._quantise(layer, scores))
            outputs = [run_layer(done[-1], batch, scores) for batch in self._batches(layer)]
            self.tensors[layer.name] = np.concatenate(outputs)
            self._scales[layer.name] = done[-1].scale
        return tuple(done)

    def _batches(self, layer: Wiring) -> list[dict[str, np.ndarray]]:
        starts = range(0, len(self.tensors[PIXELS]), _BATCH)
        return [{name: self.tensors[name][s : s + _BATCH] for name in layer.reads} for s in starts]

    def _scale(self, name: str) -> float:
        return self._scales.get(name, INPUT_SCALE)

    def _quantise(self, layer: FloatLayer, scores: bool) -> Layer:
        if not (np.isfinite(layer.weights).all() and np.isfinite(layer.bias).all()):
            raise ValueError(f"layer {layer.name!r}: its weights are not finite")
        sizes = [self.tensors[name][0].size if layer.dense else 1 for name in layer.inputs]
        scales = np.repeat([self._scale(name) for name in layer.inputs], sizes)
        weights = layer.weights.reshape(-1, layer.outputs) * scales[:, None]
        mean_input, sums = self._calibrate(layer, weights)
        fixed = scores or layer.activation is Activation.SIGMOID
        scale = 1 / formats.SCORE_ONE if fixed else _hidden_scale(sums, layer)

        # The finest weight step that holds the weights, and the bias with a bit to spare.
        step = np.maximum(
            np.abs(weights).max(axis=0) / formats.WEIGHT.max,
            np.abs(layer.bias) / (1 << formats.BIAS.bits - 2),
        )
        if not fixed:  # Outputs that barely leave zero would ask for more than the largest gain.
            scale = max(scale, float(step.max()) / formats.MULTIPLIER.max)
        residual_shift = None
        if layer.residual is not None:
            if fixed:
                raise ValueError(f"layer {layer.name!r}: a residual cannot join scores or sigmoids")
            step, residual_shift, scale = _fit_residual(step, self._scale(layer.residual), scale)
        multiplier, shift = _gain(step / scale)
        step = np.ldexp(multiplier * scale, -shift)
        whole = np.rint(weights / step)
        if np.abs(whole).max() > formats.WEIGHT.max:
            raise ValueError(f"layer {layer.name!r}: its weights are too large for its outputs")
        # The bias takes up the mean effect of rounding the weights.
        bias = (layer.bias + mean_input @ (weights - whole * step)) / step

        if layer.activation is Activation.SIGMOID and not scores:
            scale = INPUT_SCALE
        if layer.pooling is Pooling.AVERAGE:
            positions = math.prod(layer.pool)
            scale *= (1 << formats.pool_shift(positions)) / positions
        wiring = {field.name: getattr(layer, field.name) for field in fields(Wiring)}
        wiring["weights"] = whole.astype(WEIGHT_DTYPE).reshape(layer.weights.shape)
        wiring["bias"] = np.rint(bias).astype(np.int32)
        return Layer(
            **wiring,
            multiplier=multiplier.astype(np.uint8),
            shift=shift.astype(np.uint8),
            residual_shift=residual_shift,
            scale=float(scale),
            float_weights=layer.weights.astype(np.float32),
            float_bias=layer.bias.astype(np.float32),
        )

    def _calibrate(self, layer: FloatLayer, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean of each integer input, and the real outputs before the activation."""
        totals, sums, count = np.zeros(layer.fan_in), [], 0
        single = weights.astype(np.float32)
        for batch in self._batches(layer):
            rows = gather(layer, batch).reshape(-1, layer.fan_in).astype(np.float32)
            totals += rows.sum(axis=0)
            count += len(rows)
            sums.append(rows @ single + layer.bias.astype(np.float32))
            if layer.residual is not None:
                residual = batch[layer.residual].reshape(-1, layer.outputs)
                sums[-1] += residual * np.float32(self._scale(layer.residual))
        return totals / count, np.concatenate(sums)


def _hidden_scale(sums: np.ndarray, layer: FloatLayer) -> float:
    reach = np.clip(sums, 0, layer.ceiling) if layer.activation is Activation.RELU else np.abs(sums)
    top = float(np.quantile(reach, _KEPT)) or float(reach.max()) or float(np.abs(sums).max()) or 1.0
    return top / formats.output_limits(layer.activation, scores=False)[1]


def _gain(least: np.ndarray) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The smallest `multiplier / 2**shift` that is at least `least`, if there is one."""
    least = np.maximum(least, 1e-30) * (1 - 1e-9)
    shift = np.clip(np.floor(np.log2(formats.MULTIPLIER.max / least)), 0, formats.SHIFT.max)
    multiplier = np.clip(np.ceil(least * np.exp2(shift)), 1, formats.MULTIPLIER.max)
    return multiplier.astype(np.int32), shift.astype(np.int32)


def _fit_residual(
    step: np.ndarray, residual_scale: float, scale: float
) -> tuple[np.ndarray, NDArray[np.uint8], float]:
    """Coarsen the weight steps until a shift rescales the residual, and the output scale until
    one multiplier serves every output."""
    most = formats.RESIDUAL_SHIFT.max
    shift = np.clip(np.floor(np.log2(residual_scale / np.maximum(step, 1e-30))), 0, most)
    fraction, exponent = math.frexp(residual_scale / scale)
    levels = 1 << formats.MULTIPLIER.bits
    ratio = math.ldexp(math.floor(fraction * levels) / levels, exponent)
    return residual_scale / np.exp2(shift), shift.astype(np.uint8), residual_scale / ratio
