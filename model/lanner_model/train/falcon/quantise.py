"""Float nodes to integer nodes, calibrated on images."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden.falcon import run_layer
from lanner_model.golden.features import extract
from lanner_model.models.falcon import PIXELS
from lanner_model.models.layer import INPUT_SCALE, FloatLayer, Layer, Wiring
from lanner_model.ops.windows import combine
from lanner_model.train.falcon.scales import Extremes, fit_curve, hidden_scale
from lanner_spec.neue import formats
from lanner_spec.neue.formats import CURVE_INPUT, Activation, Pooling, Precision
from lanner_spec.neue.weights import WEIGHT_DTYPE

_BATCH_VALUES = 1 << 22
"""The inputs of all windows in one batch of images."""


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
        self._precisions: dict[str, Precision] = {}

    def node(self, layers: Sequence[FloatLayer]) -> tuple[Layer, ...]:
        """The last layer gives the scores. Raises ValueError if the formats cannot hold a layer."""
        return tuple(self.layer(layer, scores=layer is layers[-1]) for layer in layers)

    def layer(
        self, real: FloatLayer, scores: bool = False, means: np.ndarray | None = None
    ) -> Layer:
        """One layer of a node, after those that it reads.

        The bias takes up the mean effect of rounding the weights. Given the `means` of the float
        network's totals on the images, it takes up that of every earlier error too.
        """
        if missing := [name for name in real.reads if name not in self.tensors]:
            self.tensors.update(extract(self.tensors[PIXELS], missing))
        if not (np.isfinite(real.weights).all() and np.isfinite(real.bias).all()):
            raise ValueError(f"layer {real.name!r}: its weights are not finite")
        if real.geometry.weighted:
            layer = self._quantise(real if means is None else self._centred(real, means), scores)
            layer = replace(layer, float_bias=real.bias.astype(np.float32))
        else:
            layer = self._hand_on(real)
        outputs = [run_layer(layer, batch, scores) for batch in self._batches(layer)]
        self.tensors[layer.name] = np.concatenate(outputs)
        self._scales[layer.name] = layer.scale
        self._precisions[layer.name] = layer.output_precision
        return layer

    def _positions(self, layer: Wiring) -> int:
        return math.prod(layer.unpooled_shape(self.tensors[layer.inputs[0]].shape[1:])[:2])

    def _batches(self, layer: Wiring) -> Iterator[dict[str, np.ndarray]]:
        size = max(_BATCH_VALUES // (self._positions(layer) * max(layer.fan_in, layer.outputs)), 1)
        for start in range(0, len(self.tensors[PIXELS]), size):
            yield {name: self.tensors[name][start : start + size] for name in layer.reads}

    def _scale(self, name: str) -> float:
        return self._scales.get(name, INPUT_SCALE)

    def _hand_on(self, layer: FloatLayer) -> Layer:
        """A layer without weights keeps its input's format and scale."""
        (source,) = layer.inputs
        signed = np.issubdtype(self.tensors[source].dtype, np.signedinteger)
        activation = Activation.IDENTITY if signed else Activation.RELU
        precision = self._precisions.get(source, Precision.INT8)
        layer = replace(layer, activation=activation, output_precision=precision)
        return replace(unit_layer(layer), scale=self._scale(source))

    def _centred(self, layer: FloatLayer, means: np.ndarray) -> FloatLayer:
        """With the bias that gives its totals these means, on the integer inputs."""
        bias = means - self._mean_sums(layer, layer.weights * self._input_scales(layer))
        if layer.residual is not None:
            bias -= self.tensors[layer.residual].mean(axis=(0, 1, 2)) * self._scale(layer.residual)
        return replace(layer, bias=bias)

    def _quantise(self, layer: FloatLayer, scores: bool) -> Layer:
        weights = layer.weights * self._input_scales(layer)
        # `scale` is the real value of one unit of the scaled total, and `centre` that of its zero.
        centre, knots, output_scale = 0.0, None, None
        fixed = scores or layer.activation is Activation.SIGMOID
        if fixed:
            scale = 1 / formats.SCORE_ONE
            output_scale = scale if scores else INPUT_SCALE
        else:
            extremes = self._extremes(layer, weights)
            scale = hidden_scale(layer, extremes)

        # A curve's centre, which goes into the bias, lies among the totals.
        room = 0 if fixed or layer.curve is None else extremes.magnitude + scale * CURVE_INPUT.max
        step = self._finest_step(layer, weights, np.abs(layer.bias) + room)
        if not fixed:  # Outputs that barely leave zero would ask for more than the largest gain.
            scale = max(scale, float(step.max()) / formats.MULTIPLIER.max)
        residual_shift = None
        if layer.residual is not None:
            if fixed:
                raise ValueError(f"layer {layer.name!r}: a residual cannot join scores or sigmoids")
            step, residual_shift, scale = _fit_residual(step, self._scale(layer.residual), scale)
        if layer.curve is not None and not fixed:
            centre, knots, output_scale = fit_curve(layer.curve, extremes, scale)

        on_grid = layer.weight_step is not None and layer.residual is None
        multiplier, shift = _gain(step / scale, nearest=on_grid)
        actual_step = np.ldexp(multiplier * scale, -shift)
        whole = np.rint(weights / (step if on_grid else actual_step))
        if np.abs(whole).max() > layer.weight_precision.weight_limits[1]:
            raise ValueError(f"layer {layer.name!r}: its weights are too large for its outputs")
        bias = layer.bias - centre + self._mean_sums(layer, weights - whole * actual_step)

        output_scale = output_scale or scale
        if layer.pooling is Pooling.AVERAGE:
            positions = math.prod(layer.pool)
            output_scale *= (1 << formats.pool_shift(positions)) / positions
        return replace(
            unit_layer(layer),
            weights=whole.astype(WEIGHT_DTYPE),
            bias=np.rint(bias / actual_step).astype(np.int32),
            multiplier=multiplier.astype(np.uint8),
            shift=shift.astype(np.uint8),
            residual_shift=residual_shift,
            knots=knots,
            scale=float(output_scale),
        )

    def _input_scales(self, layer: FloatLayer) -> np.ndarray:
        """The scale of each input, shaped to multiply the weights."""
        scales = np.array([self._scale(name) for name in layer.inputs])
        if len(scales) == 1:
            return scales
        sources = [self.tensors[name][0] for name in layer.inputs]
        widths = [one.shape[-1] if layer.geometry.windowed else one.size for one in sources]
        return np.repeat(scales, widths)[:, None]

    def _finest_step(self, layer: FloatLayer, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
        """Each output's finest weight step that holds its weights, and its bias with a bit to
        spare; or the step that it was trained with."""
        largest = np.abs(weights).reshape(-1, layer.outputs).max(axis=0)
        step = largest / layer.weight_precision.weight_limits[1]
        if layer.weight_step is not None:
            step = np.maximum(step, layer.weight_step * self._input_scales(layer).max())
        return np.maximum(step, bias / (1 << formats.BIAS.bits - 2))

    def _extremes(self, layer: FloatLayer, weights: np.ndarray) -> Extremes:
        """The ends of the real outputs before the activation."""
        count = len(self.tensors[PIXELS]) * self._positions(layer) * layer.outputs
        extremes = Extremes(count, layer.output_precision)
        single, bias = weights.astype(np.float32), layer.bias.astype(np.float32)
        for batch in self._batches(layer):
            sums = combine(layer, batch, single) + bias
            if layer.residual is not None:
                sums += batch[layer.residual] * np.float32(self._scale(layer.residual))
            extremes.add(sums)
        return extremes

    def _mean_sums(self, layer: FloatLayer, weights: np.ndarray) -> np.ndarray:
        """Each output's mean over images and positions. Sums are linear, so one image will do."""
        mean_image = {name: self.tensors[name].mean(0, keepdims=True) for name in layer.inputs}
        return combine(layer, mean_image, weights).mean(axis=(0, 1, 2))


def unit_layer(layer: FloatLayer) -> Layer:
    """An integer layer of the same wiring and float weights, with zero weights, a gain of 1 and
    a straight line for any curve."""
    wiring = {field.name: getattr(layer, field.name) for field in fields(Wiring)}
    wiring["weights"] = np.zeros(layer.weights.shape, WEIGHT_DTYPE)
    wiring["bias"] = np.zeros(layer.outputs, np.int32)
    no_shift = np.zeros(layer.outputs, np.uint8)
    line = np.arange(formats.CURVE_KNOTS, dtype=np.int16) - formats.CURVE_KNOTS // 2
    return Layer(
        **wiring,
        multiplier=np.ones(layer.outputs, np.uint8),
        shift=no_shift,
        residual_shift=None if layer.residual is None else no_shift,
        knots=None if layer.curve is None else line,
        float_weights=layer.weights.astype(np.float32),
        float_bias=layer.bias.astype(np.float32),
    )


def _gain(wanted: np.ndarray, nearest: bool) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The `multiplier / 2**shift` nearest to `wanted`, or else the next one up, if there is one."""
    wanted = np.maximum(wanted, 1e-30) * (1 - 1e-9)
    shift = np.clip(np.floor(np.log2(formats.MULTIPLIER.max / wanted)), 0, formats.SHIFT.max)
    exact = wanted * np.exp2(shift)
    multiplier = np.clip(np.rint(exact) if nearest else np.ceil(exact), 1, formats.MULTIPLIER.max)
    return multiplier.astype(np.int32), shift.astype(np.int32)


def _fit_residual(
    step: np.ndarray, residual_scale: float, scale: float
) -> tuple[np.ndarray, NDArray[np.uint8], float]:
    """Coarsen the weight steps until a shift rescales the residual, and the output scale until
    one multiplier serves every output."""
    most = formats.RESIDUAL_SHIFT.max
    shift = np.clip(np.floor(np.log2(residual_scale / np.maximum(step, 1e-30))), 0, most)
    step = residual_scale / np.exp2(shift)
    scale = max(scale, float(step.max()) / formats.MULTIPLIER.max)
    fraction, exponent = math.frexp(residual_scale / scale)
    levels = 1 << formats.MULTIPLIER.bits
    ratio = math.ldexp(math.floor(fraction * levels) / levels, exponent)
    return step, shift.astype(np.uint8), residual_scale / ratio
