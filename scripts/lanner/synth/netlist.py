"""A flat netlist of library cells and RAM macros, held as arrays."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanner.synth.liberty import MAX_INPUTS, MAX_OUTPUTS, Library
from lanner.synth.tables import Floats, Ints
from lanner_model.prices.sram import Bank, bank
from lanner_spec.errors import ToolError

CLOCK = "clk"
RAM, CLOCK_GATE = "_ram", "_clock_gate"
"""How the names of the replaceable modules end."""
UNUSED = -1
"""In place of a net, for a pin that the cell does not have. Nets 0 and 1 are the constants."""


@dataclass
class Macro:
    """An instance of the RAM module."""

    name: str
    module: str
    parameters: dict[str, int]
    inputs: dict[str, list[int]]
    outputs: dict[str, list[int]]

    @property
    def bank(self) -> Bank:
        return bank(self.parameters["DEPTH"], self.parameters["WIDTH"])


@dataclass
class Netlist:
    library: Library
    top: str
    inputs: dict[str, list[int]]
    outputs: dict[str, list[int]]
    macros: list[Macro]
    nets: int
    kind: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """Each cell's place in `library.cells`."""
    reads: Ints = field(default_factory=lambda: np.zeros((0, MAX_INPUTS), np.int64))
    drives: Ints = field(default_factory=lambda: np.zeros((0, MAX_OUTPUTS), np.int64))
    names: dict[int, str] = field(default_factory=dict)
    """The RTL names of flip-flops and clock gates, by cell."""

    def new_net(self) -> int:
        self.nets += 1
        return self.nets - 1

    def add(self, cells: list[tuple[int, list[int], list[int]]]) -> None:
        """Append cells, each given as its kind, input nets and output nets."""
        if cells:
            self.kind = np.append(self.kind, [kind for kind, _, _ in cells])
            reads = [nets + [UNUSED] * (MAX_INPUTS - len(nets)) for _, nets, _ in cells]
            drives = [nets + [UNUSED] * (MAX_OUTPUTS - len(nets)) for _, _, nets in cells]
            self.reads = np.vstack([self.reads, reads])
            self.drives = np.vstack([self.drives, drives])

    def each(self, attribute: str) -> NDArray[Any]:
        """An attribute of `Cell`, for every cell."""
        return np.array([getattr(cell, attribute) for cell in self.library.cells])[self.kind]

    @property
    def area(self) -> Floats:
        return self.each("area")

    @property
    def clocked(self) -> NDArray[np.bool_]:
        return np.array([cell.clock is not None for cell in self.library.cells])[self.kind]

    def sources(self) -> list[int]:
        """The nets that ports and macros drive."""
        ports = [self.inputs, *(macro.outputs for macro in self.macros)]
        return [net for group in ports for nets in group.values() for net in nets]

    def sinks(self) -> list[int]:
        """The nets that ports and macros read, once for each pin."""
        ports = [self.outputs, *(macro.inputs for macro in self.macros)]
        return [net for group in ports for nets in group.values() for net in nets]

    def levels(self) -> list[Ints]:
        """The clocked cells, then the gates in groups that read only from earlier groups."""
        groups = [np.flatnonzero(self.clocked)]
        waiting = np.flatnonzero(~self.clocked)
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

    def inner_nets(self) -> list[int]:
        """The nets that cells and macros drive."""
        data = [net for macro in self.macros for nets in macro.outputs.values() for net in nets]
        return sorted([*self.drives[self.drives != UNUSED].tolist(), *data])

    def net_names(self) -> list[str]:
        names = ["1'b0", "1'b1", *(f"n{net}" for net in range(2, self.nets))]
        for port, nets in self.inputs.items():
            for bit, net in enumerate(nets):
                names[net] = f"{port}[{bit}]" if len(nets) > 1 else port
        return names

    def instance_names(self) -> tuple[list[str], list[str]]:
        """Plain identifiers for the cells and the macros, which keep the RTL's names readable."""

        def plain(name: str) -> str:
            return re.sub(r"\W+", "_", name.replace(".", "__")).rstrip("_")

        cells = [f"g{cell}" for cell in range(len(self.kind))]
        for cell, name in self.names.items():
            cells[cell] = f"{plain(name)}_r{cell}"
        return cells, [f"{plain(macro.name)}_m{k}" for k, macro in enumerate(self.macros)]
