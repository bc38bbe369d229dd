"""Expressions and statements as Verilog-2005 text."""

import re
from collections.abc import Iterator, Mapping

from lanner_hw.export import expression as expr
from lanner_hw.export.expression import Keys, Net, Node
from lanner_hw.export.identifiers import plain
from lanner_hw.export.statements import Assign, Body, Branch

COLUMNS = 100
INDENT = "  "
_LARGEST_DECIMAL = 4096
_OPPOSITE = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_LOGICAL = {"&": "&&", "|": "||"}
_BREAKS = (":", "?", ",", "||", "&&", "|", "^", "&", "+", "-", "=", "<=")
"""A long line breaks after one of these, the earlier the better."""
_BREAK_OR_BRACKET = re.compile(r"[][(){}]|(?:,|(?<= )[-:?|&^+<=]+)(?= )")


class Syntax:
    """Writes trees whose nets have `names`."""

    def __init__(self, names: Mapping[Node, str]) -> None:
        self.names = names
        self.labels: dict[str, Node] = {}
        """The named constants that it has written."""

    def expression(self, node: Node, like: Node | None = None) -> str:
        """A constant that stands for a value of the net `like` goes by that value's name."""
        text, operand = self.expression, self._operand
        match node.op, node.args:
            case "net", _:
                return self.names[node]
            case "const", _:
                return self._constant(node, like)
            case "slice", [net]:
                high = f"{node.value + node.width - 1}:" if node.width > 1 else ""
                return f"{text(net)}[{high}{node.value}]"
            case "index", [net, offset]:
                count = f" +: {node.width}" if node.width > 1 else ""
                return f"{text(net)}[{text(offset)}{count}]"
            case "repeat", [bit]:
                return f"{{{node.width}{{{text(bit)}}}}}"
            case "concat", parts:
                if (spread := _spread_sum(node)) is not node:
                    return text(spread)
                return f"{{{', '.join(map(text, reversed(parts)))}}}"
            case "mux", [test, high, low]:
                otherwise = text(low, like) if low.op == "mux" else operand(low, like)
                return f"{operand(test)} ? {operand(high, like)} : {otherwise}"
            case "~", [inner] if inner.op in _OPPOSITE:
                return text(expr.make(_OPPOSITE[inner.op], 1, *inner.args, signed=inner.signed))
            case "~", [inner] if inner.op.startswith("reduce"):
                return f"~{text(inner)}"
            case "~", [inner]:
                return f"{'!' if node.width == 1 else '~'}{operand(inner)}"
            case reduce, [inner]:
                return reduce[-1] + (f"({text(inner)})" if inner.op == "~" else operand(inner))
            case ">>>", [value, amount]:
                return f"$signed({text(value)}) >>> {operand(amount)}"
            case op, [a, b] if node.signed:
                return f"{self._signed(a)} {op} {self._signed(b)}"
        return self._binary(node)

    def _binary(self, node: Node) -> str:
        op, (a, b) = node.op, map(_spread_sum, node.args)
        if op == "-" and expr.is_const(a, 0):
            return f"-({self.expression(b)})" if b.op == "~" else f"-{self._operand(b)}"
        logical = node.width == 1 and op in _LOGICAL
        chain = ("+", "-") if op in ("+", "-") else (op,) if op in expr.BITWISE else ()

        def side(operand: Node, bare: bool) -> str:
            bare |= logical and operand.op in expr.COMPARISONS
            return self.expression(operand, a) if bare else self._operand(operand, a)

        left, right = side(a, a.op in chain), side(b, b.op == op and op in expr.BITWISE)
        return f"{left} {_LOGICAL[op] if logical else op} {right}"

    def _operand(self, node: Node, like: Node | None = None) -> str:
        node = _spread_sum(node)
        inner = node.args[0].op if node.op == "~" else ""
        tight = node.op in ("net", "const", "slice", "index", "repeat", "concat", "~")
        tight &= inner not in _OPPOSITE and not inner.startswith("reduce")
        return self.expression(node, like) if tight else f"({self.expression(node, like)})"

    def _signed(self, node: Node) -> str:
        if node.op != "const":
            return f"$signed({self.expression(node)})"
        negated = -node.value % (1 << node.width)
        if negated < node.value:
            return f"$signed(-{node.width}'d{negated})"
        return f"{node.width}'sd{node.value}"

    def _constant(self, node: Node, like: Node | None) -> str:
        if isinstance(like, Net) and like.width == node.width and node.value in like.labels:
            label = plain(like.labels[node.value]).upper()
            if self.labels.setdefault(label, node) is node:
                return label
        if node.width == 1:
            return f"1'b{node.value}"
        if node.value <= _LARGEST_DECIMAL:
            return f"{node.width}'d{node.value}"
        return f"{node.width}'h{node.value:_x}"

    def assignment(self, before: str, target: Node, sign: str, value: Node) -> list[str]:
        """One line or more. An assignment to a field names it in a comment."""
        lines = wrap(f"{before}{self.expression(target)} {sign} {self.expression(value, target)};")
        net, low = expr.sliced(target)
        if (
            isinstance(net, Net)
            and net is not target
            and (field := net.field_at(low, target.width))
        ):
            lines[-1] += f"  // {field.name}"
        return lines

    def body(self, body: Body, indent: str, sign: str = "<=") -> Iterator[str]:
        for each in body:
            if isinstance(each, Assign):
                yield from self.assignment(indent, each.target, sign, each.value)
            elif each.keys:
                yield from self._case(each, indent, sign)
            else:
                yield from self._if(each, indent, sign)

    def _if(self, branch: Branch, indent: str, sign: str, before: str = "") -> Iterator[str]:
        head = f"{indent}{before}if ({self.expression(branch.test)})"
        if not before and not branch.otherwise:
            yield from self._headed(head, branch.arms[0], indent, sign)
            return
        yield from wrap(f"{head} begin")
        yield from self.body(branch.arms[0], indent + INDENT, sign)
        match branch.otherwise:
            case [Branch(keys=[]) as inner]:
                yield from self._if(inner, indent, sign, "end else ")
                return
            case [_, *_]:
                yield f"{indent}end else begin"
                yield from self.body(branch.otherwise, indent + INDENT, sign)
        yield f"{indent}end"

    def _case(self, branch: Branch, indent: str, sign: str) -> Iterator[str]:
        test, inner = branch.test, indent + INDENT

        def label(keys: Keys) -> str:
            return ", ".join(self._constant(expr.const(key, test.width), test) for key in keys)

        yield from wrap(f"{indent}case ({self.expression(test)})")
        for keys, arm in zip(branch.keys, branch.arms, strict=True):
            yield from self._headed(f"{inner}{label(keys)}:", arm, inner, sign)
        yield from self._headed(f"{inner}default:", branch.otherwise, inner, sign)
        yield f"{indent}endcase"

    def _headed(self, head: str, body: Body, indent: str, sign: str) -> list[str]:
        """`body` after `head`: on the same line if it is one short assignment."""
        match body:
            case []:
                return wrap(f"{head} ;")
            case [Assign(target, value)]:
                if len(lines := self.assignment(f"{head} ", target, sign, value)) == 1:
                    return lines
        return [*wrap(f"{head} begin"), *self.body(body, indent + INDENT, sign), f"{indent}end"]


def _spread_sum(node: Node) -> Node:
    """`{0, {0, a} + {0, b}}` as `{00, a} + {00, b}`, so that a chain of sums reads as one."""
    match node.op, node.args:
        case "concat", [Node(op="+" | "|" as op, args=terms), Node(op="const", value=0)]:
            if op == "|" or all(expr.significant(term) < term.width for term in terms):
                return expr.make(op, node.width, *(expr.resize(term, node.width) for term in terms))
    return node


def vector(width: int) -> str:
    return f"[{width - 1}:0]" if width > 1 else ""


def wrap(line: str) -> list[str]:
    """Break a long line at its loosest operators, and indent the rest by its depth in brackets."""
    if len(line) <= COLUMNS:
        return [line]
    breaks, depth = [], 0
    for found in _BREAK_OR_BRACKET.finditer(line):
        depth += (found[0] in "([{") - (found[0] in ")]}")
        if found[0] in _BREAKS:
            breaks.append((depth, _BREAKS.index(found[0]), -found.end()))
    margin = len(line) - len(line.lstrip())
    lines, start, indent = [], margin, margin
    while len(line) - start + indent > COLUMNS:
        room = COLUMNS - indent
        ahead = [each for each in breaks if -each[2] > start]
        if not ahead:
            break
        fitting = [each for each in ahead if room // 4 <= -each[2] - start <= room]
        depth, _, end = min(fitting or ahead[:1])
        lines.append(" " * indent + line[start:-end])
        start, indent = 1 - end, margin + len(INDENT) * (2 + min(depth, 6))
    return [*lines, " " * indent + line[start:]]
