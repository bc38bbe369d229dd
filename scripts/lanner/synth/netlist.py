"""A flat netlist of library cells and RAM macros, held as arrays."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np
from numpy.typing import NDArray

from lanner.bundle.rams import RamCell, Rams
from lanner.bundle.synthesis_files import CAMERA_CLOCK, CLOCK
from lanner.synth.cells import MAX_INPUTS, MAX_OUTPUTS, Cell
from lanner.synth.liberty import Library
from lanner.synth.tables import Floats, Ints
from lanner_spec.errors import ToolError
from lanner_tb.blif import FALSE, TRUE, Blif

UNUSED = -1
"""In place of a net, for a pin that the cell does not have. Nets 0 and 1 are the constants."""

Buses = dict[str, list[int]]
"""The nets of ports or pins by name, lowest bit first."""


@dataclass(frozen=True)
class Macro:
    """An instance of a RAM cell."""

    name: str
    path: str
    """The RTL's RAM, which it is the whole or a part of."""
    kind: str
    cell: RamCell
    inputs: Buses
    outputs: Buses


@dataclass
class Netlist:
    library: Library
    top: str
    inputs: Buses
    outputs: Buses
    macros: list[Macro]
    nets: int
    names: list[str]
    """Each cell's instance name."""
    kind: Ints
    """Each cell's place in `library.cells`."""
    reads: Ints
    """The net of each cell's inputs, padded with `UNUSED`."""
    drives: Ints
    """The same for its outputs. An output that is left open has a net too."""

    def cell(self, instance: int) -> Cell:
        return self.library.cells[self.kind[instance]]

    def each(self, figure: Callable[[Cell], float]) -> Floats:
        """A figure of its library cell, for every instance."""
        return np.array([figure(cell) for cell in self.library.cells], float)[self.kind]

    def where(self, test: Callable[[Cell], object]) -> Ints:
        """The instances whose library cell passes `test`."""
        return np.flatnonzero(self.each(lambda cell: bool(test(cell))))

    def by_kind(self, instances: Ints) -> list[tuple[Cell, Ints]]:
        kinds = self.kind[instances]
        return [(self.library.cells[kind], instances[kinds == kind]) for kind in np.unique(kinds)]

    @property
    def area(self) -> Floats:
        return self.each(lambda cell: cell.area)

    @property
    def leakage_mw(self) -> Floats:
        return self.each(lambda cell: cell.leakage_mw)

    @cached_property
    def flip_flops(self) -> Ints:
        return self.where(lambda cell: cell.flip_flop)

    @cached_property
    def clock_gates(self) -> Ints:
        """Each comes after the gate that feeds it."""
        gates = self.where(lambda cell: cell.clock_gate)
        driver = dict(zip(self.drives[gates, 0].tolist(), gates.tolist(), strict=True))
        parents = {
            gate: [driver[net]] if net in driver else []
            for gate, net in zip(gates.tolist(), self.clock_of(gates).tolist(), strict=True)
        }
        return np.array(list(TopologicalSorter(parents).static_order()), np.int64)

    def clock_of(self, instances: Ints) -> Ints:
        """The net at the clock pin of flip-flops or clock gates."""
        pins = self.each(lambda cell: cell.clock or 0).astype(np.int64)
        return self.reads[instances, pins[instances]]

    @cached_property
    def is_clock(self) -> NDArray[np.bool_]:
        """By net."""
        ports = [*self.inputs[CLOCK], *self.inputs.get(CAMERA_CLOCK, [])]
        clocks = [*ports, *self.drives[self.clock_gates, 0]]
        return np.isin(np.arange(self.nets), clocks)

    @cached_property
    def levels(self) -> list[Ints]:
        """The logic gates, in groups that read only from earlier groups."""
        groups, waiting = [], self.where(lambda cell: cell.clock is None)
        settled = np.ones(self.nets + 1, bool)
        settled[self.drives[waiting, 0]] = False
        reads = self.reads[waiting].T
        while len(waiting):
            ready = settled[reads].all(axis=0)
            if not ready.any():
                raise ToolError("the design has a combinational loop")
            groups.append(waiting[ready])
            settled[self.drives[groups[-1], 0]] = True
            waiting, reads = waiting[~ready], reads[:, ~ready]
        return groups

    def sources(self) -> list[int]:
        """The nets that ports and macros drive."""
        return _nets([self.inputs, *(macro.outputs for macro in self.macros)])

    def sinks(self) -> list[int]:
        """The nets that ports and macros read, once for each pin."""
        return _nets([self.outputs, *(macro.inputs for macro in self.macros)])

    def loads_ff(self, port_load_ff: float) -> Floats:
        """The capacitance of each net: its pins, and its wire by the library's wire-load model."""
        pin_ff = np.zeros((len(self.library.cells), MAX_INPUTS))
        for kind, cell in enumerate(self.library.cells):
            pin_ff[kind, : len(cell.inputs)] = cell.capacitance_ff
        outside = [port_load_ff] * len(_nets([self.outputs]))
        outside += [m.cell.pin_load_ff for m in self.macros for _ in _nets([m.inputs])]
        used = self.reads != UNUSED
        nets = np.concatenate([self.reads[used], np.array(self.sinks(), np.int64)])
        pins = np.bincount(nets, np.concatenate([pin_ff[self.kind][used], outside]), self.nets)
        return pins + self.library.wire_ff(np.bincount(nets, minlength=self.nets))


def bit_names(name: str, nets: list[int]) -> list[str]:
    """The name of each bit of a port or pin."""
    return [f"{name}[{bit}]" for bit in range(len(nets))] if len(nets) > 1 else [name]


def read_netlist(blif: Blif, top: str, library: Library, rams: Rams) -> Netlist:
    """The arrays of a netlist that Yosys has written as BLIF."""
    numbers: dict[str, int] = defaultdict(lambda: len(numbers), {FALSE: 0, TRUE: 1})

    def buses(bits: Iterable[tuple[str, str]]) -> Buses:
        found: Buses = defaultdict(list)
        for bit, net in bits:
            found[bit.partition("[")[0]].append(numbers[blif.source(net)])
        return dict(found)

    inputs, outputs = (buses((bit, bit) for bit in bits) for bits in (blif.inputs, blif.outputs))
    macros, names, kinds, reads, drives = [], [], [], [], []
    for kind, name, pins in blif.instances:
        if ram := rams.cells.get(kind):
            wired = buses(pins.items())
            driven = {pin: wired.pop(pin) for pin in ram.outputs if pin in wired}
            path = next(path for path in rams.paths if name.startswith(f"{path}."))
            macros.append(Macro(name, path, kind, ram, wired, driven))
            continue
        if kind not in library.index:
            raise ToolError(f"the netlist holds {kind}, which is no gate or plain flip-flop")
        cell = library.cells[library.index[kind]]
        names.append(name)
        kinds.append(library.index[kind])
        nets = [numbers[blif.source(pins[pin])] for pin in cell.inputs]
        reads.append(nets + [UNUSED] * (MAX_INPUTS - len(nets)))
        nets = [numbers[blif.source(pins.get(pin, f"{name}/{pin}"))] for pin in cell.outputs]
        drives.append(nets + [UNUSED] * (MAX_OUTPUTS - len(nets)))
    arrays = np.array(kinds), np.array(reads), np.array(drives)
    return Netlist(library, top, inputs, outputs, macros, len(numbers), names, *arrays)


def _nets(groups: Iterable[Buses]) -> list[int]:
    return [net for buses in groups for nets in buses.values() for net in nets]
