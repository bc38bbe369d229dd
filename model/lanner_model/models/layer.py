"""One integer layer of a FALCON node, and the tensors that layers pass to each other."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lanner_model.models.curve import Curve
from lanner_spec.neue import formats
from lanner_spec.neue.formats import Activation, Pooling, Precision
from lanner_spec.neue.geometry import DENSE, Geometry, geometry_of
from lanner_spec.neue.weights import WEIGHT_DTYPE

Shape = tuple[int, int, int]

INPUT_SCALE = 1 / 256
"""The real value of one unit of the pixels, of a feature, or of a hidden sigmoid."""


@dataclass(frozen=True)
class Tensor:
    """The pixels, a feature or a layer's output."""

    shape: Shape
    """Height, width, channels. A dense layer gives 1 x 1 x outputs."""
    signed: bool
    stage: int | None
    """Its trace stage. The pixels have none."""
    scores: bool = False
    precision: Precision = Precision.INT8

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True, eq=False, kw_only=True)
class Wiring:
    """What a float layer and an integer layer have in common."""

    name: str
    """Also the name of its output tensor; unique in the tree."""
    inputs: tuple[str, ...]
    weights: np.ndarray
    """Their shape gives the kind of layer; see `lanner_spec.neue.geometry`."""
    bias: np.ndarray
    activation: Activation = Activation.IDENTITY
    ceiling: float | None = None
    """The real value at which a hidden ReLU stops, as in ReLU6. An integer layer's scale makes it
    saturate there or earlier, so the hardware has no use for it."""
    curve: Curve | None = None
    """The real function behind `Activation.CURVE`."""
    weight_precision: Precision = Precision.INT8
    output_precision: Precision = Precision.INT8
    stride: tuple[int, int] = (1, 1)
    """Down, across."""
    padding: tuple[int, int, int, int] = (0, 0, 0, 0)
    """Zeros at the top, left, bottom and right."""
    pool: tuple[int, int] = (1, 1)
    """The window's height and width, which are also its stride. Part windows are dropped."""
    pooling: Pooling = Pooling.MAX
    residual: str | None = None
    """A tensor with the shape of the output before pooling, added before the activation."""

    @property
    def geometry(self) -> Geometry:
        return geometry_of(self.weights.shape)

    @property
    def dense(self) -> bool:
        return self.geometry is DENSE

    @property
    def kernel(self) -> tuple[int, int]:
        """Height, width."""
        return (self.weights.shape[0], self.weights.shape[1]) if self.geometry.windowed else (1, 1)

    @property
    def outputs(self) -> int:
        return int(self.weights.shape[-1])

    @property
    def fan_in(self) -> int:
        return self.geometry.fan_in(self.weights.shape)

    @property
    def reads(self) -> tuple[str, ...]:
        return self.inputs if self.residual is None else (*self.inputs, self.residual)

    def unpooled_shape(self, source: Shape) -> Shape:
        """The output's shape before pooling, given the first input's."""
        if not self.geometry.windowed:
            return 1, 1, self.outputs
        top, left, bottom, right = self.padding
        height = (source[0] + top + bottom - self.kernel[0]) // self.stride[0] + 1
        width = (source[1] + left + right - self.kernel[1]) // self.stride[1] + 1
        return height, width, self.outputs

    def output_shape(self, source: Shape) -> Shape:
        height, width, channels = self.unpooled_shape(source)
        return height // self.pool[0], width // self.pool[1], channels


@dataclass(frozen=True, eq=False, kw_only=True)
class FloatLayer(Wiring):
    """A layer before quantisation. Pixels and features enter times `INPUT_SCALE`."""

    weight_step: np.ndarray | None = None
    """For weights that were trained on a grid: each output's step. The quantiser keeps them."""


def max_pool(
    name: str,
    source: str,
    channels: int,
    kernel: tuple[int, int],
    stride: tuple[int, int],
    padding: tuple[int, int, int, int] = (0, 0, 0, 0),
) -> FloatLayer:
    """Max pooling as a layer of its own, whose windows may overlap and be padded."""
    return FloatLayer(
        name=name,
        inputs=(source,),
        weights=np.zeros((*kernel, 0, channels)),
        bias=np.zeros(channels),
        stride=stride,
        padding=padding,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Layer(Wiring):
    """int8 `weights`, and per output an int32 `bias` and uint8 `multiplier` and shifts."""

    multiplier: NDArray[np.uint8]
    shift: NDArray[np.uint8]
    residual_shift: NDArray[np.uint8] | None = None
    knots: NDArray[np.int16] | None = None
    """Of `Activation.CURVE`, as `formats.CURVE_KNOTS` defines them."""
    threshold: int = 0
    """A hidden ReLU gives zero below this value, which saves its readers those inputs."""
    scale: float = 1.0
    """The real value of one unit of the output. The hardware has no use for it."""
    float_weights: NDArray[np.float32] | None = None
    float_bias: NDArray[np.float32] | None = None

    @property
    def signed(self) -> bool:
        """Whether its output is, as a hidden layer."""
        if self.knots is not None:
            return bool(self.knots.min() < 0)
        return self.activation is Activation.IDENTITY

    @cached_property
    def reach(self) -> NDArray[np.int64]:
        """For each output, a bound on the magnitude of its total and of every part of that."""
        gains = np.abs(self.weights.reshape(-1, self.outputs), dtype=np.int16).sum(0, np.int64)
        if self.residual_shift is not None:
            gains += 1 << self.residual_shift.astype(np.int64)
        return gains * formats.VALUE.max + np.abs(self.bias)

    def check(self, tensors: Mapping[str, Tensor], stage: int, scores: bool) -> Tensor:
        """Its output, given the tensors that it may read. Raises ValueError past any limit."""
        self._check_arrays()
        self._check_activation(scores)
        for name in self.reads:
            self._need(name in tensors, f"it reads {name!r}, which is not on every path to it")
            self._need(not tensors[name].scores, f"it reads the scores {name!r}")
        self._check_geometry([tensors[name] for name in self.inputs])
        source = tensors[self.inputs[0]].shape
        if self.residual is not None:
            same = tensors[self.residual].shape == self.unpooled_shape(source)
            self._need(same, "its residual has another shape than its output")
        shape = self.output_shape(source)
        self._need(not scores or self.dense, "a node's last layer must be dense")
        return Tensor(shape, scores or self.signed, stage, scores, self.output_precision)

    def _need(self, holds: bool, cause: str) -> None:
        if not holds:
            raise ValueError(f"layer {self.name!r}: {cause}")

    def _check_arrays(self) -> None:
        need, weights = self._need, self.weights
        need(weights.dtype == WEIGHT_DTYPE, f"weights must be {WEIGHT_DTYPE}")
        need(2 <= weights.ndim <= 4, "weights must have 2 to 4 dimensions")
        least, most = self.weight_precision.weight_limits
        held = least <= weights.min(initial=0) and weights.max(initial=0) <= most
        need(bool(held), f"{self.weight_precision.value}-bit weights lie from {least} to {most}")
        need(1 <= self.outputs <= formats.MAX_CHANNELS, f"1 to {formats.MAX_CHANNELS} outputs fit")
        need(1 <= self.fan_in <= formats.MAX_FAN_IN, f"1 to {formats.MAX_FAN_IN} inputs fit")
        need((self.residual is None) == (self.residual_shift is None), "residual without shifts")
        half = 1 << formats.BIAS.bits - 1
        for what, array, dtype, low, high in (
            ("bias", self.bias, np.int32, -half, half),
            ("multiplier", self.multiplier, np.uint8, 0, 1 << formats.MULTIPLIER.bits),
            ("shift", self.shift, np.uint8, 0, 1 << formats.SHIFT.bits),
            ("residual shift", self.residual_shift, np.uint8, 0, 1 << formats.RESIDUAL_SHIFT.bits),
        ):
            if array is not None:
                fits = array.dtype == dtype and array.shape == (self.outputs,)
                need(fits, f"the {what} must be one {dtype.__name__} per output")
                need(low <= int(array.min()) and int(array.max()) < high, f"{what} out of range")
        need(math.isfinite(self.scale) and self.scale > 0, "the scale must be positive")
        need(self.ceiling is None or 0 < self.ceiling < math.inf, "the ceiling must be positive")
        need((self.float_weights is None) == (self.float_bias is None), "float weights lack a part")
        for real, whole in ((self.float_weights, weights), (self.float_bias, self.bias)):
            if real is not None:
                fits = real.dtype == np.float32 and real.shape == whole.shape
                need(fits and bool(np.isfinite(real).all()), "float weights are malformed")
        need(self.reach.max() <= formats.ACCUMULATOR.max, "the accumulator could overflow")

    def _check_activation(self, scores: bool) -> None:
        need, knots = self._need, self.knots
        hidden_relu = self.activation is Activation.RELU and not scores
        need(self.output_precision is Precision.INT8 or hidden_relu, "only a ReLU gives 4 bits")
        most = formats.THRESHOLD.max if hidden_relu and self.geometry.weighted else 0
        need(0 <= self.threshold <= most, f"its threshold must be from 0 to {most}")
        curved = self.activation is Activation.CURVE
        need(curved == (knots is not None) == (self.curve is not None), "its curve lacks a part")
        if knots is not None:
            need(not scores, "scores cannot come from a curve")
            fits = knots.dtype == np.int16 and knots.shape == (formats.CURVE_KNOTS,)
            need(fits, f"a curve has {formats.CURVE_KNOTS} int16 knots")
            value = self.output_precision.values(self.signed)
            need(value.min <= knots.min() and knots.max() <= value.max, "knots out of range")

    def _check_geometry(self, sources: list[Tensor]) -> None:
        need, geometry, kernel = self._need, self.geometry, self.kernel
        most = 1 if geometry.channelwise else formats.MAX_INPUTS
        need(1 <= len(sources) <= most, f"it reads {len(sources)} tensors; 1 to {most} fit")
        if not geometry.windowed:
            given = sum(source.size for source in sources)
            need(given == self.fan_in, f"it has weights for {self.fan_in} inputs, not {given}")
            plain = self.stride == self.pool == (1, 1) and not any(self.padding)
            need(plain, "a dense layer has no stride, padding or pooling")
            return
        need(len({source.shape[:2] for source in sources}) == 1, "its inputs differ in size")
        channels = self.weights.shape[-1 if geometry.channelwise else -2]
        given = sum(source.shape[2] for source in sources)
        need(channels == given, "its input has another number of channels")
        if not geometry.weighted:
            need(self._hands_on(sources[0]), f"a {geometry.name} hands on its input's values")
        need(max(kernel) <= formats.MAX_KERNEL, f"kernel sides up to {formats.MAX_KERNEL} fit")
        strides = all(1 <= step <= formats.MAX_STRIDE for step in self.stride)
        need(strides, f"strides from 1 to {formats.MAX_STRIDE} fit")
        padded = all(0 <= pad < side for pad, side in zip(self.padding, kernel * 2, strict=True))
        need(padded, "padding must be less than the kernel")
        pools = min(self.pool) >= 1 and math.prod(self.pool) <= formats.MAX_POOL
        need(pools, f"pooling windows of 1 to {formats.MAX_POOL} positions fit")
        need(min(self.output_shape(sources[0].shape)) >= 1, "its output is empty")
        shape = self.unpooled_shape(sources[0].shape)
        small = math.prod(shape) <= formats.MAX_TENSOR and max(shape[:2]) <= formats.MAX_SIDE
        need(small, f"outputs of {formats.MAX_TENSOR} values and side {formats.MAX_SIDE} fit")

    def _hands_on(self, source: Tensor) -> bool:
        """Whether every step after the window leaves a value of `source` as it is."""
        unscaled = not (self.bias.any() or self.shift.any() or (self.multiplier != 1).any())
        activation = Activation.IDENTITY if source.signed else Activation.RELU
        same_format = self.activation is activation and self.output_precision is source.precision
        return unscaled and same_format and self.residual is None and self.pool == (1, 1)
