"""A standard-cell library, in ns, fF, fJ and mW whatever units its Liberty file has."""

import gzip
import re
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lanner.synth.liberty_syntax import Group, evaluate, expression, numbers, parse
from lanner.synth.tables import Tables
from lanner_spec.errors import InputError

MAX_BYTES = 1 << 30
MAX_INPUTS = 6
MAX_OUTPUTS = 2
_PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}
_EDGES = ("rise", "fall")


@dataclass
class Cell:
    """A gate, a flip-flop or a clock gate. Tables are rows of `Library.tables`; edge 0 rises."""

    name: str
    area: float
    leakage_mw: float
    inputs: list[str]
    outputs: list[str]
    capacitance: list[tuple[float, float]]
    functions: list[str]
    """For each output: of the inputs, or in a flip-flop of `state`."""
    clock: int | None = None
    """Which input is the clock, in a flip-flop or a clock gate."""
    state: list[str] = field(default_factory=list)
    """A flip-flop's names for its state and for the inverse."""
    next_state: str = ""
    """What a flip-flop stores, or when a clock gate passes the next pulse."""
    arcs: list[tuple[int, int, int, int, int, int]] = field(default_factory=list)
    """Input, its edge, output, its edge, delay table, slew table."""
    setups: list[tuple[int, int, int]] = field(default_factory=list)
    """Input, its edge, table by data slew and clock slew."""
    energies: list[tuple[str, str, str, int]] = field(default_factory=list)
    """Pin, related pin, condition, and the table of the mean energy of a transition."""

    @property
    def is_clock_gate(self) -> bool:
        return self.clock is not None and not self.state

    @cached_property
    def truth(self) -> int:
        """A gate's truth table; for other cells, that of the clock and `next_state`."""
        rows = range(1 << len(self.inputs))
        pins = {p: sum((r >> i & 1) << r for r in rows) for i, p in enumerate(self.inputs)}
        clock = None if self.clock is None else self.inputs[self.clock]
        formula = f"{clock} & {self.next_state}" if clock else self.functions[0]
        return int(evaluate(formula, pins, 0)) % (1 << len(rows))


class Library:
    """The cells of a Liberty file that the flow can use. InputError if it lacks any."""

    def __init__(self, path: Path) -> None:
        try:
            self.text = _read_text(path)
            self._read(parse(self.text))
        except (OSError, EOFError, zlib.error, ValueError, LookupError, RecursionError) as error:
            cause = error.strerror if isinstance(error, OSError) and error.strerror else error
            raise InputError(f"{path}: not a usable Liberty file: {cause}") from None

    def _read(self, top: Group) -> None:
        given = top.attributes
        self.name = top.name
        self.time_unit_ns = _unit(given.get("time_unit", "1ns"), "s") * 1e9
        self.load_unit_ff = _unit(given.get("capacitive_load_unit", "1pf"), "f") * 1e15
        self._volt = _unit(given.get("voltage_unit", "1V"), "v")
        self._milliwatt = _unit(given.get("leakage_power_unit", "1nW"), "w") * 1e3
        corners = {group.name: group for group in top.each("operating_conditions")}
        corner = corners.get(given.get("default_operating_conditions", ""))
        volts = corner.number("voltage") if corner else top.number("nom_voltage")
        self.voltage = volts * self._volt
        self.tables = Tables(top, self.time_unit_ns, self.load_unit_ff)
        models = {group.name: group for group in top.each("wire_load")}
        self._wire_load = models.get(given.get("default_wire_load", ""))
        self.wire_load = self._wire_load.name if self._wire_load else None
        if not re.fullmatch(r"[\w.+-]*", self.wire_load or ""):  # It goes into a Tcl script.
            raise ValueError(f"its wire-load model has the odd name {self.wire_load!r}")

        read = {group.name: self._cell(group) for group in top.each("cell")}
        self.cells = [cell for cell in read.values() if cell]
        self.index = {cell.name: i for i, cell in enumerate(self.cells)}
        self.inverters = self._gates(1, 0b01, "inverter")
        self.buffers = self._gates(1, 0b10, "buffer")
        self.gate_area = self.cells[self._gates(2, 0b0111, "two-input NAND gate")[0]].area
        if not any(cell.state for cell in self.cells):
            raise ValueError("it has no plain rising-edge flip-flop with timing tables")
        self.tables.freeze()

        inverter = self.cells[self.inverters[0]]
        self.unit_load_ff = max(inverter.capacitance[0])
        load = 4 * self.unit_load_ff + self.wire_ff(np.array([4]))
        slews = self.tables.at(np.array([arc[5] for arc in inverter.arcs]), np.zeros(1), load)
        self.slew_ns = float(slews.mean())
        """A typical transition time, which is also the ideal clock's."""
        delays = self.tables.at(np.array([arc[4] for arc in inverter.arcs]), slews, load)
        self.unit_ns = float(delays.mean())
        """The delay of an inverter that drives four others."""

    def _gates(self, inputs: int, truth: int, what: str) -> list[int]:
        found = [
            i
            for i, cell in enumerate(self.cells)
            if cell.clock is None and len(cell.inputs) == inputs and cell.truth == truth
        ]
        if not found:
            raise ValueError(f"it has no {what} with timing tables")
        return sorted(found, key=lambda i: self.cells[i].area)

    def wire_ff(self, fanout: NDArray[np.int64]) -> NDArray[np.float64]:
        """The capacitance of wires, by the library's default wire-load model."""
        model = self._wire_load
        if model is None:
            return np.zeros(len(fanout))
        rows = sorted(numbers(text)[:2] for key, text in model.repeated if key == "fanout_length")
        sinks, lengths = np.array([[0.0, 0.0], *rows]).T
        beyond = np.maximum(fanout - sinks[-1], 0) * model.number("slope")
        length: NDArray[np.float64] = np.interp(fanout, sinks, lengths) + beyond
        return length * model.number("capacitance") * self.load_unit_ff

    def _cell(self, group: Group) -> Cell | None:
        pins = {name.strip(): pin for pin in group.each("pin") for name in pin.name.split(",")}
        inputs = [name for name, p in pins.items() if p.attributes.get("direction") == "input"]
        outputs = [name for name, p in pins.items() if p.attributes.get("direction") == "output"]
        special = ("dont_use", "is_level_shifter", "is_isolation_cell", "always_on", "pad_cell")
        if (
            any(group.attributes.get(key) == "true" for key in special)
            or not (0 < len(inputs) <= MAX_INPUTS and 0 < len(outputs) <= MAX_OUTPUTS)
            or not all(name.isidentifier() for name in (group.name, *pins))
            or any("three_state" in pin.attributes for pin in pins.values())
        ):
            return None
        states = [state.number("value") for state in group.each("leakage_power")]
        leakage = group.number("cell_leakage_power", sum(states) / max(len(states), 1))
        loads = [
            [pins[n].number(f"{e}_capacitance", pins[n].number("capacitance")) for e in _EDGES]
            for n in inputs
        ]
        cell = Cell(
            group.name,
            group.number("area"),
            leakage * self._milliwatt,
            inputs,
            outputs,
            [(rise * self.load_unit_ff, fall * self.load_unit_ff) for rise, fall in loads],
            [],
        )
        if not _read_behaviour(cell, group, pins):
            return None
        self._read_tables(cell, pins)
        return cell if cell.arcs or cell.is_clock_gate else None

    def _read_tables(self, cell: Cell, pins: dict[str, Group]) -> None:
        # Arcs that differ only in their condition are merged into their worst case.
        arcs: dict[tuple[int, int, int, int], list[tuple[Group, Group]]] = {}
        for name in cell.inputs + cell.outputs:
            for timing in pins[name].each("timing"):
                kind = timing.attributes.get("timing_type", "combinational")
                sense = timing.attributes.get("timing_sense", "non_unate")
                for edge, word in enumerate(_EDGES):
                    setup = timing.first(f"{word}_constraint")
                    if setup and kind == "setup_rising":
                        table = self.tables.add([setup], self.time_unit_ns)
                        cell.setups.append((cell.inputs.index(name), edge, table))
                    delay, slew = timing.first(f"cell_{word}"), timing.first(f"{word}_transition")
                    if not (delay and slew) or cell.is_clock_gate:
                        continue
                    causes = {"positive_unate": [edge], "negative_unate": [1 - edge]}
                    for source in timing.attributes["related_pin"].split():
                        for cause in [0] if cell.state else causes.get(sense, [0, 1]):
                            if source in cell.inputs:
                                key = cell.inputs.index(source), cause, cell.outputs.index(name)
                                arcs.setdefault((*key, edge), []).append((delay, slew))
            for power in pins[name].each("internal_power"):
                parts = [t for t in power.groups if t.kind in ("rise_power", "fall_power", "power")]
                share = 1.0 if power.first("power") else 0.5
                when = expression(power.attributes.get("when", "1"))
                if parts:
                    scale = share * self.load_unit_ff * self._volt**2
                    table = self.tables.add(parts, scale, np.add)
                    cell.energies.append(
                        (name, power.attributes.get("related_pin", ""), when, table)
                    )
        for arc, tables in arcs.items():
            delays, slews = (
                self.tables.add(t, self.time_unit_ns) for t in zip(*tables, strict=True)
            )
            cell.arcs.append((*arc, delays, slews))


def _read_text(path: Path) -> str:
    with path.open("rb") as file:
        is_packed = file.peek(2).startswith(b"\x1f\x8b")
        data = (gzip.GzipFile(fileobj=file) if is_packed else file).read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20:,} MiB")
    return data.decode("latin1")


def _read_behaviour(cell: Cell, group: Group, pins: dict[str, Group]) -> bool:
    """Fill in what the cell computes. False if it is no gate, plain flip-flop or clock gate."""

    def marked(role: str) -> list[str]:
        return [
            n for n in cell.inputs if pins[n].attributes.get(f"clock_gate_{role}_pin") == "true"
        ]

    gating = group.attributes.get("clock_gating_integrated_cell", "")
    if gating.startswith("latch_posedge") and marked("clock") and marked("enable"):
        cell.clock = cell.inputs.index(marked("clock")[0])
        cell.next_state = "(" + " | ".join(marked("enable") + marked("test")) + ")"
        return len(cell.outputs) == 1
    if any(part.kind in ("latch", "statetable", "ff_bank", "latch_bank") for part in group.groups):
        return False
    if any("function" not in pins[name].attributes for name in cell.outputs):
        return False
    cell.functions = [expression(pins[name].attributes["function"]) for name in cell.outputs]
    if flop := group.first("ff"):
        clock = expression(flop.attributes["clocked_on"])
        cell.next_state = expression(flop.attributes["next_state"])
        if clock not in cell.inputs or len(cell.inputs) != 2 or cell.next_state not in cell.inputs:
            return False
        cell.clock = cell.inputs.index(clock)
        cell.state = [name.strip() for name in flop.name.split(",")]
        # The output that shows the state comes first.
        order = sorted(
            zip(cell.functions, cell.outputs, strict=True), key=lambda o: o[0] != cell.state[0]
        )
        cell.functions, cell.outputs = (list(column) for column in zip(*order, strict=True))
        return cell.functions[0] == cell.state[0]
    return len(cell.outputs) == 1


def _unit(text: str, base: str) -> float:
    match = re.fullmatch(rf"([\d.]+)[\s,]*([munpf]?){base}", text.strip().lower())
    if not match:
        raise ValueError(f"unknown unit {text!r}")
    return float(match[1]) * _PREFIXES[match[2]]
