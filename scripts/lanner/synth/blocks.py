"""Which block of the RTL each cell belongs to, and the worst paths by their RTL names."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from lanner.synth.netlist import UNUSED, Netlist
from lanner.synth.tables import Floats
from lanner.synth.timing import Timing

TOP = "top"


def block_of(name: str) -> str:
    """The module instance that holds a register or a RAM, as a dotted path."""
    return name.rpartition(".")[0]


def _shared_block(first: str, second: str) -> str:
    pairs = zip(first.split("."), second.split("."), strict=False)
    return ".".join(name for name, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


class Blocks:
    """Mapping is flat, so a gate belongs to the smallest block that holds all that it feeds."""

    def __init__(self, netlist: Netlist) -> None:
        named = {cell: block_of(name) for cell, name in netlist.names.items()}
        rams = [block_of(macro.name) for macro in netlist.macros]
        # In this order, what a set of blocks has in common is what its first and last have.
        paths = sorted({"", *named.values(), *rams}, key=lambda path: path.split("."))
        rank = {path: k for k, path in enumerate(paths)}
        span = np.full((netlist.nets + 1, 2), [len(paths), 0])
        cells = np.zeros((len(netlist.kind), 2), np.int64)
        cells[list(named)] = np.array([rank[path] for path in named.values()])[:, None]

        def feed(nets: object, ranks: np.ndarray) -> None:
            np.minimum.at(span[:, 0], nets, ranks[..., :1])  # type: ignore[arg-type]
            np.maximum.at(span[:, 1], nets, ranks[..., 1:])  # type: ignore[arg-type]

        ports = [("", netlist.outputs), *zip(rams, (m.inputs for m in netlist.macros), strict=True)]
        for path, pins in ports:
            feed([net for nets in pins.values() for net in nets], np.full(2, rank[path]))
        clocked, *levels = netlist.levels()
        feed(netlist.reads[clocked], cells[clocked])
        for level in levels[::-1]:
            cells[level] = span[netlist.drives[level, 0]] % len(paths)
            feed(netlist.reads[level], cells[level])
        pairs, self._owner = np.unique(cells, axis=0, return_inverse=True)
        self._paths = [_shared_block(paths[first], paths[last]) for first, last in pairs]

    def totals(self, values: Floats) -> dict[str, float]:
        """Sum a value of each cell by block. A block's figure leaves out the blocks inside it."""
        sums: dict[str, float] = defaultdict(float)
        for path, total in zip(self._paths, np.bincount(self._owner, values), strict=True):
            sums[path] += float(total)
        return dict(sorted(sums.items()))


def fold(totals: dict[str, float], depth: int) -> dict[str, float]:
    """Add what lies deeper than `depth` to the block that holds it, and join numbered siblings."""
    folded: dict[str, float] = defaultdict(float)
    for path, total in totals.items():
        folded[re.sub(r"_?\d+(?=\.|$)", "*", ".".join(path.split(".")[:depth])) or TOP] += total
    return dict(folded)


@dataclass(frozen=True)
class TimingPath:
    start: str
    end: str
    delay_ns: float
    """With the set-up time: the shortest clock period that this path allows."""
    cells: list[str]


def worst_paths(timing: Timing, count: int) -> list[TimingPath]:
    """The worst path into each of the `count` latest registers, RAM pins and ports.

    Names that differ only in their numbers, as bits and lanes do, count once.
    """
    netlist = timing.netlist
    starts = {net: name for name, nets in netlist.inputs.items() for net in nets}
    arrival = timing.arrival.reshape(-1, 2).max(axis=1)
    outside = [(name, net) for name, nets in netlist.outputs.items() for net in nets]
    for macro in netlist.macros:
        ram = block_of(macro.name)
        starts |= {net: f"{ram}.{pin}" for pin, nets in macro.outputs.items() for net in nets}
        outside += [(f"{ram}.{pin}", net) for pin, nets in macro.inputs.items() for net in nets]
    ends = [(timing.outside[net] - arrival[net], name, net) for name, net in outside]
    for cell, name in netlist.names.items():
        starts |= dict.fromkeys(netlist.drives[cell].tolist(), name)
        pin = timing.pin_slack[cell].argmin()
        ends.append((timing.pin_slack[cell, pin], name, netlist.reads[cell, pin]))
    driver = np.full(netlist.nets + 1, UNUSED)
    driver[netlist.drives] = np.arange(len(netlist.kind))[:, None]

    paths: dict[str, TimingPath] = {}
    for slack, name, net in sorted(ends):
        family = re.sub(r"\d+", "", name)
        if len(paths) < count and family not in paths and np.isfinite(slack):
            cells = []
            while net not in starts:
                cell = driver[net]
                cells.append(netlist.library.cells[netlist.kind[cell]].name)
                net = max((n for n in netlist.reads[cell] if n != UNUSED), key=arrival.__getitem__)
            delay = timing.constraints.period_ns - float(slack)
            paths[family] = TimingPath(starts[net], name, round(delay, 3), cells[::-1])
    return list(paths.values())
