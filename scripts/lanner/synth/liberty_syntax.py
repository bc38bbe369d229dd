"""The syntax of Liberty files: groups, attributes and Boolean expressions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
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
    """A Liberty Boolean expression, rewritten with `~ & | ^` as NumPy and Verilog read them.

    Liberty binds XOR tighter than AND, and takes a space for AND. Constants become ZERO and ONE.
    """
    tokens = re.findall(r"\w+|\S", text)[::-1]

    def operand() -> str:
        token = tokens.pop() if tokens else ""
        if token == "!":
            return f"(~{operand()})"
        if token == "(":
            result = chain(0)
            if not tokens or tokens.pop() != ")":
                raise ValueError(f"unbalanced expression {text!r}")
        elif re.fullmatch(r"[A-Za-z_]\w*|0|1", token):
            result = {"0": "ZERO", "1": "ONE"}.get(token, token)
        else:
            raise ValueError(f"bad expression {text!r}")
        while tokens and tokens[-1] == "'":
            tokens.pop()
            result = f"(~{result})"
        return result

    def chain(level: int) -> str:
        if level == 3:
            return operand()
        signs = ("|+", "&*", "^")[level]
        terms = [chain(level + 1)]
        while tokens and (tokens[-1] in signs or (level == 1 and tokens[-1] not in "|+)")):
            if tokens[-1] in signs:
                tokens.pop()
            terms.append(chain(level + 1))
        return terms[0] if len(terms) == 1 else "(" + f" {signs[0]} ".join(terms) + ")"

    result = chain(0)
    if tokens:
        raise ValueError(f"unbalanced expression {text!r}")
    return result


def evaluate(formula: str, values: Mapping[str, Any], zero: Any) -> Any:
    """The value of an `expression`, bit by bit, for integers or arrays that are like `zero`."""
    constants = {"ZERO": zero, "ONE": ~zero}
    # `expression` lets through only names, brackets and four operators.
    return eval(formula, {"__builtins__": {}}, {**constants, **values})
