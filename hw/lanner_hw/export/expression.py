"""Expressions in which every width is exact, so that Verilog's sizing rules play no part.

A node is a vector of bits with no sign: the operands of `+` are as wide as its result, and the few
operators that need a sign say so. Equal expressions are one object. The constructors fold what a
person would not write, such as `x & 0` or a slice of a concatenation.
"""

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

Keys = tuple[int, ...]

BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_FEWEST_CASE_KEYS = 3
"""Besides its default. A smaller choice is written with `?:`."""


@dataclass(eq=False)
class Node:
    op: str
    width: int
    args: tuple["Node", ...] = ()
    value: int = 0
    """A constant's bits, or the lowest bit of a slice."""
    keys: tuple[Keys, ...] = ()
    """For each arm of a `case`, the values that choose it."""
    signed: bool = False


@dataclass(frozen=True)
class Field:
    """Named bits of a net."""

    name: str
    low: int
    width: int
    labels: Mapping[int, str]


@dataclass(eq=False)
class Net(Node):
    """A wire or a register."""

    name: str = ""
    labels: Mapping[int, str] = field(default_factory=dict)
    """The names of its values, if it holds a state or an enumeration."""
    fields: list[Field] = field(default_factory=list)

    def field_at(self, low: int, width: int) -> Field | None:
        """The narrowest field that holds those bits. A net may have several layouts."""
        holders = (f for f in self.fields if f.low <= low <= f.low + f.width - width)
        return min(holders, key=lambda holder: holder.width, default=None)


_NODES: WeakValueDictionary[object, Node] = WeakValueDictionary()


def make(
    op: str,
    width: int,
    *args: Node,
    value: int = 0,
    keys: tuple[Keys, ...] = (),
    signed: bool = False,
) -> Node:
    """The one node of that form, with nothing folded."""
    form = (op, width, args, value, keys, signed)
    return _NODES.get(form) or _NODES.setdefault(form, Node(*form))


def walk(
    roots: Iterable[Node], operands: Callable[[Node], Iterable[Node]] = lambda node: node.args
) -> list[Node]:
    """Every node under `roots` once, after its operands."""
    seen: set[Node] = set()

    def visit(node: Node) -> Iterator[Node]:
        if node not in seen:
            seen.add(node)
            for operand in operands(node):
                yield from visit(operand)
            yield node

    return [node for root in roots for node in visit(root)]


def const(value: int, width: int) -> Node:
    return make("const", width, value=value & (1 << width) - 1)


def is_const(node: Node, value: int) -> bool:
    """Whether `node` is that constant; -1 is all ones."""
    return node is const(value, node.width)


def sliced(node: Node) -> tuple[Node, int]:
    """What `node` is a slice of, and from which bit."""
    return (node.args[0], node.value) if node.op == "slice" else (node, 0)


def bits(node: Node, low: int, high: int) -> Node:
    """Bits `low` up to, but without, `high`."""
    if high <= low or node.op == "const":
        return const(node.value >> low, max(0, high - low))
    if high - low == node.width:
        return node
    if node.op == "repeat":
        return repeat(node.args[0], high - low)
    if node.op == "concat":
        return concat(bits(part, start, stop) for part, start, stop in overlaps(node, low, high))
    whole, offset = sliced(node)
    return make("slice", high - low, whole, value=offset + low)


def overlaps(node: Node, low: int, high: int) -> Iterator[tuple[Node, int, int]]:
    """The parts of a concatenation between those bits, each with its own range."""
    for part in node.args:
        if low < part.width and high > 0:
            yield part, max(low, 0), min(high, part.width)
        low, high = low - part.width, high - part.width


def repeat(bit: Node, count: int) -> Node:
    if bit.op == "const" or not count:
        return const(-bit.value, count)
    return bit if count == 1 else make("repeat", count, bit)


def concat(parts: Iterable[Node]) -> Node:
    """The parts side by side, the lowest first."""
    joined: list[Node] = []
    for each in parts:
        if not each.width:
            continue
        for part in each.args if each.op == "concat" else [each]:
            if joined and (both := _join(joined[-1], part)):
                joined[-1] = both
            else:
                joined.append(part)
    if len(joined) < 2:
        return joined[0] if joined else const(0, 0)
    return make("concat", sum(part.width for part in joined), *joined)


def _join(lower: Node, upper: Node) -> Node | None:
    width = lower.width + upper.width
    if lower.op == upper.op == "const":
        return const(upper.value << lower.width | lower.value, width)
    whole, low = sliced(lower)
    if sliced(upper) == (whole, low + lower.width):
        return bits(whole, low, low + width)
    first, second = (part.args[0] if part.op == "repeat" else part for part in (lower, upper))
    return repeat(first, width) if first is second and first.width == 1 else None


def resize(node: Node, width: int, signed: bool = False) -> Node:
    if width <= node.width:
        return bits(node, 0, width)
    fill = bits(node, node.width - 1, node.width) if signed and node.width else const(0, 1)
    return concat([node, repeat(fill, width - node.width)])


def significant(node: Node) -> int:
    """The width without the leading zeros."""
    top = node.args[-1] if node.op == "concat" else node
    return node.width - (top.width - top.value.bit_length() if top.op == "const" else 0)


def invert(node: Node) -> Node:
    if node.op == "const":
        return const(~node.value, node.width)
    return node.args[0] if node.op == "~" else make("~", node.width, node)


def reduction(op: str, node: Node) -> Node:
    """All the bits of `node`, combined by a `BITWISE` operator."""
    if node.op == "const":
        ones = node.value.bit_count()
        return const({"&": ones == node.width, "|": ones > 0, "^": ones}[op], 1)
    if node.op == "concat":
        parts = (reduction(op, part) for part in node.args)
        return functools.reduce(functools.partial(binary, op), parts)
    if node.op == "repeat" and op != "^":
        return node.args[0]
    return node if node.width == 1 else make(f"reduce{op}", 1, node)


def binary(op: str, a: Node, b: Node) -> Node:
    """A `BITWISE` or `ARITHMETIC` operator on equal widths."""
    if a.op == b.op == "const":
        return const((BITWISE | ARITHMETIC)[op](a.value, b.value), a.width)
    for kept, other in [(a, b)] if op == "-" else [(a, b), (b, a)]:
        if is_const(other, {"&": -1, "*": 1}.get(op, 0)):
            return kept
        if op in "&*|" and is_const(other, -1 if op == "|" else 0):
            return other
        if op == "|" and is_const(bits(other, 0, used := significant(kept)), 0):
            return concat([bits(kept, 0, used), bits(other, used, other.width)])
    return make(op, a.width, a, b)


def signed_product(a: Node, b: Node, width: int) -> Node:
    """The operands keep their own widths, by which synthesis sizes the multiplier."""
    a, b = (bits(each, 0, min(each.width, width)) for each in (a, b))
    return make("*", width, a, b, signed=True)


def shift(op: str, node: Node, amount: Node) -> Node:
    """`<<`, `>>` or `>>>`, within the width of `node`."""
    if amount.op != "const":
        return node if is_const(node, 0) else make(op, node.width, node, amount)
    by = min(amount.value, node.width)
    if op == "<<":
        return bits(concat([const(0, by), node]), 0, node.width)
    return bits(resize(node, node.width + by, op == ">>>"), by, node.width + by)


def index(vector: Node, offset: Node, width: int) -> Node:
    """`width` bits from a variable offset, which never reaches past the end."""
    if offset.op == "const":
        return bits(vector, offset.value, offset.value + width)
    if vector.op == "const":
        return bits(shift(">>", vector, offset), 0, width)
    return make("index", width, vector, resize(offset, (vector.width - 1).bit_length()))


def compare(op: str, a: Node, b: Node, signed: bool = False) -> Node:
    """One of the `COMPARISONS`, on equal widths."""
    used = max(significant(a), significant(b))
    if signed and used == a.width and op not in ("==", "!="):
        return make(op, 1, a, b, signed=True)
    a, b = bits(a, 0, used), bits(b, 0, used)
    (a_min, a_max), (b_min, b_max) = (
        (n.value, n.value) if n.op == "const" else (0, (1 << significant(n)) - 1) for n in (a, b)
    )
    least, most = a_min - b_max, a_max - b_min
    outcomes = {COMPARISONS[op](gap, 0) for gap in (least, most, max(least, min(0, most)))}
    if len(outcomes) == 1:
        return const(outcomes.pop(), 1)
    if used == 1 and b.op == "const" and not (isinstance(a, Net) and a.labels):
        return a if COMPARISONS[op](1, b.value) else invert(a)
    return make(op, 1, a, b)


def mux(test: Node, high: Node, low: Node) -> Node:
    if test.op == "const" or high is low:
        return high if test.value else low
    if test.op == "~":
        return mux(test.args[0], low, high)
    if high.width == 1 and "const" in (high.op, low.op):
        when, fixed, other = (test, high, low) if high.op == "const" else (invert(test), low, high)
        return binary("|", when, other) if fixed.value else binary("&", invert(when), other)
    if high.op == "mux" and high.args[2] is low:
        return mux(binary("&", test, high.args[0]), high.args[1], low)
    return make("mux", high.width, test, high, low)


def case(test: Node, arms: Iterable[tuple[Keys, Node]], default: Node) -> Node:
    """The arm whose keys hold `test`. No key is in two arms."""
    chosen_by: dict[Node, Keys] = {}
    for keys, arm in arms:
        chosen_by[arm] = chosen_by.get(arm, ()) + keys
    if test.op == "const":
        return next((arm for arm, keys in chosen_by.items() if test.value in keys), default)
    if default not in chosen_by and sum(map(len, chosen_by.values())) == 1 << test.width:
        default = list(chosen_by)[-1]
    chosen_by.pop(default, None)
    count = sum(map(len, chosen_by.values()))
    if count > _FEWEST_CASE_KEYS or (count == _FEWEST_CASE_KEYS and len(chosen_by) > 1):
        table = tuple(chosen_by.values())
        return make("case", default.width, test, default, *chosen_by, keys=table)
    for arm, keys in reversed(chosen_by.items()):
        default = mux(is_among(test, keys), arm, default)
    return default


def is_among(test: Node, keys: Keys) -> Node:
    return reduction("|", concat(compare("==", test, const(key, test.width)) for key in keys))
