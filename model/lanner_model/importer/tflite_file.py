"""A TFLite file: read into the shared graph, and run in LiteRT."""

import struct
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from ai_edge_litert.tools import flatbuffer_utils

from lanner_model.importer.network import Network, first_line
from lanner_model.importer.tflite_graph import real_range, translate
from lanner_model.importer.values import Unsupported

_HEADER_BYTES = 8


def is_tflite(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(schema.Model.ModelBufferHasIdentifier(file.read(_HEADER_BYTES), 0))


def read_tflite(path: Path) -> Network:
    """Raises `Unsupported` unless the file has one input, one output and known operators."""
    try:
        model = flatbuffer_utils.read_model_from_bytearray(bytearray(path.read_bytes()))
        main = model.subgraphs[0]
        for what, ports in ("input", main.inputs), ("output", main.outputs):
            if len(ports) != 1:
                raise Unsupported(f"must have one {what}, but has {len(ports)}")
        _repair_biases(main)
        graph, image = translate(model), main.tensors[main.inputs[0]]
        stated = image.shape if image.shapeSignature is None else image.shapeSignature
        input_shape = tuple(int(side) if side > 0 else None for side in stated[1:])
        content = bytes(flatbuffer_utils.convert_object_to_bytearray(model))
    except (struct.error, ValueError, TypeError, LookupError, AttributeError) as error:
        raise Unsupported(f"is not a complete TFLite file: {first_line(error)}") from error
    return Network(
        input_shape=input_shape,
        trace=graph.trace,
        run=_runner(content, graph.batch),
        runtime="LiteRT",
        quantised=graph.quantised,
        symmetric=graph.symmetric,
        input_range=real_range(image),
    )


def _repair_biases(graph: schema.SubGraphT) -> None:
    """Early converters gave a bias the quantised axis of its weights, which LiteRT refuses."""
    for tensor in graph.tensors:
        if tensor.quantization is not None and tensor.shape is not None and len(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0


def _runner(content: bytes, batch: int) -> Callable[[np.ndarray], np.ndarray]:
    def run(inputs: np.ndarray) -> np.ndarray:
        try:
            # The default delegate announces itself on standard error.
            resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            interpreter = Interpreter(model_content=content, experimental_op_resolver_type=resolver)
            (image,), (scores,) = interpreter.get_input_details(), interpreter.get_output_details()
            interpreter.resize_tensor_input(image["index"], (batch, *inputs.shape[1:]))
            interpreter.allocate_tensors()
            outputs = []
            for one in _quantised(inputs, image["dtype"], *image["quantization"]):
                interpreter.set_tensor(image["index"], np.repeat(one[None], batch, axis=0))
                interpreter.invoke()
                outputs.append(interpreter.get_tensor(scores["index"]).reshape(batch, -1)[0])
        except (ValueError, RuntimeError) as error:
            raise Unsupported(f"LiteRT cannot run it: {first_line(error)}") from error
        scale, zero_point = scores["quantization"]
        return (np.array(outputs, np.float64) - zero_point) * (scale or 1.0)

    return run


def _quantised(inputs: np.ndarray, dtype: type, scale: float, zero_point: int) -> np.ndarray:
    if np.issubdtype(dtype, np.integer):
        limits = np.iinfo(dtype)
        inputs = np.clip(np.rint(inputs / (scale or 1.0)) + zero_point, limits.min, limits.max)
    return inputs.astype(dtype)
