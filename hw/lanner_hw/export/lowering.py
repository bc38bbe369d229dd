"""Amaranth's values and statements as exact-width expressions and statements."""

import enum
from collections.abc import Iterable, Iterator, Sequence

from amaranth import Shape
from amaranth.hdl import _ast as ast
from amaranth.lib import data

from lanner_hw.export import expression as expr
from lanner_hw.export.expression import Field, Keys, Net, Node
from lanner_hw.export.source_names import SourceNames
from lanner_hw.export.statements import Assign, Body, Branch, when

_Patterns = tuple[str, ...] | None
"""Bit patterns such as "1-0", the highest bit first. None matches anything."""


class Lowering:
    """Translates one design, and keeps a net for each of its signals."""

    def __init__(self, source: SourceNames) -> None:
        self.signals: dict[Net, ast.Signal] = {}
        self.hints: dict[Node, str] = {}
        """What the source calls an expression."""
        self._source = source
        self._nets: dict[int, Net] = {}

    def net(self, signal: ast.Signal) -> Net:
        if id(signal) not in self._nets:
            name = self._source.of(signal) if signal.name.startswith("$") else signal.name
            name = "state" if name == "fsm_state" else name
            net = Net("net", len(signal), signed=signal.shape().signed, name=name)
            net.labels = _states(signal, name)
            self._nets[id(signal)], self.signals[net] = net, signal
        return self._nets[id(signal)]

    def initial(self, target: Node) -> Node:
        """The value of a net, or a slice of one, that nothing assigns or that is in reset."""
        net, low = expr.sliced(target)
        assert isinstance(net, Net)
        return expr.const(self.signals[net].init >> low, target.width)

    def describe(self, value: ast.Value, shape: object) -> None:
        """Name the fields, or the values, of the net that `value` is a part of."""
        net, low = expr.sliced(self.value(value))
        if isinstance(net, Net):
            net.labels = net.labels or (_members(shape) if len(value) == net.width else {})
            net.fields += (each for each in _fields(shape, "", low) if each not in net.fields)

    def value(self, value: ast.Value) -> Node:
        node = self._value(value) if len(value) else expr.const(0, 0)
        if hint := self._source.of(value):
            self.hints.setdefault(node, hint)
        return node

    def _sized(self, value: ast.Value, width: int) -> Node:
        return expr.resize(self.value(value), width, value.shape().signed)

    def _value(self, value: ast.Value) -> Node:
        match value:
            case ast.Const():
                return expr.const(value.value, len(value))
            case ast.Signal():
                return self.net(value)
            case ast.Slice():
                return expr.bits(self.value(value.value), value.start, value.stop)
            case ast.Concat():
                return expr.concat(map(self.value, value.parts))
            case ast.Part():
                return self._part(value)
            case ast.SwitchValue():
                return self._choice(value)
            case ast.Operator() if len(value.operands) == 1:
                return self._unary(value.operator, value.operands[0], len(value))
            case ast.Operator():
                a, b = value.operands
                return self._binary(value.operator, a, b, len(value))
        raise NotImplementedError(f"no Verilog for {value!r}")

    def _unary(self, op: str, operand: ast.Value, width: int) -> Node:
        if op == "-":
            return expr.binary("-", expr.const(0, width), self._sized(operand, width))
        node = self.value(operand)
        if op in ("s", "u"):
            return node
        return expr.invert(node) if op == "~" else expr.reduction("|" if op == "b" else op[1], node)

    def _binary(self, op: str, a: ast.Value, b: ast.Value, width: int) -> Node:
        signed = a.shape().signed or b.shape().signed
        # Beside a signed operand, an unsigned one takes one more bit.
        widths = [len(each) + (signed and not each.shape().signed) for each in (a, b)]
        if op in expr.COMPARISONS:
            return expr.compare(
                op, self._sized(a, max(widths)), self._sized(b, max(widths)), signed
            )
        if op in ("<<", ">>"):
            op = ">>>" if op == ">>" and signed else op
            return expr.shift(op, self._sized(a, width), self.value(b))
        if op == "*" and signed:
            return expr.signed_product(self._sized(a, widths[0]), self._sized(b, widths[1]), width)
        if op in expr.BITWISE | expr.ARITHMETIC:
            return expr.binary(op, self._sized(a, width), self._sized(b, width))
        raise NotImplementedError(f"no Verilog for the operator {op}")

    def _part(self, part: ast.Part) -> Node:
        vector, offset = self.value(part.value), self.value(part.offset)
        signed, stride, width = part.value.shape().signed, part.stride, part.width
        reach = stride * ((1 << offset.width) - 1) + width
        if reach <= vector.width and stride.bit_count() == 1:
            scaled = expr.concat([expr.const(0, stride.bit_length() - 1), offset])
            return expr.index(expr.bits(vector, 0, reach), scaled, width)
        padded = expr.resize(vector, vector.width + width, signed)
        if stride == 1:
            whole = expr.bits(padded, 0, max(vector.width, width))
            return expr.bits(expr.shift(">>>" if signed else ">>", whole, offset), 0, width)
        starts = enumerate(range(0, min(vector.width, reach - width + 1), stride))
        words = [((key,), expr.bits(padded, low, low + width)) for key, low in starts]
        return expr.case(offset, words, expr.bits(padded, vector.width, padded.width))

    def _choice(self, choice: ast.SwitchValue) -> Node:
        test, width = self.value(choice.test), len(choice)
        patterns, arms, result = [], [], expr.const(0, width)
        for pattern, arm in choice.cases:
            if pattern is None:
                result = self._sized(arm, width)
                break
            patterns.append(pattern)
            arms.append(self._sized(arm, width))
        if keys := _keys(test, patterns):
            return expr.case(test, zip(keys, arms, strict=True), result)
        for pattern, node in zip(reversed(patterns), reversed(arms), strict=True):
            result = expr.mux(_matches(test, pattern), node, result)
        return result

    def body(self, statements: Iterable[ast.Statement]) -> Body:
        lowered: list[Assign | Branch] = []
        for each in statements:
            if isinstance(each, ast.Assign):
                lowered += self._assign(each.lhs, 0, self._sized(each.rhs, len(each.lhs)))
            elif isinstance(each, ast.Switch):
                cases = [(patterns, self.body(body)) for patterns, body, _ in each.cases]
                lowered += _switch(self.value(each.test), cases)
            else:
                raise NotImplementedError(f"no Verilog for {each!r}")
        return lowered

    def _assign(self, target: ast.Value, low: int, value: Node) -> Body:
        """Assign `value` to the bits of `target` from `low` up, as far as there are any."""
        value = expr.bits(value, max(0, -low), min(value.width, len(target) - low))
        low = max(0, low)
        if not value.width:
            return []
        match target:
            case ast.Signal():
                return [Assign(expr.bits(self.net(target), low, low + value.width), value)]
            case ast.Slice():
                return self._assign(target.value, target.start + low, value)
            case ast.Operator():
                return self._assign(target.operands[0], low, value)
            case ast.Concat():
                body: list[Assign | Branch] = []
                for part in target.parts:
                    body += self._assign(part, low, value)
                    low -= len(part)
                return body
            case ast.Part():
                offset = self.value(target.offset)
                starts = range(low, len(target.value), target.stride)[: 1 << offset.width]
                words = [
                    ((f"{key:0{offset.width}b}",), self._assign(target.value, start, value))
                    for key, start in enumerate(starts)
                ]
                return _switch(offset, words)
            case ast.SwitchValue():
                cases = [(each, self._assign(arm, low, value)) for each, arm in target.cases]
                return _switch(self.value(target.test), cases)
        raise NotImplementedError(f"no Verilog for an assignment to {target!r}")


def _switch(test: Node, cases: Sequence[tuple[_Patterns, Body]]) -> Body:
    patterns, arms, result = [], [], list[Assign | Branch]()
    for pattern, arm in cases:
        if pattern is None:
            result += arm
            break
        patterns.append(pattern)
        arms.append(arm)
    if keys := _keys(test, patterns):
        kept = {key: arm for key, arm in zip(keys, arms, strict=True) if key and (arm or result)}
        return [Branch(test, list(kept.values()), result, list(kept))] if kept else result
    for pattern, arm in zip(reversed(patterns), reversed(arms), strict=True):
        result = list(when(_matches(test, pattern), arm, result))
    return result


def _keys(test: Node, patterns: Sequence[tuple[str, ...]]) -> list[Keys]:
    """The values that choose each arm of a `case`; or none, if the arms suit `if` better."""
    if len(patterns) < 2 or test.op == "const" or any("-" in "".join(each) for each in patterns):
        return []
    first_arm: dict[int, int] = {}
    for arm, each in enumerate(patterns):
        for pattern in each:
            first_arm.setdefault(int(pattern, 2), arm)
    return [tuple(k for k in first_arm if first_arm[k] == arm) for arm in range(len(patterns))]


def _matches(test: Node, patterns: tuple[str, ...]) -> Node:
    found = []
    for pattern in patterns:
        cared = [n for n in range(test.width) if pattern[-1 - n] != "-"]
        seen = expr.concat(expr.bits(test, n, n + 1) for n in cared)
        wanted = expr.concat(expr.const(int(pattern[-1 - n]), 1) for n in cared)
        found.append(expr.compare("==", seen, wanted))
    return expr.reduction("|", expr.concat(found))


def _states(signal: ast.Signal, name: str) -> dict[int, str]:
    """The names of a state machine's states. Its decoder gives such as "idle/0"."""
    states: dict[int, str] = {}
    if signal.name.endswith("_state") and signal.decoder:
        for number in range(1 << len(signal)):
            try:
                states[number] = f"{name}_{str(signal.decoder(number)).rpartition('/')[0]}"
            except KeyError:
                break
    return states


def _members(shape: object) -> dict[int, str]:
    if isinstance(shape, enum.EnumMeta):
        members: Iterable[enum.Enum] = shape
        return {member.value: f"{shape.__name__}_{member.name}" for member in members}
    return {}


def _fields(shape: object, name: str, low: int) -> Iterator[Field]:
    if isinstance(shape, type) and issubclass(shape, data.Struct):
        shape = shape.as_shape()
    if isinstance(shape, data.Layout):
        for key, member in shape:
            path = f"{name}_{key}" if name and isinstance(key, str) else f"{name}{key}"
            yield from _fields(member.shape, path, low + member.offset)
    elif name:
        yield Field(name, low, Shape.cast(shape).width, _members(shape))
