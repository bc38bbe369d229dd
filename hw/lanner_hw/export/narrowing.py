"""Cuts every expression down to the bits that are used.

Amaranth widens a result so that nothing overflows, and drops bits on assignment. Verilog cannot
slice an expression, so `count + 1` is rebuilt here at the width of `count`.
"""

from collections.abc import Mapping, Sequence

from lanner_hw.export import expression as expr
from lanner_hw.export.expression import Node

_Span = tuple[Node, int, int]
"""An expression, and a range of its bits."""


def narrow(roots: Sequence[Node], inlined: Mapping[Node, Node]) -> dict[Node, Node]:
    """What becomes of each node under `roots`. A net in `inlined` gives way to its definition."""
    order = expr.walk(roots, lambda node: [inlined[node]] if node in inlined else node.args)
    wanted = {root: (0, root.width) for root in roots}
    needs: dict[Node, list[_Span]] = {}
    for node in reversed(order):
        if node not in wanted:
            continue
        if node in inlined:
            needs[node] = [(inlined[node], *wanted[node])]
        else:
            wanted[node] = _computed(node, *wanted[node])
            needs[node] = _needs(node, *wanted[node])
        for operand, low, high in needs[node]:
            lowest, highest = wanted.get(operand, (low, high))
            wanted[operand] = min(low, lowest), max(high, highest)

    built: dict[Node, Node] = {}
    for node in filter(needs.__contains__, order):
        operands = [
            expr.bits(built[operand], low - wanted[operand][0], high - wanted[operand][0])
            for operand, low, high in needs[node]
        ]
        low, high = wanted[node]
        built[node] = operands[0] if node in inlined else _rebuild(node, high - low, operands)
    return built


def _computed(node: Node, low: int, high: int) -> tuple[int, int]:
    """The bits that must be computed for those that are wanted."""
    if node.op in (*expr.BITWISE, "~", "mux", "case", "slice", "concat", "repeat"):
        return low, high
    return (0, high) if node.op in (*expr.ARITHMETIC, "<<", "index") else (0, node.width)


def _needs(node: Node, low: int, high: int) -> list[_Span]:
    """What those bits need of each operand."""
    whole = [(operand, 0, operand.width) for operand in node.args]
    same = [(operand, low, min(high, operand.width)) for operand in node.args]
    match node.op:
        case "slice":
            return [(node.args[0], node.value + low, node.value + high)]
        case "concat":
            return list(expr.overlaps(node, low, high))
        case "mux" | "case":
            return whole[:1] + same[1:]
        case "<<":
            return same[:1] + whole[1:]
    return same if node.op in (*expr.BITWISE, *expr.ARITHMETIC, "~") else whole


def _rebuild(node: Node, width: int, operands: list[Node]) -> Node:
    match node.op, operands:
        case "concat", _:
            return expr.concat(operands)
        case "slice", [part]:
            return part
        case "repeat", [bit]:
            return expr.repeat(bit, width)
        case "~", [operand]:
            return expr.invert(operand)
        case reduce, [operand]:
            return expr.reduction(reduce.removeprefix("reduce"), operand)
        case "mux", [test, high, low]:
            return expr.mux(test, high, low)
        case "case", [test, default, *arms]:
            return expr.case(test, zip(node.keys, arms, strict=True), default)
        case "index", [vector, offset]:
            return expr.index(vector, offset, width)
        case "<<" | ">>" | ">>>", [value, amount]:
            return expr.shift(node.op, value, amount)
        case "*", [a, b] if node.signed:
            return expr.signed_product(a, b, width)
        case op, [a, b]:
            return (
                expr.compare(op, a, b, node.signed)
                if op in expr.COMPARISONS
                else expr.binary(op, a, b)
            )
    return node
