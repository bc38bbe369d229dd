"""Decides which expressions of a module get a wire of their own, and suggests names for those."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from lanner_hw.export import expression as expr
from lanner_hw.export.expression import Field, Net, Node

_KINDS = {
    **{"+": "sum", "-": "difference", "*": "product", "mux": "choice", "case": "choice"},
    **{"<<": "shifted", ">>": "shifted", ">>>": "shifted", "index": "part", "concat": "bits"},
}
_WORDS = {
    **{"==": "is", "!=": "is_not", "<": "below", "<=": "at_most", ">": "above", ">=": "at_least"},
    **{"&": "and", "|": "or", "^": "xor", "+": "plus", "-": "minus", "*": "times"},
    **{"~": "not", "reduce|": "any", "reduce&": "all", "reduce^": "parity"},
}
_SHORT_DESCRIPTION, _LONGEST_DESCRIPTION = 32, 44


class Sharing:
    """Turns expressions into trees, with a net wherever they meet or Verilog needs one.

    `roots` has every use of an expression, with the name of what it feeds. An expression that is
    the whole definition of a net in `named` goes by that net.
    """

    def __init__(self, roots: Sequence[tuple[Node, str]], named: Mapping[Node, Net]) -> None:
        self.definitions: dict[Node, Node] = {}
        """The expression of each net in `named` and of each new net."""
        self.wires: dict[Net, Node] = {}
        """The new nets, each with the expression that it stands for."""
        self._feeds: dict[Node, dict[str, None]] = defaultdict(dict)
        self._named = named
        self._trees: dict[Node, Node] = {}
        self._aliases: dict[Node, Net] = {}
        self._uses = Counter(root for root, _ in roots)
        self._needs_net: set[Node] = set()
        for root, fed in roots:
            for node in expr.walk([root]):
                self._feeds[node][fed] = None
        for node in reversed(self._feeds):
            for operand in node.args:
                self._uses[operand] += self._uses[node] if _is_slight(node) else 1
            # Verilog selects bits of nets only, and takes a sign from the whole right-hand side.
            if node.op in ("slice", "index"):
                self._needs_net.add(node.args[0])
            self._needs_net.update(operand for operand in node.args if _stands_alone(operand))
            if node.op == "case":
                self._needs_net.add(node)

    def tree(self, node: Node) -> Node:
        if node not in self._trees:
            self._trees[node] = self._tree(node)
        return self._trees[node]

    def operand(self, node: Node) -> Node:
        """The tree of an expression that is not the right-hand side of an assignment."""
        tree = self.tree(node)
        return self._wire(node, tree) if _stands_alone(tree) else tree

    def _tree(self, node: Node) -> Node:
        if isinstance(node, Net):
            return node
        whole, low = expr.sliced(node)
        if isinstance(whole, Net) and (field := whole.field_at(low, node.width)):
            return expr.bits(
                self._alias(whole, field), low - field.low, low - field.low + node.width
            )
        operands = map(self.tree, node.args)
        tree = expr.make(
            node.op, node.width, *operands, value=node.value, keys=node.keys, signed=node.signed
        )
        if node in self._needs_net or (self._uses[node] > 1 and not _is_slight(node)):
            return self._wire(node, tree)
        return tree

    def _wire(self, node: Node, tree: Node) -> Net:
        net = self._named.get(node) or Net("net", node.width)
        if node not in self._named:
            self.wires[net] = node
        self.definitions[net] = tree
        return net

    def _alias(self, net: Net, field: Field) -> Net:
        part = expr.bits(net, field.low, field.low + field.width)
        if part not in self._aliases:
            alias = Net("net", field.width, name=field.name, labels=field.labels)
            self._aliases[part] = alias
            self.definitions[alias] = self.wires[alias] = part
        return self._aliases[part]

    def wishes(self, net: Net, hint: str, names: Mapping[Node, str]) -> list[str]:
        """Names for a new net, the best first: the source's, what it is, and what it feeds."""
        node, tree = self.wires[net], self.definitions[net]
        if net.name:
            return [f"{names[expr.sliced(tree)[0]]}_{net.name}"]
        feeds = list(filter(None, self._feeds[node])) or ["shared"]
        kind = hint or ("condition" if node.width == 1 else _KINDS.get(node.op, "term"))
        common, description = _common_words(feeds), _describe(tree, names)
        wishes = [
            hint,
            description if len(description) <= _SHORT_DESCRIPTION and not hint else "",
            f"{common}_{kind}" if "_" in common or len(feeds) == 1 else "",
            # It could mislead to call a wire after just one of the things that it feeds.
            description if len(description) <= _LONGEST_DESCRIPTION else "",
            f"{feeds[0]}_{kind}",
        ]
        return list(dict.fromkeys(filter(None, wishes)))


def _common_words(names: Iterable[str]) -> str:
    """The words that all the names start with."""
    columns = zip(*(name.split("_") for name in names), strict=False)
    return "_".join(c[0] for c in itertools.takewhile(lambda c: len(set(c)) == 1, columns))


def _stands_alone(node: Node) -> bool:
    return node.op == ">>>" or (node.op == "*" and node.signed)


def _is_slight(node: Node) -> bool:
    """Whether `node` is no more than another one inverted, cut, padded or extended."""
    if node.op == "concat":
        return sum(part.op not in ("const", "repeat") for part in node.args) <= 1
    return node.op in ("net", "const", "slice", "repeat", "~")


def _describe(tree: Node, names: Mapping[Node, str]) -> str:
    """Such as `state_is_idle` or `valid_and_ready`; or an empty string."""
    if tree.op == "const":
        return str(tree.value) if tree.value else "zero"
    if tree.op == "concat" and _is_slight(tree) and tree.args[0].op != "const":
        return _describe(tree.args[0], names)
    if tree.op == "slice":
        whole = _describe(tree.args[0], names)
        return f"{whole}_bit{tree.value}" if whole and tree.width == 1 else whole
    if tree.op not in _WORDS:
        return names.get(tree, "")
    word, parts = _WORDS[tree.op], [_describe(operand, names) for operand in tree.args]
    if not all(parts):
        return ""
    match tree.args:
        case [_]:
            return f"{word}_{parts[0]}"
        case [Net(labels=labels), Node(op="const", value=value)] if value in labels:
            parts[1] = labels[value].removeprefix(f"{_common_words(labels.values())}_").lower()
    first, second = parts
    bus = f"{_common_words(parts)}_"
    return f"{first}_{word}_{second.removeprefix(bus)}"
