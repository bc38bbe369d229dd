"""ONNX's integer operators (the QOperator form), as real ones between quantisers (the QDQ form)."""

from collections.abc import Iterator

import onnx
from onnx import helper

_TRIPLE = 3
"""An operand comes with its scale and its zero point."""
_MICROSOFT = "com.microsoft"
_PLAIN = {
    ("", "QLinearConv"): "Conv",
    ("", "QLinearMatMul"): "MatMul",
    (_MICROSOFT, "QGemm"): "Gemm",
    **{
        (_MICROSOFT, f"QLinear{name}"): name
        for name in (
            *("Add", "AveragePool", "Concat", "GlobalAveragePool"),
            *("LeakyRelu", "Mul", "Sigmoid", "Softmax"),
        )
    },
}


def real_nodes(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    """The nodes that stand for `node`. Unless it is an integer operator, that is itself."""
    given = {attribute.name: attribute for attribute in node.attribute}
    operator = _PLAIN.get((node.domain, node.op_type))
    if operator is None or ("channels_last" in given and given["channels_last"].i):
        yield node
        return
    operands, bias, quantiser = _sort_inputs(operator, list(node.input))
    output, inputs = node.output[0], []
    # Weights may have a scale for each output.
    outputs_first = operator == "Conv" or ("transB" in given and given["transB"].i)
    for first in range(0, len(operands), _TRIPLE):
        inputs.append(f"{output}/{first}")
        triple, axis = operands[first : first + _TRIPLE], 0 if outputs_first else 1
        yield helper.make_node("DequantizeLinear", triple, inputs[-1:], node.name, axis=axis)
    if bias:  # It counts in steps of the product of the two operands' scales.
        step, real_bias = f"{output}/step", f"{output}/bias"
        yield helper.make_node("Mul", operands[1::_TRIPLE], [step], node.name)
        yield helper.make_node("DequantizeLinear", [bias, step], [real_bias], node.name, axis=0)
        inputs.append(real_bias)
    real = helper.make_node(
        operator, inputs, [f"{output}/real" if quantiser else output], node.name
    )
    real.attribute.extend(node.attribute)
    if bias and "alpha" in given:  # QGemm scales its bias too.
        real.attribute.append(helper.make_attribute("beta", given["alpha"].f))
    yield real
    if quantiser:
        yield helper.make_node("QuantizeLinear", [*real.output, *quantiser], [output], node.name)


def _sort_inputs(operator: str, names: list[str]) -> tuple[list[str], str, list[str]]:
    """The operands' triples, the bias or "", and the output's scale and zero point if any."""
    if operator == "Concat":
        return names[2:], "", names[:2]
    count = _TRIPLE * (2 if operator in ("Add", "Conv", "Gemm", "MatMul", "Mul") else 1)
    operands, rest = names[:count], [*names[count:], "", "", ""]
    bias, *quantiser = rest[:3] if operator == "Gemm" else (rest[2], *rest[:2])
    return operands, bias, [name for name in quantiser if name]
