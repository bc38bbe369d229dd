"""One cell of a Liberty file: what it computes, and its delays and energies."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lanner.bundle.synthesis_files import ClockGate
from lanner.synth.tables import Tables
from lanner_model.io.liberty import Units, leakage_mw
from lanner_model.io.liberty_syntax import Group, evaluate, expression

MAX_INPUTS = 6
MAX_OUTPUTS = 2
_EDGES = ("rise", "fall")
_SPECIAL = ("is_level_shifter", "is_isolation_cell", "always_on", "pad_cell")


class Arc(NamedTuple):
    """From an input to one edge of an output, with its rows of `Library.tables`."""

    input: int
    output: int
    falls: bool
    delay: int
    slew: int


class Energy(NamedTuple):
    """The mean energy of a transition of `pin`, if `related` causes it and `when` holds."""

    pin: str
    related: str
    when: str
    table: int


class Force(NamedTuple):
    """A clear or preset pin: while `input` is at `level`, it is as if `value` had been stored."""

    input: int
    level: bool
    value: bool


@dataclass(frozen=True)
class FlipFlop:
    """A rising-edge flip-flop. Its second output, if it has one, is the inverse of its first."""

    clock: int
    data: int
    inverts: bool
    """Whether the first output shows the inverse of what was stored."""
    forces: tuple[Force, ...]


@dataclass
class Cell:
    """A gate, a flip-flop or a clock gate."""

    name: str
    area: float
    leakage_mw: float
    inputs: list[str]
    outputs: list[str]
    capacitance_ff: list[float]
    dont_use: bool
    function: str = ""
    """A gate's output. For a clock gate: whether it passes a pulse, if its clock has one."""
    flip_flop: FlipFlop | None = None
    clock_gate: ClockGate | None = None
    arcs: list[Arc] = field(default_factory=list)
    energies: list[Energy] = field(default_factory=list)

    @property
    def clock(self) -> int | None:
        """Which input is the clock, in a flip-flop or a clock gate."""
        if self.clock_gate:
            return self.inputs.index(self.clock_gate.clock)
        return self.flip_flop.clock if self.flip_flop else None

    @cached_property
    def truth(self) -> int:
        """The truth table of `function`, with the first input as the lowest bit of a row."""
        if self.flip_flop:
            return 0
        rows = range(1 << len(self.inputs))
        pins = {p: sum((r >> i & 1) << r for r in rows) for i, p in enumerate(self.inputs)}
        return int(evaluate(self.function, pins, 0)) % (1 << len(rows))


def is_special(group: Group) -> bool:
    """Whether a cell serves power domains or pads, though it may look like a plain gate."""
    return any(group.attributes.get(key) == "true" for key in _SPECIAL)


def read_cell(group: Group, units: Units, tables: Tables) -> Cell | None:
    """None for a cell that no netlist of this flow holds, such as a latch or a full adder."""
    pins = {name.strip(): pin for pin in group.each("pin") for name in pin.name.split(",")}
    inputs = [name for name, p in pins.items() if p.attributes.get("direction") == "input"]
    outputs = [name for name, p in pins.items() if p.attributes.get("direction") == "output"]
    if (
        is_special(group)
        or not (0 < len(inputs) <= MAX_INPUTS and 0 < len(outputs) <= MAX_OUTPUTS)
        or not all(name.isascii() and name.isidentifier() for name in (group.name, *pins))
        or any("three_state" in pin.attributes for pin in pins.values())
    ):
        return None
    loads = [
        [pins[n].number(f"{edge}_capacitance", pins[n].number("capacitance")) for edge in _EDGES]
        for n in inputs
    ]
    cell = Cell(
        name=group.name,
        area=group.number("area"),
        leakage_mw=leakage_mw(group, units),
        inputs=inputs,
        outputs=outputs,
        capacitance_ff=[(rise + fall) / 2 * units.ff for rise, fall in loads],
        dont_use=group.attributes.get("dont_use") == "true",
    )
    if "clock_gating_integrated_cell" in group.attributes:
        is_known = _read_clock_gate(cell, group, pins)
    elif flip_flop := group.first("ff"):
        is_known = _read_flip_flop(cell, flip_flop, pins)
    else:
        is_known = _read_gate(cell, group, pins)
    if not is_known:
        return None
    _read_arcs(cell, pins, units, tables)
    _read_energies(cell, pins, units, tables)
    return cell if cell.arcs or cell.clock_gate else None


def _read_gate(cell: Cell, group: Group, pins: dict[str, Group]) -> bool:
    stores = any(g.kind in ("latch", "statetable", "ff_bank", "latch_bank") for g in group.groups)
    function = pins[cell.outputs[0]].attributes.get("function")
    if stores or function is None or len(cell.outputs) > 1:
        return False
    cell.function = expression(function)
    return 0 < cell.truth < (1 << (1 << len(cell.inputs))) - 1


def _read_clock_gate(cell: Cell, group: Group, pins: dict[str, Group]) -> bool:
    clock, enable, test = (
        next((n for n in cell.inputs if pins[n].attributes.get(role) == "true"), None)
        for role in ("clock_gate_clock_pin", "clock_gate_enable_pin", "clock_gate_test_pin")
    )
    style = group.attributes["clock_gating_integrated_cell"]
    if not (style.startswith("latch_posedge") and clock and enable and len(cell.outputs) == 1):
        return False
    cell.clock_gate = ClockGate(cell.name, clock, enable, test, cell.outputs[0])
    cell.function = expression(f"{clock} & ({enable} | {test or 0})")
    return set(cell.inputs) <= {clock, enable, test}


def _read_flip_flop(cell: Cell, group: Group, pins: dict[str, Group]) -> bool:
    given = group.attributes
    clock, stored = expression(given["clocked_on"]), expression(given["next_state"])
    data = re.findall(r"\w+", stored)
    functions = {name: pins[name].attributes.get("function") for name in cell.outputs}
    if clock not in cell.inputs or len(data) != 1 or not all(functions.values()):
        return False
    # Store a 1, and see which outputs show it.
    state = evaluate(stored, {data[0]: ~0}, 0)
    names = dict(zip(re.findall(r"\w+", group.name), (state, ~state), strict=False))
    inverts = {pin: not evaluate(expression(str(f)), names, 0) for pin, f in functions.items()}
    cell.outputs.sort(key=inverts.__getitem__)
    forces = []
    for key in ("clear", "preset") & given.keys():
        when = expression(given[key])
        pin, *others = re.findall(r"\w+", when)
        if others or pin not in cell.inputs:
            return False
        level, value = bool(evaluate(when, {pin: ~0}, 0)), (key == "preset") == bool(state)
        forces.append(Force(cell.inputs.index(pin), level, value))
    cell.flip_flop = FlipFlop(
        clock=cell.inputs.index(clock),
        data=cell.inputs.index(data[0]),
        inverts=inverts[cell.outputs[0]],
        forces=tuple(sorted(forces)),
    )
    return len(set(inverts.values())) == len(inverts)


def _read_arcs(cell: Cell, pins: dict[str, Group], units: Units, tables: Tables) -> None:
    """Arcs that differ only in their condition are merged into their worst case."""
    sources = cell.inputs if cell.clock is None else [cell.inputs[cell.clock]]
    found: dict[tuple[int, int, bool], list[tuple[Group, Group]]] = {}
    for output, name in enumerate(cell.outputs):
        for timing in pins[name].each("timing"):
            for edge in _EDGES:
                delay, slew = timing.first(f"cell_{edge}"), timing.first(f"{edge}_transition")
                for source in timing.attributes["related_pin"].split():
                    if delay and slew and source in sources:
                        key = cell.inputs.index(source), output, edge == "fall"
                        found.setdefault(key, []).append((delay, slew))
    for key, pairs in found.items():
        delays, slews = (tables.add(each, units.ns) for each in zip(*pairs, strict=True))
        cell.arcs.append(Arc(*key, delays, slews))


def _read_energies(cell: Cell, pins: dict[str, Group], units: Units, tables: Tables) -> None:
    for name in cell.inputs + cell.outputs:
        for power in pins[name].each("internal_power"):
            if parts := [
                t for t in power.groups if t.kind in ("rise_power", "fall_power", "power")
            ]:
                share = 1.0 if power.first("power") else 0.5
                table = tables.add(parts, share * units.fj, np.add)
                when = expression(power.attributes.get("when", "1"))
                related = power.attributes.get("related_pin", "")
                cell.energies.append(Energy(name, related, when, table))
