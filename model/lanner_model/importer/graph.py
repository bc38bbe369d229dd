"""The graph that every file format is read into, and the walk that traces it for one image.

Operators have ONNX's names and meanings. One is added: `Saturate` holds a tensor within the range
of its quantised type. Rounding is left out, since Lanner quantises the network again.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

from lanner_model.importer.linear import dense
from lanner_model.importer.network import first_line, is_symmetric
from lanner_model.importer.operators import EITHER_SIDE, OPERATORS, Attributes, Operand
from lanner_model.importer.values import Unsupported, Value, shared

#: These only move values about, so ONNX's own evaluator can apply them to a view's indices.
_MOVES = ("Flatten", "Gather", "Pad", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze")
_KEEPS = ("Cast", "Dropout", "Identity")
#: At the end of a network these leave the winner as it is.
_ENDINGS = ("Softmax", "LogSoftmax")
_AFTER_ENDINGS = (*_MOVES, *_KEEPS, "Saturate", "Shape")
_REAL_TYPES = (TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE)
_SOFTMAX_OVER_ONE_AXIS = 13
"""Before this opset, a softmax is over its axis and all that follow."""
_LISTED_OPERATORS = 8

STANDARD_DOMAINS = ("", "ai.onnx")
SUPPORTED = (*OPERATORS, *_MOVES, *_KEEPS, *_ENDINGS, "Shape", "Split")


@dataclass(frozen=True)
class Step:
    """An operator, and what the user's file calls the operator and the layer that it is part of."""

    node: onnx.NodeProto
    operator: str
    layer: str


@dataclass(frozen=True, kw_only=True)
class Graph:
    """Making one raises `Unsupported` if an operator is unknown."""

    steps: Sequence[Step]
    constants: Mapping[str, np.ndarray]
    input: str
    output: str
    batch: int
    """What the file fixes the batch at, or else 1."""
    opset: int

    def __post_init__(self) -> None:
        """Name every unknown operator at once. Any standard one may work on constants."""
        live, unknown = {self.input}, dict[str, str]()
        for step in self.steps:
            node = step.node
            nested = any(a.HasField("g") or a.graphs for a in node.attribute)
            on_image = bool(live.intersection(node.input))
            foreign = node.domain not in STANDARD_DOMAINS
            if foreign or nested or (on_image and node.op_type not in SUPPORTED):
                unknown.setdefault(step.operator, step.layer)
            if on_image and node.op_type != "Shape":
                live.update(node.output)
        if unknown:
            named = [f"{operator} in layer {layer!r}" for operator, layer in unknown.items()]
            more = ", ..." * (len(named) > _LISTED_OPERATORS)
            raise Unsupported(f"unsupported operator: {', '.join(named[:_LISTED_OPERATORS])}{more}")

    @property
    def quantised(self) -> bool:
        """Whether any tensor but the input and the output is rounded."""
        saturations = (step.node for step in self.steps if step.node.op_type == "Saturate")
        return any(
            {*node.input, *node.output}.isdisjoint({self.input, self.output})
            for node in saturations
        )

    @property
    def symmetric(self) -> bool:
        """Whether it is quantised with no zero points. Shares of one may have their own range."""
        nodes = [step.node for step in self.steps if step.node.op_type == "Saturate"]
        ranges = [(given.real("min", 0), given.real("max", 0)) for given in map(Attributes, nodes)]
        others = [(low, high) for low, high in ranges if not (low == 0 and high <= 1)]
        return self.quantised and all(is_symmetric(*each) for each in others)

    def trace(self, image: Value) -> Value:
        """The output, before any final softmax, given the input for a batch of one."""
        known: dict[str, Operand] = {"": None, **self.constants, self.input: image}
        reading = (step.node for step in self.steps if step.node.op_type != "Shape")
        readers = Counter(name for node in reading for name in node.input)
        endings: dict[str, onnx.NodeProto] = {}  # The softmax that each tensor has passed.
        last_reader = {name: step for step in self.steps for name in step.node.input}
        for step in self.steps:
            node = step.node
            ending = next((endings[name] for name in node.input if name in endings), None)
            where = f"operator {step.operator} in layer {step.layer!r}"
            try:
                if ending and node.op_type not in _AFTER_ENDINGS:
                    raise Unsupported("it follows a softmax, which may only end a network")
                operands = [known[name] for name in node.input]
                keeps = ending and node.op_type == "Saturate"
                results = operands[:1] if keeps else self._apply(node, operands)
            except Unsupported as error:
                raise Unsupported(f"{where}: {error}") from None
            except (ValueError, TypeError, LookupError, RuntimeError, ArithmeticError) as error:
                cause = f"it is malformed, or cannot run on one image ({first_line(error)})"
                raise Unsupported(f"{where}: {cause}") from error
            for name, result in zip(node.output, results, strict=False):
                known[name] = result
                if isinstance(result, Value):
                    if ending or node.op_type in _ENDINGS:
                        endings[name] = ending or node
                    elif readers[name] > 1:
                        known[name] = shared(result)
            for name in set(node.input) - {"", self.output, *endings}:
                if last_reader[name] is step:  # A view is as large as three copies of its tensor.
                    del known[name]
        output = known.get(self.output)
        if not isinstance(output, Value):
            raise Unsupported("its output does not depend on the image")
        if (ending := endings.get(self.output)) and output.index.size == 1:
            logits = known[ending.output[0]]
            assert isinstance(logits, Value)
            return _log_odds(output, logits, ending.op_type)
        return output

    def _apply(self, node: onnx.NodeProto, inputs: list[Operand]) -> list[Operand]:
        if not any(isinstance(operand, Value) for operand in inputs):
            return list(evaluate(node, inputs, self.opset))
        given = Attributes(node)
        if node.op_type in EITHER_SIDE:
            return [OPERATORS[node.op_type](given, *inputs)]
        x, *rest = inputs
        if not isinstance(x, Value) or any(isinstance(operand, Value) for operand in rest):
            raise Unsupported("only its first input may depend on the image")
        if node.op_type in OPERATORS:
            return [OPERATORS[node.op_type](given, x, *rest)]
        if node.op_type == "Shape":
            return list(evaluate(node, [x.gain], self.opset))
        if node.op_type in _MOVES:
            return [self._move(node, given, x, rest)]
        if node.op_type == "Split":
            return [self._move(node, given, shared(x), rest, n) for n in range(len(node.output))]
        if node.op_type in _ENDINGS:
            self._check_softmax(given, x.index.shape)
        if node.op_type == "Cast" and given.integer("to", 0) not in _REAL_TYPES:
            raise Unsupported("a cast to integers is not supported")
        return [x]

    def _move(
        self,
        node: onnx.NodeProto,
        given: Attributes,
        x: Value,
        rest: list[Operand],
        output: int = 0,
    ) -> Value:
        if node.op_type == "Pad":
            filler = rest[1] if len(rest) > 1 else given.real("value", 0.0)
            if given.text("mode", "constant") != "constant" or filler:
                raise Unsupported("only padding with zeros is supported")
            rest[1:2] = [np.zeros(())] * len(rest[1:2])
        if node.op_type == "Reshape":
            wanted = np.array(rest[0], np.int64)
            if wanted.size and wanted[0] == self.batch:  # A fixed batch is spelt out.
                wanted[0] = 1
            rest[0] = wanted
        return x.arranged(lambda array: evaluate(node, [array, *rest], self.opset)[output])

    def _check_softmax(self, given: Attributes, shape: tuple[int, ...]) -> None:
        if self.opset >= _SOFTMAX_OVER_ONE_AXIS:
            spanned = shape[given.integer("axis", -1)]
        else:
            spanned = int(np.prod(shape[given.integer("axis", 1) :]))
        if spanned == 1 or spanned != np.prod(shape):
            raise Unsupported(f"it spans {spanned} of {np.prod(shape)} scores, not all the classes")


def evaluate(node: onnx.NodeProto, inputs: Sequence[Operand], opset: int) -> list[np.ndarray]:
    """One standard operator on constants."""
    feeds = {name: array for name, array in zip(node.input, inputs, strict=True) if name}
    graph = helper.make_graph(
        [node],
        "one",
        [helper.make_empty_tensor_value_info(name) for name in feeds],
        [helper.make_empty_tensor_value_info(name) for name in node.output],
    )
    results = ReferenceEvaluator(graph, opsets={"": opset}).run(None, feeds)
    return [np.asarray(result) for result in results]


def _log_odds(column: Value, logits: Value, ending: str) -> Value:
    """One of a softmax's two columns is the sigmoid of its logit less the other's."""
    picked = logits.index.ravel() == column.index.item()
    if ending != "Softmax" or sorted(picked) != [False, True]:
        raise Unsupported(
            f"its output is one column of a {ending} over {picked.size} classes; export them all"
        )
    row = logits.arranged(lambda array: array.reshape(1, -1))
    return dense(row, np.where(picked, 1.0, -1.0)[:, None], 0.0)
