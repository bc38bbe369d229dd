"""The modules, ports and instances of Verilog that has been preprocessed, or needs no such step."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_NAME = r"\\\S+|[A-Za-z_][\w$]*"
_NOT_CODE = re.compile(
    r'"(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?\*/|\(\*(?!\)).*?\*\)|^`[^\n]*', re.S | re.M
)
_MODULE = re.compile(rf"\bmodule\s+({_NAME})(.*?)\bendmodule\b", re.S)
_ROUTINE = re.compile(r"\b(function|task)\b.*?\bend\1\b", re.S)
_PORTS = re.compile(
    r"\b(input|output)\b(?:\s*\b(?:wire|reg|logic|signed)\b)*\s*(?:\[\s*(\d+)\s*:\s*0\s*\])?"
    r"\s*(\w+(?:\s*,\s*(?!(?:input|output)\b)\w+)*)"
)
_PARAMETER = re.compile(r"\.(\w+)\s*\(\s*(?:\d+'s?d)?(\d+)\s*\)")
_INSTANCE = re.compile(rf"\b(\w+)\s+(?:#\s*\(((?:[^()]|\([^()]*\))*)\)\s*)?({_NAME})\s*\(\s*\.")
_CLOCKED = re.compile(r"\balways\s*@\s*\(\s*posedge\b.*?(?=\balways\b|\Z)", re.S)
_ASSIGNED = re.compile(r"(?:[;:)]|\bbegin|\belse|\bend|\bendcase)\s*(\w+)(?:\[[^\]]*\])?\s*<=")


class Port(NamedTuple):
    is_input: bool
    bits: int


class Instance(NamedTuple):
    module: str
    name: str
    parameters: dict[str, int]


def modules(text: str) -> Iterator[tuple[str, str]]:
    """The name and the text of each module, without comments, strings and attributes."""
    for found in _MODULE.finditer(_NOT_CODE.sub(" ", text)):
        yield found[1], found[2]


def ports(module: str) -> dict[str, Port]:
    """In either style of declaration."""
    return {
        name.strip(): Port(direction == "input", int(high or 0) + 1)
        for direction, high, names in _PORTS.findall(_ROUTINE.sub("", module))
        for name in names.split(",")
    }


def flip_flops(module: str) -> list[str]:
    """What its clocked blocks assign."""
    names = (name for block in _CLOCKED.findall(module) for name in _ASSIGNED.findall(block))
    return list(dict.fromkeys(names))


def instances(module: str) -> Iterator[Instance]:
    """Those whose ports are connected by name, with their decimal parameters."""
    for child, parameters, name in _INSTANCE.findall(module):
        values = {key: int(value) for key, value in _PARAMETER.findall(parameters)}
        yield Instance(child, name.removeprefix("\\"), values)
