"""Walks an ONNX graph for one image, working out its constants and building drafts of layers."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from lanner_model.data.dataset import listing
from lanner_model.importer import values
from lanner_model.importer.operators import EITHER_SIDE, OPERATORS, Operand
from lanner_model.importer.values import Unsupported, Value

#: These only move values about, so ONNX's own evaluator can apply them to a view's indices.
_MOVES = ("Flatten", "Gather", "Pad", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze")
_KEEPS = ("Cast", "Dropout", "Identity")
#: At the end of a network these leave the winner as it is.
_ENDINGS = ("Softmax", "LogSoftmax")
_DOMAINS = ("", "ai.onnx")
_OLDEST_OPSET = 9

SUPPORTED = tuple(sorted((*OPERATORS, *_MOVES, *_KEEPS, *_ENDINGS, "Shape")))


class Graph:
    """An ONNX file with one input and one output. Raises `Unsupported` for any other file."""

    def __init__(self, path: Path) -> None:
        try:
            model = onnx.load(path, format="protobuf")
            self._constants = {t.name: numpy_helper.to_array(t) for t in model.graph.initializer}
        except OSError as error:
            raise Unsupported(error.strerror or str(error)) from error
        except (DecodeError, ValueError, TypeError, onnx.checker.ValidationError) as error:
            raise Unsupported(f"is not a complete ONNX file: {_first_line(error)}") from error
        self._graph = model.graph
        inputs = [given for given in model.graph.input if given.name not in self._constants]
        if not model.graph.node:
            raise Unsupported("is not an ONNX network")
        for what, ports in ("input", inputs), ("output", model.graph.output):
            if len(ports) != 1:
                names = listing([port.name for port in ports]) or "none"
                raise Unsupported(f"must have one {what}, but has {names}")
        versions = (entry.version for entry in model.opset_import if entry.domain in _DOMAINS)
        self._opset = max(versions, default=0)
        if self._opset < _OLDEST_OPSET:
            raise Unsupported(f"uses opset {self._opset}; export it with {_OLDEST_OPSET} or later")
        self._input = inputs[0].name
        dimensions = inputs[0].type.tensor_type.shape.dim
        self.input_shape = tuple(side.dim_value or None for side in dimensions)[1:]
        """Without the batch. None stands for a side that the file leaves open."""
        self._batch = dimensions[0].dim_value if dimensions else 0
        self._refuse_unknown_operators()

    def trace(self, image: Value) -> Value:
        """The output, before any final softmax, given the input for a batch of one."""
        known: dict[str, Operand] = {"": None, **self._constants, self._input: image}
        reading = (node for node in self._graph.node if node.op_type != "Shape")
        readers = Counter(name for node in reading for name in node.input)
        ended: set[str] = set()
        for node in self._graph.node:
            try:
                if ended.intersection(node.input) and node.op_type not in (
                    *_MOVES,
                    *_KEEPS,
                    "Shape",
                ):
                    raise Unsupported("it follows a softmax, which may only end a network")
                results = self._apply(node, [known[name] for name in node.input])
            except Unsupported as error:
                raise Unsupported(f"operator {node.op_type} {node.name!r}: {error}") from None
            except (ValueError, TypeError, KeyError, IndexError, RuntimeError) as error:
                cause = f"it is malformed, or cannot run on one image ({_first_line(error)})"
                raise Unsupported(f"operator {node.op_type} {node.name!r}: {cause}") from error
            for name, result in zip(node.output, results, strict=False):
                known[name] = result
                if isinstance(result, Value):
                    if readers[name] > 1:
                        known[name] = replace(values.settle(result), private=False)
                    if node.op_type in _ENDINGS or ended.intersection(node.input):
                        ended.add(name)
        output = known.get(self._graph.output[0].name)
        if not isinstance(output, Value):
            raise Unsupported("its output does not depend on the image")
        return output

    def _refuse_unknown_operators(self) -> None:
        """Name them all at once. Any standard operator may work on constants and shapes."""
        live, unknown = {self._input}, set()
        for node in self._graph.node:
            nested = any(a.HasField("g") or a.graphs for a in node.attribute)
            on_image = bool(live.intersection(node.input))
            if node.domain not in _DOMAINS:
                unknown.add(f"{node.domain}.{node.op_type}")
            elif nested or (on_image and node.op_type not in SUPPORTED):
                unknown.add(node.op_type)
            if on_image and node.op_type != "Shape":
                live.update(node.output)
        if unknown:
            raise Unsupported(f"unsupported operator: {', '.join(sorted(unknown))}")

    def _apply(self, node: onnx.NodeProto, inputs: list[Operand]) -> list[Operand]:
        if not any(isinstance(operand, Value) for operand in inputs):
            return list(self._evaluate(node, inputs))
        given = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        if node.op_type in EITHER_SIDE:
            return [OPERATORS[node.op_type](given, *inputs)]
        x, *rest = inputs
        if not isinstance(x, Value) or any(isinstance(operand, Value) for operand in rest):
            raise Unsupported("only its first input may depend on the image")
        if node.op_type in OPERATORS:
            return [OPERATORS[node.op_type](given, x, *rest)]
        if node.op_type == "Shape":
            return list(self._evaluate(node, [x.gain]))
        if node.op_type == "Cast" and helper.tensor_dtype_to_np_dtype(given["to"]).kind in "iub":
            raise Unsupported("a cast to integers is not supported")
        if node.op_type == "Pad":
            filler = given.get("value", rest[1] if len(rest) > 1 else None)
            if given.get("mode", b"constant") != b"constant" or filler:
                raise Unsupported("only padding with zeros is supported")
            rest[1:2] = [np.zeros(())] * len(rest[1:2])
        if node.op_type == "Reshape":
            wanted = np.array(rest[0])
            if self._batch > 1 and wanted[0] == self._batch:  # A fixed batch is spelt out.
                rest[0] = np.array([1, *wanted[1:]])
        if node.op_type in _MOVES:
            return [x.arranged(lambda array: self._evaluate(node, [array, *rest])[0])]
        return [x]

    def _evaluate(self, node: onnx.NodeProto, inputs: list[Operand]) -> list[np.ndarray]:
        feeds = {name: array for name, array in zip(node.input, inputs, strict=True) if name}
        graph = helper.make_graph(
            [node],
            "one",
            [helper.make_empty_tensor_value_info(name) for name in feeds],
            [helper.make_empty_tensor_value_info(name) for name in node.output],
        )
        results = ReferenceEvaluator(graph, opsets={"": self._opset}).run(None, feeds)
        return [np.asarray(result) for result in results]


def _first_line(error: Exception) -> str:
    return (str(error).splitlines() or [type(error).__name__])[0][:200]
