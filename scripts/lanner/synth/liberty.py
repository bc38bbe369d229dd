"""A standard-cell library, in ns, fF, fJ and mW whatever units its Liberty files have."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lanner.bundle.synthesis_files import Cells, ClockGate
from lanner.synth.cells import Cell, is_special, read_cell
from lanner.synth.tables import Floats, Ints, Tables
from lanner_model.io.liberty import Units, open_liberty
from lanner_model.io.liberty_syntax import Group, numbers, parse
from lanner_spec.errors import InputError

_INVERTER, _BUFFER, _NAND = 0b01, 0b10, 0b0111
_TYPICAL_FANOUT = 4
_NANGATE45_GATE_UM2 = 0.798
_SCRIPT_WORD = re.compile(r"[\w.+-]+", re.ASCII)


class Library:
    """The cells of one or more Liberty files. InputError if the flow cannot work with them."""

    def __init__(self, *paths: Path) -> None:
        self.texts: list[str] = []
        self.cells: list[Cell] = []
        self.tables = Tables()
        self.voltage = 0.0
        self._names: list[str] = []
        self._defined: set[str] = set()
        self._special: list[str] = []
        self._wire_load: tuple[Group, Units] | None = None
        for path in paths:
            with open_liberty(path) as text:
                self.texts.append(text)
                self._add_file(parse(text))
        self.tables.freeze()
        self.name = ", ".join(self._names)
        self.index = {cell.name: kind for kind, cell in enumerate(self.cells)}

        self._where = ", ".join(map(str, paths))
        self._inverter = self._smallest(1, _INVERTER, "inverter")
        self._buffer = self._smallest(1, _BUFFER, "buffer")
        self.gate_area = self._smallest(2, _NAND, "two-input NAND gate").area
        if not any(cell.flip_flop and not cell.dont_use for cell in self.cells):
            raise InputError(f"{self._where}: has no rising-edge flip-flop with timing tables")

    @property
    def is_nangate45(self) -> bool:
        """Whether the default SRAM and clocks suit it. Its NAND gate tells, whatever its name."""
        return math.isclose(self.gate_area, _NANGATE45_GATE_UM2)

    def _add_file(self, top: Group) -> None:
        given, units = top.attributes, Units.of(top)
        self._names.append(top.name)
        corners = {group.name: group for group in top.each("operating_conditions")}
        corner = corners.get(given.get("default_operating_conditions", ""))
        voltage = (corner.number("voltage") if corner else top.number("nom_voltage")) * units.volt
        if self.voltage and not math.isclose(voltage, self.voltage):
            raise ValueError(f"it is for {voltage:g} V, and the first for {self.voltage:g} V")
        self.voltage = voltage
        models = {group.name: group for group in top.each("wire_load")}
        if not self._wire_load and (model := models.get(given.get("default_wire_load", ""))):
            if not _SCRIPT_WORD.fullmatch(model.name):
                raise ValueError(f"its wire-load model has the odd name {model.name!r}")
            self._wire_load = model, units

        self.tables.begin_file(top, units.ns, units.ff)
        for group in top.each("cell"):
            if group.name in self._defined:
                raise ValueError(f"the cell {group.name} is defined twice")
            self._defined.add(group.name)
            if cell := read_cell(group, units, self.tables):
                self.cells.append(cell)
            elif is_special(group) and _SCRIPT_WORD.fullmatch(group.name):
                self._special.append(group.name)

    def _smallest(self, inputs: int, truth: int, what: str) -> Cell:
        found = [
            cell
            for cell in self.cells
            if (cell.clock, len(cell.inputs), cell.truth) == (None, inputs, truth)
            and not cell.dont_use
        ]
        if not found:
            raise InputError(f"{self._where}: has no {what} with timing tables")
        return min(found, key=lambda cell: cell.area)

    def clock_gate(self, name: str | None = None) -> ClockGate:
        """The gate called `name`, or else the smallest, with a test pin if any has one."""
        cells = [cell for cell in self.cells if cell.clock_gate]
        allowed = [c for c in cells if c.name == name or (name is None and not c.dont_use)]
        gates = [cell.clock_gate for cell in sorted(allowed, key=lambda cell: cell.area)]
        if best := min(filter(None, gates), key=lambda gate: gate.test is None, default=None):
            return best
        known = ", ".join(cell.name for cell in cells)
        if not cells:
            raise InputError(f"{self._where}: has no clock gate for rising-edge flip-flops")
        if name:
            raise InputError(f"--clock-gate {name}: the library's clock gates are {known}")
        raise InputError(
            f"{self._where}: every clock gate is marked dont_use; "
            f"choose one with --clock-gate: {known}"
        )

    def for_scripts(self, clock_gate: str | None = None) -> Cells:
        """What the synthesis scripts need. Loads and slews are those of the smallest inverter."""
        pin_ff = self._inverter.capacitance_ff[0]
        load = _TYPICAL_FANOUT * pin_ff + self.wire_ff(np.array([_TYPICAL_FANOUT]))
        rows = np.array([arc.slew for arc in self._inverter.arcs])
        slew_ns = self.tables.at(rows, np.zeros(1), load).mean()
        return Cells(
            files=_file_names(self.texts),
            gate=self.clock_gate(clock_gate),
            driver=self._buffer.name,
            driver_pins=(self._buffer.inputs[0], self._buffer.outputs[0]),
            load_ff=float(f"{2 * pin_ff:.2g}"),
            slew_ns=float(f"{slew_ns:.2g}"),
            wire_load=self._wire_load[0].name if self._wire_load else None,
            dont_use=tuple(self._special),
        )

    def wire_ff(self, fanout: Ints) -> Floats:
        """The capacitance of wires, by the library's default wire-load model."""
        if self._wire_load is None:
            return np.zeros(len(fanout))
        model, units = self._wire_load
        rows = sorted(numbers(text)[:2] for key, text in model.repeated if key == "fanout_length")
        sinks, lengths = np.array([[0.0, 0.0], *rows]).T
        beyond = np.maximum(fanout - sinks[-1], 0) * model.number("slope")
        length: Floats = np.interp(fanout, sinks, lengths) + beyond
        return length * model.number("capacitance") * units.ff


def _file_names(texts: Sequence[str]) -> tuple[str, ...]:
    return ("cells.lib", *(f"cells{k}.lib" for k in range(2, len(texts) + 1)))
