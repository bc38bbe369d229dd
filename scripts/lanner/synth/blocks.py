"""Which block of the RTL each cell belongs to, and the worst paths by their RTL names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import takewhile

import numpy as np

from lanner.bundle.synthesis_files import REGISTER_SUFFIX
from lanner.results.synth import TimingPath
from lanner.synth.netlist import Netlist
from lanner.synth.opensta import Route
from lanner.synth.tables import Floats, Ints

TOP = "top"


def block_of(name: str) -> str:
    """The module instance that holds a register, as a dotted path."""
    return name.rpartition(".")[0]


def _shown(path: str) -> str:
    """The worker holds nearly everything, so its own name is left out."""
    return re.sub(r"^worker(\.|$)", "", path)


def _shared_block(first: str, second: str) -> str:
    pairs = zip(first.split("."), second.split("."), strict=False)
    return ".".join(name for name, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


class Blocks:
    """Mapping is flat, so a gate belongs to the smallest block that holds all that it feeds."""

    def __init__(self, netlist: Netlist) -> None:
        holders = [block_of(netlist.names[k]) for k in netlist.flip_flops]
        self._rams = [macro.path for macro in netlist.macros]
        # In this order, what a set of blocks has in common is what its first and last have.
        paths = sorted({"", *holders, *self._rams}, key=lambda path: path.split("."))
        rank = {path: k for k, path in enumerate(paths)}
        span = np.full((netlist.nets + 1, 2), [len(paths), 0])
        cells = np.zeros((len(netlist.kind), 2), np.int64)
        cells[netlist.flip_flops] = np.array([rank[path] for path in holders])[:, None]

        def feed(nets: Ints, ranks: Ints) -> None:
            np.minimum.at(span[:, 0], nets, ranks[..., :1])
            np.maximum.at(span[:, 1], nets, ranks[..., 1:])

        rams = zip(self._rams, (macro.inputs for macro in netlist.macros), strict=True)
        for path, pins in [("", netlist.outputs), *rams]:
            nets = [net for bus in pins.values() for net in bus]
            feed(np.array(nets, np.int64), np.full(2, rank[path]))
        feed(netlist.reads[netlist.flip_flops], cells[netlist.flip_flops])
        for group in [*netlist.clock_gates[::-1, None], *netlist.levels[::-1]]:
            cells[group] = span[netlist.drives[group, 0]] % len(paths)
            feed(netlist.reads[group], cells[group])
        pairs, self._owner = np.unique(cells, axis=0, return_inverse=True)
        self._paths = [_shared_block(paths[first], paths[last]) for first, last in pairs]

    def totals(self, values: Floats) -> dict[str, float]:
        """Sum a value of each cell by block. A block's figure leaves out the blocks inside it."""
        return _sums(zip(map(_shown, self._paths), np.bincount(self._owner, values), strict=True))

    def by_instance(self, values: Floats) -> dict[str, float]:
        """The same, by whole paths."""
        return _sums(zip(self._paths, np.bincount(self._owner, values), strict=True))

    def ram_totals(self, values: Iterable[float]) -> dict[str, float]:
        """The same for a value of each RAM."""
        return _sums(zip(map(_shown, self._rams), values, strict=True))


def _sums(pairs: Iterable[tuple[str, float]]) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    for path, value in pairs:
        sums[path] += float(value)
    return dict(sorted(sums.items()))


def fold(totals: Mapping[str, float], depth: int) -> dict[str, float]:
    """Add what lies deeper than `depth` to the block that holds it, and join numbered siblings."""
    return _sums(
        (re.sub(r"_?\d+(?=\.|$)", "*", ".".join(path.split(".")[:depth])) or TOP, total)
        for path, total in totals.items()
    )


class PathNames:
    """Describes OpenSTA's paths in the RTL's terms."""

    def __init__(self, netlist: Netlist, period_ns: float) -> None:
        self._netlist, self._period_ns = netlist, period_ns
        self._instances = {name: k for k, name in enumerate(netlist.names)}
        self._rams = {macro.name: macro.path for macro in netlist.macros}

    def describe(self, route: Route) -> TimingPath:
        instances = [self._instances.get(pin.rpartition("/")[0]) for pin in route.pins]
        cells = [self._netlist.cell(k) for k in dict.fromkeys(instances) if k is not None]
        return TimingPath(
            start=_shown(self._name(route.pins[0])),
            end=_shown(self._name(route.pins[-1])),
            delay_ns=round(self._period_ns - route.slack_ns, 3),
            cells=[cell.name for cell in cells if cell.clock is None],
        )

    def worst(self, routes: Iterable[Route], count: int) -> list[TimingPath]:
        """The first `count` routes. Ends that differ only in their numbers count once."""
        families: dict[str, TimingPath] = {}
        for route in routes:
            family = re.sub(r"\d+", "", self._name(route.pins[-1]))
            if family not in families and len(families) < count:
                families[family] = self.describe(route)
        return list(families.values())

    def _name(self, pin: str) -> str:
        instance, _, port = pin.rpartition("/")
        if instance not in self._instances:
            return f"{self._rams[instance]}.{port}" if instance else port
        k, netlist = self._instances[instance], self._netlist
        if not netlist.cell(k).clock_gate:
            return instance.removesuffix(REGISTER_SUFFIX)
        if "." in instance:
            return block_of(instance)
        # Yosys gives its own gates no names.
        gated = netlist.flip_flops[netlist.clock_of(netlist.flip_flops) == netlist.drives[k, 0]]
        return f"the gate of {_shown(netlist.names[gated[0]]).removesuffix(REGISTER_SUFFIX)}"
