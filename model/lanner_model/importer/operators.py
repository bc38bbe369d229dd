"""The ONNX operators that compute something, each as a function on `Value`s and constants."""

import math
from collections.abc import Callable

import numpy as np
import onnx

from lanner_model.importer import activations, linear
from lanner_model.importer.drafts import Sides
from lanner_model.importer.pooling import Axis, pool, pool_axes, pool_tiles
from lanner_model.importer.values import Unsupported, Value, concatenate
from lanner_model.models.curve import Curve
from lanner_spec.neue.formats import MAX_CHANNELS, MAX_KERNEL, Activation, Pooling

Operand = Value | np.ndarray | None
_NO_LIMIT = float(np.finfo(np.float16).max)
"""Exporters write their type's largest number for a limit that is absent."""


class Attributes:
    """A node's attributes by type, each with the value that stands for it when it is absent."""

    def __init__(self, node: onnx.NodeProto) -> None:
        self._given = {attribute.name: attribute for attribute in node.attribute}

    def integer(self, name: str, default: int) -> int:
        return self._given[name].i if name in self._given else default

    def integers(self, name: str, default: tuple[int, ...] = ()) -> tuple[int, ...]:
        return tuple(self._given[name].ints) if name in self._given else default

    def real(self, name: str, default: float) -> float:
        return self._given[name].f if name in self._given else default

    def text(self, name: str, default: str) -> str:
        return self._given[name].s.decode() if name in self._given else default


def _conv(given: Attributes, x: Value, w: Operand, b: Operand = None) -> Value:
    weights = _constant(w)
    if weights.ndim != 4:
        raise Unsupported("only 2-D convolutions are supported")
    down, across = given.integers("dilations", (1, 1))
    outputs, share, height, width = weights.shape
    kernel = ((height - 1) * down + 1, (width - 1) * across + 1)
    padding = _padding(given, x, kernel)
    if any(side > MAX_KERNEL + min(padding[n::2]) for n, side in enumerate(kernel)) or (
        max(kernel) >= 2 * MAX_KERNEL
    ):
        cause = f"sides to {MAX_KERNEL} fit, or {2 * MAX_KERNEL - 1} with SAME padding"
        raise Unsupported(f"its kernel spans {kernel[0]}x{kernel[1]}; {cause}")
    if outputs > MAX_CHANNELS:
        raise Unsupported(f"it has {outputs} channels; {MAX_CHANNELS} fit")
    dilated = np.zeros((*kernel, share, outputs))  # Dilation becomes zeros between the weights.
    dilated[::down, ::across] = weights.transpose(2, 3, 1, 0)
    step, hop = given.integers("strides", (1, 1))
    bias = np.zeros(outputs) if b is None else _constant(b)
    return linear.convolve_in_parts(x, dilated, bias, (step, hop), padding)


def _padding(given: Attributes, x: Value, kernel: tuple[int, int]) -> Sides:
    mode = given.text("auto_pad", "NOTSET")
    if not mode.startswith("SAME"):
        top, left, bottom, right = given.integers("pads", (0, 0, 0, 0))
        return top, left, bottom, right
    sides = zip(x.index.shape[2:], kernel, given.integers("strides", (1, 1)), strict=True)
    rows, columns = (max((math.ceil(n / s) - 1) * s + k - n, 0) for n, k, s in sides)
    top, left = ((total + (mode == "SAME_LOWER")) // 2 for total in (rows, columns))
    return top, left, rows - top, columns - left


def _window_pool(pooling: Pooling) -> Callable[..., Value]:
    def operator(given: Attributes, x: Value) -> Value:
        height, width = given.integers("kernel_shape")
        strides = given.integers("strides", (1, 1))
        if (height, width) == (1, 1) and not any(_padding(given, x, (1, 1))):
            return x.arranged(lambda array: array[:, :, :: strides[0], :: strides[1]])
        if max(given.integers("dilations", (1,))) > 1:
            raise Unsupported("pooling with dilation is not supported")
        padding = _padding(given, x, (height, width))
        sides = zip(
            x.index.shape[2:], (height, width), strides, padding[:2], padding[2:], strict=True
        )
        rows, columns = (Axis(*side, bool(given.integer("ceil_mode", 0))) for side in sides)
        return pool(x, rows, columns, pooling, bool(given.integer("count_include_pad", 0)))

    return operator


def _global_pool(pooling: Pooling) -> Callable[..., Value]:
    def operator(given: Attributes, x: Value) -> Value:
        _, _, height, width = x.index.shape
        return pool_tiles(x, (height, width), pooling)

    return operator


def _reduce(pooling: Pooling, summed: bool = False) -> Callable[..., Value]:
    def operator(given: Attributes, x: Value, listed: Operand = None) -> Value:
        axes = given.integers("axes") if listed is None else _constant(listed).astype(int)
        over = tuple(sorted({int(axis) % x.index.ndim for axis in axes}))
        pooled = pool_axes(x, over, pooling)
        if summed:
            pooled = pooled.affine(x.index.size / pooled.index.size, 0.0)
        if given.integer("keepdims", 1):
            return pooled.arranged(lambda array: np.expand_dims(array, over))
        return pooled

    return operator


def _gemm(given: Attributes, x: Value, w: Operand, b: Operand = None) -> Value:
    if given.integer("transA", 0):
        raise Unsupported("transA is not supported")
    weights = _constant(w).T if given.integer("transB", 0) else _constant(w)
    if weights.ndim != 2:
        raise Unsupported("its weights are not a matrix")
    bias = 0.0 if b is None else given.real("beta", 1.0) * _constant(b).ravel()
    return linear.dense(x, given.real("alpha", 1.0) * weights, bias)


def _batch_norm(given: Attributes, x: Value, *statistics: Operand) -> Value:
    if given.integer("training_mode", 0):
        raise Unsupported("it is in training mode; export the network for inference")
    along = (-1,) + (1,) * (x.index.ndim - 2)
    scale, bias, mean, variance = (_constant(array).reshape(along) for array in statistics)
    gain = scale / np.sqrt(variance + given.real("epsilon", 1e-5))
    return x.affine(gain, bias - mean * gain)


def _add(given: Attributes, a: Operand, b: Operand) -> Value:
    if isinstance(a, Value):
        return linear.add(a, b) if isinstance(b, Value) else a.affine(1.0, _constant(b))
    return _add(given, b, a)


def _sub(given: Attributes, a: Operand, b: Operand) -> Value:
    negated = b.affine(-1.0, 0.0) if isinstance(b, Value) else np.asarray(-_constant(b))
    return _add(given, a, negated)


def _mul(given: Attributes, a: Operand, b: Operand) -> Value:
    if isinstance(a, Value):
        return activations.multiply(a, b) if isinstance(b, Value) else a.affine(_constant(b), 0.0)
    return _mul(given, b, a)


def _concat(given: Attributes, *operands: Operand) -> Value:
    parts = [operand for operand in operands if isinstance(operand, Value)]
    if len(parts) < len(operands):
        raise Unsupported("all of its inputs must depend on the image")
    return concatenate(parts, given.integer("axis", 1))


def _div(given: Attributes, x: Value, divisor: Operand) -> Value:
    return x.affine(1 / _constant(divisor), 0.0)


def _clip(given: Attributes, x: Value, low: Operand = None, high: Operand = None) -> Value:
    floor = given.real("min", -math.inf) if low is None else _constant(low).item()
    ceiling = given.real("max", math.inf) if high is None else _constant(high).item()
    return activations.clip(
        x, floor if floor > -_NO_LIMIT else -math.inf, ceiling if ceiling < _NO_LIMIT else math.inf
    )


def _hard_sigmoid(given: Attributes, x: Value) -> Value:
    return activations.clip(x.affine(given.real("alpha", 0.2), given.real("beta", 0.5)), 0.0, 1.0)


def _saturate(given: Attributes, x: Value) -> Value:
    return activations.saturate(x, given.real("min", 0.0), given.real("max", 0.0))


def _dequantise(given: Attributes, x: Value, scale: Operand, zero: Operand = None) -> Value:
    """Of an input that is given as integers."""
    step = _constant(scale).item()
    return x.affine(step, 0.0 if zero is None else -step * _constant(zero).item())


def _constant(operand: Operand) -> np.ndarray:
    if not isinstance(operand, np.ndarray):
        raise Unsupported("only one of its inputs may depend on the image")
    return operand.astype(np.float64)


#: Operators that take the image's data on either side. The others take it first.
EITHER_SIDE = ("Add", "Sub", "Sum", "Mul", "Concat")

OPERATORS: dict[str, Callable[..., Value]] = {
    "Add": _add,
    "AveragePool": _window_pool(Pooling.AVERAGE),
    "BatchNormalization": _batch_norm,
    "Clip": _clip,
    "Concat": _concat,
    "Conv": _conv,
    "DequantizeLinear": _dequantise,
    "Div": _div,
    "Gelu": lambda given, x: activations.bend(x, Curve("gelu")),
    "Gemm": _gemm,
    "GlobalAveragePool": _global_pool(Pooling.AVERAGE),
    "GlobalMaxPool": _global_pool(Pooling.MAX),
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": lambda given, x: activations.bend(x, Curve("hard_swish")),
    "LeakyRelu": lambda given, x: activations.leak(x, np.array(given.real("alpha", 0.01))),
    "MatMul": _gemm,
    "Max": lambda given, x, low: _clip(given, x, low),
    "Min": lambda given, x, high: _clip(given, x, None, high),
    "MaxPool": _window_pool(Pooling.MAX),
    "Mul": _mul,
    "Neg": lambda given, x: x.affine(-1.0, 0.0),
    "PRelu": lambda given, x, slopes: activations.leak(x, _constant(slopes)),
    "ReduceMax": _reduce(Pooling.MAX),
    "ReduceMean": _reduce(Pooling.AVERAGE),
    "ReduceSum": _reduce(Pooling.AVERAGE, summed=True),
    "Relu": lambda given, x: activations.activate(x, Activation.RELU),
    "Saturate": _saturate,
    "Sigmoid": lambda given, x: activations.activate(x, Activation.SIGMOID),
    "Sub": _sub,
    "Sum": _add,
    "Tanh": lambda given, x: activations.tanh(x),
}
