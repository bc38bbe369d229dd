"""An ONNX file: read into the shared graph, and run in ONNX Runtime."""

import os
from collections.abc import Callable
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import external_data_helper, helper, inliner, numpy_helper, version_converter

from lanner_model.data.dataset import listing
from lanner_model.importer.graph import STANDARD_DOMAINS, Graph, Step, evaluate
from lanner_model.importer.network import Network, first_line, quantised_range
from lanner_model.importer.onnx_integer import real_nodes
from lanner_model.importer.operators import Attributes
from lanner_model.importer.values import Unsupported

_OLDEST_OPSET, _NEWEST_OPSET, _NEWEST_IR = 7, 23, 11
"""What ONNX Runtime 1.23 runs. The onnx package's own defaults are always ahead of the runtime."""
_FOLDED = ("QuantizeLinear", "DequantizeLinear", "Identity", "Cast", "Mul")
"""Worked out at once on constants, since quantised weights and their scales pass through them."""
_QUANTISATION_OPSET = 21
"""ONNX's evaluator lacks the early versions of the first two, which this one includes."""
_FATAL_ONLY = 4
_KERAS_ADVICE = "; if Keras made these of a Normalization layer, replace it with --mean and --std"


def read_onnx(path: Path) -> Network:
    """Raises `Unsupported` unless the file has one input, one output and known operators."""
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
        outside = filter(external_data_helper.uses_external_data, model.graph.initializer)
        files = {external_data_helper.ExternalDataInfo(tensor).location for tensor in outside}
        onnx.load_external_data_for_model(model, str(path.parent))
        if not model.graph.node:
            raise Unsupported("is not an ONNX or TFLite network")
        model = _runnable(model)
        flat = inliner.inline_local_functions(model) if model.functions else model
        constants = {t.name: numpy_helper.to_array(t) for t in flat.graph.initializer}
    except (DecodeError, ValueError, TypeError, onnx.checker.ValidationError) as error:
        raise Unsupported(f"is not a complete ONNX or TFLite file: {first_line(error)}") from error
    image = _only("input", [port for port in flat.graph.input if port.name not in constants])
    tensor = image.type.tensor_type
    batch, *sides = [d.dim_value if d.dim_value > 0 else None for d in tensor.shape.dim] or [None]
    if tensor.elem_type not in helper.get_all_tensor_dtypes():
        raise Unsupported("its input is not a tensor of numbers")
    dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    graph = Graph(
        steps=_steps(flat.graph, constants),
        constants=constants,
        input=image.name,
        output=_only("output", list(flat.graph.output)).name,
        batch=batch or 1,
        opset=_opset(model),
    )
    return Network(
        input_shape=tuple(sides),
        trace=graph.trace,
        run=_runner(model, graph, dtype),
        runtime="ONNX Runtime",
        quantised=graph.quantised,
        symmetric=graph.symmetric,
        input_range=_input_range(graph, dtype),
        files=tuple(path.parent / name for name in files),
    )


def _opset(model: onnx.ModelProto) -> int:
    return max((o.version for o in model.opset_import if o.domain in STANDARD_DOMAINS), default=1)


def _runnable(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model in the nearest opset that ONNX Runtime has."""
    model.ir_version = min(model.ir_version, _NEWEST_IR)
    nearest = min(max(_opset(model), _OLDEST_OPSET), _NEWEST_OPSET)
    if nearest == _opset(model):
        return model
    try:
        return version_converter.convert_version(model, nearest)
    except (RuntimeError, version_converter.ConvertError) as error:
        cause = f"its opset {_opset(model)} cannot be converted to {nearest}: {first_line(error)}"
        raise Unsupported(cause) from error


def _only(what: str, ports: list[onnx.ValueInfoProto]) -> onnx.ValueInfoProto:
    if len(ports) != 1:
        names = listing([port.name for port in ports]) or "none"
        advice = _KERAS_ADVICE if what == "input" and len(ports) > 1 else ""
        raise Unsupported(f"must have one {what}, but has {names}{advice}")
    return ports[0]


def _in_order(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """Each node after those that it reads. The converter to half precision leaves them unsorted."""
    makers = {name: place for place, node in enumerate(graph.node) for name in node.output if name}
    reads = [[makers[name] for name in node.input if name in makers] for node in graph.node]
    try:
        return [graph.node[n] for n in TopologicalSorter(dict(enumerate(reads))).static_order()]
    except CycleError:
        raise Unsupported("its graph has a cycle") from None


def _steps(graph: onnx.GraphProto, constants: dict[str, np.ndarray]) -> list[Step]:
    """The graph's nodes, without quantisation. Dequantised weights are added to `constants`.

    On activations, QuantizeLinear becomes `Saturate` and its DequantizeLinear does nothing.
    """
    steps = []
    saturated: set[str] = set()  # Integers in the file, and real values here.
    for node in chain.from_iterable(map(real_nodes, _in_order(graph))):
        operator = node.op_type
        if node.domain not in STANDARD_DOMAINS:
            operator = f"{node.domain}.{operator}"
        layer = node.name or next(iter(node.output), "")
        try:
            if operator == "Constant" and node.attribute[0].name == "value":
                constants[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
                continue
            if operator in _FOLDED and constants.keys() >= set(node.input) - {""}:
                operands = [constants.get(name) for name in node.input]
                constants[node.output[0]] = evaluate(node, operands, _QUANTISATION_OPSET)[0]
                continue
            if operator == "QuantizeLinear":
                node = _saturation(node, constants)
            elif operator == "DequantizeLinear" and node.input[0] in saturated:
                node = helper.make_node("Identity", node.input[:1], node.output)
        except (ValueError, TypeError, LookupError, RuntimeError) as error:
            cause = f"it is malformed ({first_line(error)})"
            raise Unsupported(f"operator {operator} in layer {layer!r}: {cause}") from error
        passes_on = operator != "DequantizeLinear" and saturated.intersection(node.input)
        if operator == "QuantizeLinear" or (passes_on and operator != "Shape"):
            saturated.update(node.output)
        steps.append(Step(node, operator, layer))
    return steps


def _saturation(node: onnx.NodeProto, constants: dict[str, np.ndarray]) -> onnx.NodeProto:
    source, scale_name, *zero_name = filter(None, node.input)
    if not constants.keys() >= {scale_name, *zero_name}:
        return node  # Ranges that are found at run time: the graph names it as unsupported.
    stored = Attributes(node).integer("output_dtype", 0) or onnx.TensorProto.UINT8
    unstated = np.zeros((), helper.tensor_dtype_to_np_dtype(stored))
    zero = constants[zero_name[0]] if zero_name else unstated
    low, high = quantised_range(constants[scale_name].item(), zero.item(), zero.dtype)
    return helper.make_node("Saturate", [source], node.output, min=low, max=high)


def _input_range(graph: Graph, dtype: np.dtype) -> tuple[float, float] | None:
    if dtype.kind in "iu":
        return quantised_range(1.0, 0, dtype)
    for node in (step.node for step in graph.steps):
        if node.op_type == "Saturate" and node.input[0] == graph.input:
            return Attributes(node).real("min", 0.0), Attributes(node).real("max", 0.0)
    return None


def _runner(
    model: onnx.ModelProto, graph: Graph, dtype: np.dtype
) -> Callable[[np.ndarray], np.ndarray]:
    @cache
    def start() -> Callable[[np.ndarray], np.ndarray]:
        # Unless this is set before it loads, ONNX Runtime reports its use to its makers.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, _FATAL_ONLY
        # Its optimisers round the float weights of a QDQ file, and bring in integer kernels.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        providers = ["CPUExecutionProvider"]
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
        return lambda batch: session.run(None, {graph.input: batch})[0]

    def run(inputs: np.ndarray) -> np.ndarray:
        if dtype.kind in "iu":
            inputs = np.clip(np.rint(inputs), *quantised_range(1.0, 0, dtype))
        outputs = []
        try:
            for first in range(0, len(inputs), graph.batch):
                rows = np.arange(first, first + graph.batch)
                batch = inputs.take(rows, axis=0, mode="wrap").astype(dtype)
                outputs.append(start()(batch).reshape(graph.batch, -1))
        except Exception as error:  # ONNX Runtime's errors have no narrower base.
            raise Unsupported(f"ONNX Runtime cannot run it: {first_line(error)}") from error
        return np.concatenate(outputs)[: len(inputs)]

    return run
