"""TFLite's operators in the shared graph's terms: real values, and ONNX's names."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils
from onnx import helper

from lanner_model.importer.graph import Graph, Step
from lanner_model.importer.network import quantised_range
from lanner_model.importer.values import Unsupported

_OPSET = 17
_ABSENT = -1
"""The number of an optional tensor that is left out."""
_TYPES = {
    getattr(schema.TensorType, name.upper()): np.dtype(name)
    for name in ("float16", "float32", "float64", "int8", "uint8", "int16", "int32", "int64")
}
_FUSED = {
    number: name for name, number in vars(schema.ActivationFunctionType).items() if name.isupper()
}

Attribute = int | float | str | list[int]


@dataclass
class _Layer:
    """One operator of the file, and the chain of steps that stands for it."""

    operator: str
    name: str
    options: schema.Conv2DOptionsT
    """Or whichever class the schema has for this operator's options."""
    last: str
    """The tensor that the next step reads."""
    operands: list[str]
    """The operator's other inputs."""
    constants: dict[str, np.ndarray]
    output: str
    output_shape: list[int]
    output_type: int
    steps: list[Step] = field(default_factory=list)

    def then(self, operator: str, *operands: str | np.ndarray, **attributes: Attribute) -> None:
        made, names = f"{self.output}.{len(self.steps)}", [self.last]
        for place, operand in enumerate(operands):
            names.append(operand if isinstance(operand, str) else f"{made}.{place}")
            if not isinstance(operand, str):
                self.constants[names[-1]] = operand
        node = helper.make_node(operator, names, [made], **attributes)
        self.steps.append(Step(node, self.operator, self.name))
        self.last = made

    def then_planar(self, operator: str, *operands: str | np.ndarray, **given: Attribute) -> None:
        """A step with a window, for which ONNX has the channels first."""
        same = self.options.padding == schema.Padding.SAME
        strides = [self.options.strideH, self.options.strideW]
        self.then("Transpose", perm=[0, 3, 1, 2])
        self.then(
            operator,
            *operands,
            auto_pad="SAME_UPPER" if same else "VALID",
            strides=strides,
            **given,
        )
        self.then("Transpose", perm=[0, 2, 3, 1])

    def constant(self, place: int) -> np.ndarray:
        if self.operands[place] not in self.constants:
            raise self.unsupported("only its first input may be computed")
        return self.constants[self.operands[place]]

    def unsupported(self, cause: str) -> Unsupported:
        return Unsupported(f"operator {self.operator} in layer {self.name!r}: {cause}")


def translate(model: schema.ModelT) -> Graph:
    """The main subgraph. Each tensor is named by its number."""
    main = model.subgraphs[0]
    constants = {
        str(number): _real_values(tensor, data)
        for number, tensor in enumerate(main.tensors)
        if (data := model.buffers[tensor.buffer].data) is not None and len(data)
    }
    steps = []
    for operator in main.operators:
        code = model.operatorCodes[operator.opcodeIndex]
        kind = _text(code.customCode) or flatbuffer_utils.opcode_to_name(
            model, operator.opcodeIndex
        )
        first, *others = ("" if number == _ABSENT else str(number) for number in operator.inputs)
        output, tensor = str(operator.outputs[0]), main.tensors[operator.outputs[0]]
        if kind == "DEQUANTIZE" and first in constants:
            constants[output] = constants[first]
            continue
        layer = _Layer(
            operator=kind or f"number {code.builtinCode}",
            name=_text(tensor.name).split(";")[0] or output,  # A fused layer lists its parts.
            options=operator.builtinOptions,
            last=first,
            operands=others,
            constants=constants,
            output=output,
            output_shape=[] if tensor.shape is None else [int(side) for side in tensor.shape],
            output_type=tensor.type,
        )
        # The parts of a split keep the range that their whole was held to.
        further = [str(number) for number in operator.outputs[1:]]
        _add_steps(layer, None if further else real_range(tensor))
        layer.steps[-1].node.output.extend(further)
        steps += layer.steps
    return Graph(
        steps=steps,
        constants=constants,
        input=str(main.inputs[0]),
        output=str(main.outputs[0]),
        batch=max(int(main.tensors[main.inputs[0]].shape[0]), 1),
        opset=_OPSET,
    )


def real_range(tensor: schema.TensorT) -> tuple[float, float] | None:
    """The values that a quantised tensor, or one of bytes, can hold."""
    dtype, quantisation = _TYPES.get(tensor.type), tensor.quantization
    if dtype is None or dtype.kind == "f":
        return None
    if quantisation is None or quantisation.scale is None or not len(quantisation.scale):
        return quantised_range(1.0, 0, dtype) if dtype.itemsize == 1 else None
    return quantised_range(float(quantisation.scale[0]), int(quantisation.zeroPoint[0]), dtype)


def _text(name: bytes | None) -> str:
    return (name or b"").decode(errors="replace")


def _real_values(tensor: schema.TensorT, data: np.ndarray) -> np.ndarray:
    if tensor.type not in _TYPES or tensor.sparsity is not None:
        kind = "sparse" if tensor.sparsity else flatbuffer_utils.type_to_name(tensor.type)
        raise Unsupported(f"its constant {_text(tensor.name)!r} is {kind}, which is not supported")
    shape = () if tensor.shape is None else tensor.shape
    stored = np.frombuffer(bytes(data), _TYPES[tensor.type]).reshape(shape)
    quantisation = tensor.quantization
    if stored.dtype.kind == "f" or quantisation is None or quantisation.scale is None:
        return stored
    along = [-1 if axis == quantisation.quantizedDimension else 1 for axis in range(stored.ndim)]
    scale, zero = (np.reshape(part, along) for part in (quantisation.scale, quantisation.zeroPoint))
    return (stored.astype(np.float64) - zero) * scale


def _add_steps(layer: _Layer, limits: tuple[float, float] | None) -> None:
    """The operator, its fused activation, and the saturation of a quantised output."""
    fused = _FUSED[getattr(layer.options, "fusedActivationFunction", 0)]
    for kind in (layer.operator, fused):
        if kind in _OPERATORS:
            _OPERATORS[kind](layer)
        else:
            layer.then(kind, *layer.operands, domain="tflite")  # The graph names it as unknown.
    if limits is not None:
        layer.then("Saturate", min=limits[0], max=limits[1])
    if not layer.steps:
        layer.then("Identity")
    layer.steps[-1].node.output[0] = layer.output


def _convolution(layer: _Layer, axes: tuple[int, int, int, int]) -> None:
    """`axes` puts the weights in ONNX's order. Their shape says how many groups there are."""
    dilations = [layer.options.dilationHFactor, layer.options.dilationWFactor]
    weights = layer.constant(0).transpose(axes)
    layer.then_planar("Conv", weights, *layer.operands[1:], dilations=dilations)


def _fully_connected(layer: _Layer) -> None:
    weights = layer.constant(0)
    if not (layer.options and layer.options.keepNumDims):
        layer.then("Reshape", np.array([-1, weights.shape[1]]))
    layer.then("Gemm", weights, *layer.operands[1:], transB=1)


def _pool(layer: _Layer, operator: str) -> None:
    window = [layer.options.filterHeight, layer.options.filterWidth]
    layer.then_planar(operator, kernel_shape=window)


def _reduce(layer: _Layer, operator: str) -> None:
    keeps = bool(layer.options and layer.options.keepDims)
    layer.then(operator, axes=layer.constant(0).ravel().tolist(), keepdims=int(keeps))


def _reshape(layer: _Layer) -> None:
    """The shape is an operand, or in early files only that of the output."""
    stated = layer.operands and layer.operands[0]
    layer.then("Reshape", stated or np.array(layer.output_shape))


def _strided_slice(layer: _Layer) -> None:
    options = layer.options
    if options.ellipsisMask or options.newAxisMask or options.offset:
        raise layer.unsupported("an ellipsis, a new axis or an offset is not supported")
    begin, end, stride = (layer.constant(place).astype(np.int64) for place in range(3))
    axes = np.arange(len(begin))
    open_begin, open_end, shrunk = (
        (mask >> axes & 1).astype(bool)
        for mask in (options.beginMask, options.endMask, options.shrinkAxisMask)
    )
    far = np.sign(stride) * np.iinfo(np.int32).max
    begin = np.where(open_begin, -far, begin)
    end = np.where(shrunk, np.where(begin == -1, far, begin + 1), np.where(open_end, far, end))
    layer.then("Slice", begin, end, axes, stride)
    if shrunk.any():
        layer.then("Squeeze", axes[shrunk])


def _slice(layer: _Layer) -> None:
    """A size of -1 takes the rest."""
    begin, size = (layer.constant(place).astype(np.int64) for place in range(2))
    layer.then("Slice", begin, np.where(size < 0, np.iinfo(np.int32).max, begin + size))


def _split(layer: _Layer) -> None:
    """Into equal parts. The axis is the operator's first input."""
    axis, (layer.last,) = layer.constants[layer.last], layer.operands
    layer.then("Split", axis=int(axis.item()))


def _split_by_sizes(layer: _Layer) -> None:
    layer.then("Split", layer.constant(0).astype(np.int64), axis=int(layer.constant(1).item()))


def _pack(layer: _Layer) -> None:
    """Of shapes only, as when a flattening layer works out its batch."""
    axis, parts = np.array([layer.options.axis]), []
    for part in (layer.last, *layer.operands):
        layer.last = part
        layer.then("Cast", to=helper.np_dtype_to_tensor_dtype(np.dtype(np.int64)))
        layer.then("Unsqueeze", axis)
        parts.append(layer.last)
    layer.last = parts[0]
    layer.then("Concat", *parts[1:], axis=layer.options.axis)


def _concatenation(layer: _Layer) -> None:
    layer.then("Concat", *layer.operands, axis=layer.options.axis if layer.options else 0)


def _softmax(layer: _Layer) -> None:
    layer.then("Mul", np.array(layer.options.beta))
    layer.then("Softmax")


def _plain(operator: str, **attributes: Attribute) -> Callable[[_Layer], None]:
    return lambda layer: layer.then(operator, **attributes)


def _with_operands(operator: str) -> Callable[[_Layer], None]:
    return lambda layer: layer.then(operator, *layer.operands)


_OPERATORS: dict[str, Callable[[_Layer], None]] = {
    **dict.fromkeys(("NONE", "QUANTIZE", "DEQUANTIZE"), lambda layer: None),
    "ADD": _with_operands("Add"),
    "AVERAGE_POOL_2D": partial(_pool, operator="AveragePool"),
    "CAST": lambda layer: layer.then(
        "Cast", to=helper.np_dtype_to_tensor_dtype(_TYPES[layer.output_type])
    ),
    "CONCATENATION": _concatenation,
    "CONV_2D": partial(_convolution, axes=(0, 3, 1, 2)),
    "DEPTHWISE_CONV_2D": partial(_convolution, axes=(3, 0, 1, 2)),
    "DIV": _with_operands("Div"),
    "EXPAND_DIMS": lambda layer: layer.then("Unsqueeze", layer.constant(0).ravel()),
    "FULLY_CONNECTED": _fully_connected,
    "GATHER": lambda layer: layer.then("Gather", *layer.operands, axis=layer.options.axis),
    "GELU": _plain("Gelu"),
    "HARD_SWISH": _plain("HardSwish"),
    "LEAKY_RELU": lambda layer: layer.then("LeakyRelu", alpha=float(layer.options.alpha)),
    "LOGISTIC": _plain("Sigmoid"),
    "LOG_SOFTMAX": _plain("LogSoftmax"),
    "MAXIMUM": _with_operands("Max"),
    "MAX_POOL_2D": partial(_pool, operator="MaxPool"),
    "MEAN": partial(_reduce, operator="ReduceMean"),
    "MINIMUM": _with_operands("Min"),
    "MUL": _with_operands("Mul"),
    "NEG": _plain("Neg"),
    "PACK": _pack,
    "PAD": lambda layer: layer.then("Pad", layer.constant(0).T.ravel()),
    "PADV2": lambda layer: layer.then("Pad", layer.constant(0).T.ravel(), layer.constant(1)),
    "PRELU": _with_operands("PRelu"),
    "REDUCE_MAX": partial(_reduce, operator="ReduceMax"),
    "RELU": _plain("Relu"),
    "RELU6": _plain("Clip", min=0.0, max=6.0),
    "RELU_0_TO_1": _plain("Clip", min=0.0, max=1.0),
    "RELU_N1_TO_1": _plain("Clip", min=-1.0, max=1.0),
    "RESHAPE": _reshape,
    "SHAPE": _plain("Shape"),
    "SLICE": _slice,
    "SOFTMAX": _softmax,
    "SPLIT": _split,
    "SPLIT_V": _split_by_sizes,
    "SQUEEZE": lambda layer: layer.then("Reshape", np.array(layer.output_shape)),
    "STRIDED_SLICE": _strided_slice,
    "SUB": _with_operands("Sub"),
    "SUM": partial(_reduce, operator="ReduceSum"),
    "TANH": _plain("Tanh"),
    "TRANSPOSE": lambda layer: layer.then("Transpose", perm=layer.constant(0).tolist()),
}
