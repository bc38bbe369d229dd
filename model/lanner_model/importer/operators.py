"""The ONNX operators that compute something, each as a function on `Value`s and constants."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lanner_model.importer import values
from lanner_model.importer.values import Sides, Unsupported, Value
from lanner_spec.neue.formats import MAX_CHANNELS, MAX_KERNEL, Activation, Pooling

Operand = Value | np.ndarray | None
Attributes = dict[str, Any]


def _conv(given: Attributes, x: Value, w: Operand, b: Operand = None) -> Value:
    weights = _constant(w)
    if weights.ndim != 4:
        raise Unsupported("only 2-D convolutions are supported")
    down, across = given.get("dilations", (1, 1))
    outputs, share, height, width = weights.shape
    kernel = ((height - 1) * down + 1, (width - 1) * across + 1)
    if max(kernel) > MAX_KERNEL:
        raise Unsupported(f"its kernel spans {kernel[0]}x{kernel[1]}; sides to {MAX_KERNEL} fit")
    if outputs > MAX_CHANNELS:
        raise Unsupported(f"it has {outputs} channels; {MAX_CHANNELS} fit")
    # NeuE has neither groups nor dilation: both become zeros in a full kernel.
    groups = given.get("group", 1)
    full = np.zeros((*kernel, x.index.shape[1], outputs))
    for group, part in enumerate(np.split(weights.transpose(2, 3, 1, 0), groups, axis=3)):
        made = slice(group * part.shape[3], (group + 1) * part.shape[3])
        full[::down, ::across, group * share : (group + 1) * share, made] = part
    step, hop = given.get("strides", (1, 1))
    bias = np.zeros(outputs) if b is None else _constant(b)
    return values.convolve(x, full, bias, (step, hop), _padding(given, x, kernel))


def _padding(given: Attributes, x: Value, kernel: tuple[int, int]) -> Sides:
    mode = given.get("auto_pad", b"NOTSET")
    if not mode.startswith(b"SAME"):
        top, left, bottom, right = given.get("pads", (0, 0, 0, 0))
        return top, left, bottom, right
    sides = zip(x.index.shape[2:], kernel, given.get("strides", (1, 1)), strict=True)
    rows, columns = (max((math.ceil(n / s) - 1) * s + k - n, 0) for n, k, s in sides)
    top, left = ((total + (mode == b"SAME_LOWER")) // 2 for total in (rows, columns))
    return top, left, rows - top, columns - left


def _window_pool(pooling: Pooling) -> Callable[..., Value]:
    def operator(given: Attributes, x: Value) -> Value:
        height, width = given["kernel_shape"]
        strides = given.get("strides", (1, 1))
        axes = list(zip(x.index.shape[2:], (height, width), strides, strict=True))
        if any(stride != window and side != window for side, window, stride in axes):
            raise Unsupported("its stride must equal its window")
        ragged = given.get("ceil_mode") and any(side % window for side, window, _ in axes)
        dilated = max(given.get("dilations", (1,))) > 1
        if ragged or dilated or any(_padding(given, x, (height, width))):
            raise Unsupported("pooling with padding, dilation or part windows is not supported")
        return values.pool(x, (height, width), pooling)

    return operator


def _global_pool(pooling: Pooling) -> Callable[..., Value]:
    def operator(given: Attributes, x: Value) -> Value:
        _, _, height, width = x.index.shape
        return values.pool(x, (height, width), pooling)

    return operator


def _reduce(pooling: Pooling) -> Callable[..., Value]:
    def operator(given: Attributes, x: Value, listed: Operand = None) -> Value:
        axes = given.get("axes", ()) if listed is None else _constant(listed).astype(int)
        over = tuple(sorted(int(axis) % 4 for axis in axes))
        if x.index.ndim != 4 or over not in ((2, 3), (1, 2)):
            raise Unsupported("only a reduction over height and width is supported")
        if over == (1, 2):
            x = x.arranged(lambda array: array.transpose(0, 3, 1, 2))
        pooled = _global_pool(pooling)(given, x)
        if given.get("keepdims", 1):
            return pooled.arranged(lambda array: np.expand_dims(array.reshape(1, -1), over))
        return pooled.arranged(lambda array: array.reshape(1, -1))

    return operator


def _gemm(given: Attributes, x: Value, w: Operand, b: Operand = None) -> Value:
    if given.get("transA"):
        raise Unsupported("transA is not supported")
    weights = _constant(w).T if given.get("transB") else _constant(w)
    if weights.ndim != 2:
        raise Unsupported("its weights are not a matrix")
    bias = 0.0 if b is None else given.get("beta", 1.0) * _constant(b).ravel()
    return values.dense(x, given.get("alpha", 1.0) * weights, bias)


def _batch_norm(given: Attributes, x: Value, *statistics: Operand) -> Value:
    if given.get("training_mode"):
        raise Unsupported("it is in training mode; export the network for inference")
    along = (-1,) + (1,) * (x.index.ndim - 2)
    scale, bias, mean, variance = (_constant(array).reshape(along) for array in statistics)
    gain = scale / np.sqrt(variance + given.get("epsilon", 1e-5))
    return x.affine(gain, bias - mean * gain)


def _add(given: Attributes, a: Operand, b: Operand) -> Value:
    if isinstance(a, Value):
        return values.add(a, b) if isinstance(b, Value) else a.affine(1.0, _constant(b))
    return _add(given, b, a)


def _sub(given: Attributes, a: Operand, b: Operand) -> Value:
    negated = b.affine(-1.0, 0.0) if isinstance(b, Value) else np.asarray(-_constant(b))
    return _add(given, a, negated)


def _mul(given: Attributes, a: Operand, b: Operand) -> Value:
    return a.affine(_constant(b), 0.0) if isinstance(a, Value) else _mul(given, b, a)


def _div(given: Attributes, x: Value, divisor: Operand) -> Value:
    return x.affine(1 / _constant(divisor), 0.0)


def _clip(given: Attributes, x: Value, low: Operand = None, high: Operand = None) -> Value:
    floor = given.get("min") if low is None else _constant(low)
    ceiling = given.get("max", math.inf) if high is None else _constant(high)
    if floor != 0 or ceiling < np.finfo(np.float32).max:
        raise Unsupported("only clipping at zero from below, which is ReLU, is supported")
    return values.activate(x, Activation.RELU)


def _constant(operand: Operand) -> np.ndarray:
    if not isinstance(operand, np.ndarray):
        raise Unsupported("only one of its inputs may depend on the image")
    return operand.astype(np.float64)


#: Operators that take the image's data on either side. The others take it first.
EITHER_SIDE = ("Add", "Sub", "Mul")

OPERATORS: dict[str, Callable[..., Value]] = {
    "Add": _add,
    "AveragePool": _window_pool(Pooling.AVERAGE),
    "BatchNormalization": _batch_norm,
    "Clip": _clip,
    "Conv": _conv,
    "Div": _div,
    "Gemm": _gemm,
    "GlobalAveragePool": _global_pool(Pooling.AVERAGE),
    "GlobalMaxPool": _global_pool(Pooling.MAX),
    "MatMul": _gemm,
    "MaxPool": _window_pool(Pooling.MAX),
    "Mul": _mul,
    "ReduceMax": _reduce(Pooling.MAX),
    "ReduceMean": _reduce(Pooling.AVERAGE),
    "Relu": lambda given, x: values.activate(x, Activation.RELU),
    "Sigmoid": lambda given, x: values.activate(x, Activation.SIGMOID),
    "Sub": _sub,
    "Tanh": lambda given, x: values.tanh(x),
}
