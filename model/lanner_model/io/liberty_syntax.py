"""The syntax of Liberty files: groups, attributes and Boolean expressions."""

import operator
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import Any

_NOISE = re.compile(r'("(?:[^"\\]|\\.)*")|/\*.*?\*/|//[^\n]*|\\\s*?\n', re.DOTALL)
_STATEMENT = re.compile(
    r"""[\s;]*(?:
        (?P<close>\})
      | (?P<key>\w+)\s*(?:
            :\s*(?P<value>"[^"]*"|[^;\n}]*)
          | \((?P<arguments>(?:"[^"]*"|[^")])*)\)\s*(?P<open>\{)?
    ))""",
    re.VERBOSE,
)
_OPERATORS = {"|": operator.or_, "&": operator.and_, "^": operator.xor}

_Term = str | tuple[str, tuple["_Term", ...]]
"""A name, or an operator and its operands."""


@dataclass
class Group:
    """`kind (name) { ... }`. Attributes are kept as text, without their quotes."""

    kind: str
    name: str
    attributes: dict[str, str] = field(default_factory=dict)
    repeated: list[tuple[str, str]] = field(default_factory=list)
    """Every `key (arguments);` in order, since some keys occur many times."""
    groups: list["Group"] = field(default_factory=list)

    def each(self, kind: str) -> Iterator["Group"]:
        return (group for group in self.groups if group.kind == kind)

    def first(self, kind: str) -> "Group | None":
        return next(self.each(kind), None)

    def number(self, key: str, default: float = 0.0) -> float:
        return float(self.attributes.get(key, default))


def parse(text: str) -> Group:
    """The `library` group of a Liberty file. Raises ValueError on bad syntax."""
    text = _NOISE.sub(lambda match: (match[1] or " ").replace("\\", " "), text)
    stack, position = [Group("file", "")], 0
    while match := _STATEMENT.match(text, position):
        position = match.end()
        if match["close"]:
            if len(stack) == 1:
                raise ValueError("a brace closes no group")
            stack.pop()
        elif match["value"] is not None:
            stack[-1].attributes[match["key"]] = match["value"].strip().strip('"')
        else:
            arguments = match["arguments"].replace('"', "").strip()
            if match["open"]:
                stack[-1].groups.append(Group(match["key"], arguments))
                stack.append(stack[-1].groups[-1])
            else:
                stack[-1].attributes[match["key"]] = arguments
                stack[-1].repeated.append((match["key"], arguments))
    library = stack[0].first("library")
    if library is None:
        raise ValueError("it has no library group")
    if len(stack) > 1 or text[position:].strip(" \t\r\n;"):
        raise ValueError(f"it breaks off, or has bad syntax, in {stack[-1].kind} {stack[-1].name}")
    return library


def numbers(text: str) -> list[float]:
    return [float(number) for number in text.replace(",", " ").split()]


def expression(text: str) -> str:
    """A Liberty Boolean expression, rewritten with `~ & | ^` and brackets round every operation.

    Constants become ZERO and ONE. Raises ValueError on bad syntax.
    """

    def write(term: _Term) -> str:
        if isinstance(term, str):
            return term
        sign, terms = term
        return "(" + "~" * (sign == "~") + f" {sign} ".join(map(write, terms)) + ")"

    return write(_parse_expression(text))


def evaluate(formula: str, values: Mapping[str, Any], zero: Any) -> Any:
    """The value of an `expression`, bit by bit, for integers or arrays that are like `zero`."""
    known = {"ZERO": zero, "ONE": ~zero, **values}

    def value(term: _Term) -> Any:
        if isinstance(term, str):
            return known[term]
        sign, terms = term
        return ~value(terms[0]) if sign == "~" else reduce(_OPERATORS[sign], map(value, terms))

    return value(_parse_expression(formula))


@cache
def _parse_expression(text: str) -> _Term:
    """Liberty binds XOR tighter than AND, and takes a space for AND."""
    tokens = re.findall(r"\w+|\S", text)[::-1]

    def operand() -> _Term:
        token = tokens.pop() if tokens else ""
        if token in ("!", "~"):
            return "~", (operand(),)
        if token == "(":
            result = chain(0)
            if not tokens or tokens.pop() != ")":
                raise ValueError(f"unbalanced expression {text!r}")
        elif token.isidentifier() or token in ("0", "1"):
            result = {"0": "ZERO", "1": "ONE"}.get(token, token)
        else:
            raise ValueError(f"bad expression {text!r}")
        while tokens and tokens[-1] == "'":
            tokens.pop()
            result = "~", (result,)
        return result

    def chain(level: int) -> _Term:
        if level == 3:
            return operand()
        signs = ("|+", "&*", "^")[level]
        terms = [chain(level + 1)]
        while tokens and (tokens[-1] in signs or (level == 1 and tokens[-1] not in "|+)")):
            if tokens[-1] in signs:
                tokens.pop()
            terms.append(chain(level + 1))
        return terms[0] if len(terms) == 1 else (signs[0], tuple(terms))

    result = chain(0)
    if tokens:
        raise ValueError(f"unbalanced expression {text!r}")
    return result
