"""Writes small TFLite files."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils


class Lite:
    """A graph in the making. Tensors are numbers; `limits` is the real range of a quantised one."""

    def __init__(self, shape, limits=None, dtype=np.float32):
        self.dtype = np.dtype(dtype)
        self.graph = schema.SubGraphT(tensors=[], operators=[], inputs=[0])
        self.model = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()]
        )
        self.last = self._activation([1, *shape], limits, self.dtype)

    def constant(self, array, scale=None, zero_point=0, axis=0):
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(array.tobytes(), np.uint8)))
        number = self._tensor(array.shape, array.dtype, scale, zero_point, axis)
        self.graph.tensors[number].buffer = len(self.model.buffers) - 1
        return number

    def weights(self, weights, bias, axis=0):
        """Quantised as converters do: int8 by channel, and uint8 as a whole."""
        if self.dtype.kind == "f":
            return self.constant(np.float32(weights)), self.constant(np.float32(bias))
        others = tuple(set(range(weights.ndim)) - {axis})
        by_channel = self.dtype == np.int8 and weights.ndim == 4
        scale = np.abs(weights).max(axis=others if by_channel else None, keepdims=True) / 127
        zero_point = 128 * (self.dtype == np.uint8)
        whole = (np.rint(weights / scale) + zero_point).astype(self.dtype)
        step = scale.ravel() * self.graph.tensors[self.last].quantization.scale[0]
        return (
            self.constant(whole, scale.ravel(), zero_point, axis),
            self.constant(np.int32(np.rint(bias / step)), step, 0, axis),  # As early converters do.
        )

    def add(self, operator, operands=(), kind=None, limits=None, first=None, dtype=None, **options):
        """The operator reads `first`, or else the last output. LiteRT works out the shapes."""
        code = getattr(schema.BuiltinOperator, operator)
        self.model.operatorCodes.append(
            schema.OperatorCodeT(builtinCode=code, deprecatedBuiltinCode=min(code, 127))
        )
        inputs = [self.last if first is None else first, *operands]
        self.last = self._activation([], limits, np.dtype(dtype or self.dtype))
        step = schema.OperatorT(len(self.graph.operators), inputs, [self.last])
        if kind:
            step.builtinOptionsType = getattr(schema.BuiltinOptions, f"{kind}Options")
            step.builtinOptions = getattr(schema, f"{kind}OptionsT")(**options)
        self.graph.operators.append(step)
        return self.last

    def add_output(self):
        """One more for the last operator."""
        self.graph.operators[-1].outputs.append(number := self._activation([], None, self.dtype))
        return number

    def save(self, path):
        self.graph.outputs = [self.last]
        path.write_bytes(flatbuffer_utils.convert_object_to_bytearray(self.model))
        return path

    def _activation(self, shape, limits, dtype):
        if limits is None or dtype.kind == "f":
            return self._tensor(shape, dtype)
        scale = (limits[1] - limits[0]) / 255
        return self._tensor(shape, dtype, [scale], round(-limits[0] / scale) + np.iinfo(dtype).min)

    def _tensor(self, shape, dtype, scale=None, zero_point=0, axis=0):
        number, kind = len(self.graph.tensors), getattr(schema.TensorType, dtype.name.upper())
        tensor = schema.TensorT(shape=list(shape), type=kind, name=f"t{number}")
        if scale is not None:
            tensor.quantization = schema.QuantizationParametersT(
                scale=list(scale), zeroPoint=[zero_point] * len(scale), quantizedDimension=axis
            )
        self.graph.tensors.append(tensor)
        return number


def mobilenet(dtype):
    """On 9x8 images from -1 to 1: strides, ReLU6, a depthwise layer, a residual and pooling."""
    normal, relu6 = np.random.default_rng(0).normal, schema.ActivationFunctionType.RELU6
    net = Lite((8, 9, 3), (-1, 1), dtype)
    once, six = {"strideH": 1, "strideW": 1}, {"fusedActivationFunction": relu6, "limits": (0, 6)}
    first = net.weights(normal(size=(4, 3, 3, 3)), normal(size=4) + 1)
    short = net.add("CONV_2D", first, "Conv2D", strideH=2, strideW=1, **six)
    depthwise = net.weights(normal(size=(1, 3, 3, 8)) / 3, normal(size=8) + 1, axis=3)
    net.add("DEPTHWISE_CONV_2D", depthwise, "DepthwiseConv2D", depthMultiplier=2, **once, **six)
    pointwise = net.weights(normal(size=(4, 1, 1, 8)) / 6, normal(size=4))
    net.add("CONV_2D", pointwise, "Conv2D", (-10, 10), **once)
    net.add("ADD", [short], "Add", (-12, 12))
    window = {"filterHeight": 2, "filterWidth": 3, "strideH": 2, "strideW": 3}
    net.add("MAX_POOL_2D", [], "Pool2D", (-12, 12), **window)
    net.add("MEAN", [net.constant(np.int32([1, 2]))], "Reducer", (-12, 12))
    last = net.weights(np.eye(4)[:3] - 0.25, np.zeros(3))
    net.add("FULLY_CONNECTED", last, "FullyConnected", (-8, 8))
    return net
