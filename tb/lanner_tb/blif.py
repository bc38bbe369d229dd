"""Flat designs in BLIF, the form in which Yosys and ABC exchange them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

FALSE, TRUE = "$false", "$true"
WRITE_BLIF = "write_blif -conn -cname -impltf"
"""The Yosys command whose output `read_blif` reads."""


class Instance(NamedTuple):
    """A cell. A bus has a pin for each bit, such as `addr[3]`."""

    kind: str
    name: str
    pins: dict[str, str]


class Latch(NamedTuple):
    """A flip-flop that stores `data` on each `edge` (`re` or `fe`) of `clock`."""

    data: str
    output: str
    edge: str
    clock: str


@dataclass
class Blif:
    """Nets are known by name. An undefined value is the net `$undef`."""

    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    """The lines of the logic: each `.names`, and the rows that follow it."""
    latches: list[Latch] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    """For each net that only repeats another, that other."""

    def source(self, net: str) -> str:
        """The name under which `net` is driven."""
        while net in self.aliases:
            net = self.aliases[net]
        return net


def read_blif(path: Path) -> Blif:
    blif, after_instance = Blif(), False
    with path.open(encoding="utf-8") as file:
        for line in file:
            keyword, *words = line.replace("\\", "").split() or ["#"]
            if keyword == ".names" or keyword[0] in "01-":
                blif.tables.append(" ".join([keyword, *words]))
            elif keyword == ".inputs":
                blif.inputs += words
            elif keyword == ".outputs":
                blif.outputs += words
            elif keyword == ".conn":
                blif.aliases[words[1]] = words[0]
            elif keyword == ".latch":
                blif.latches.append(Latch(*words[:4]))
            elif keyword == ".subckt":
                pins = dict(word.split("=", 1) for word in words[1:])
                blif.instances.append(Instance(words[0], "", pins))
            elif keyword == ".cname" and after_instance:
                blif.instances[-1] = blif.instances[-1]._replace(name=words[0])
            after_instance = keyword == ".subckt"
    return blif
