"""From Verilog to registers, RAMs and an and-inverter graph of the logic between them."""

import json
import math
import re
from collections import Counter
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from lanner.synth.arithmetic import Sum, add
from lanner.synth.netlist import CLOCK_GATE, RAM, Macro
from lanner_spec.errors import ToolError
from lanner_tb.mutation.aig import FALSE, TRUE, Aig
from lanner_tb.yosys import run_yosys

Json = dict[str, Any]
_FLOP = re.compile(r"\$_(DFF|DFFE|SDFF|SDFFE|SDFFCE)_P(?:([PN])([01]))?([PN])?_")
_GATES = ("$_NOT_", "$_AND_", "$_OR_", "$_XOR_", "$_XNOR_", "$_MUX_")
_ARITHMETIC = ("$alu", "$macc_v2")
_SHARED_DECODER = 3  # A four-way multiplexer of this many bits pays for decoding its selects.


@dataclass
class Register:
    """One bit, which takes `next` on a rising clock edge if `enable` is set."""

    name: str
    clock: int
    value: int
    next: int
    enable: int


@dataclass
class Logic:
    """A design whose ports and pins are literals of `aig`."""

    aig: Aig
    inputs: dict[str, list[int]] = field(default_factory=dict)
    outputs: dict[str, list[int]] = field(default_factory=dict)
    registers: list[Register] = field(default_factory=list)
    macros: list[Macro] = field(default_factory=list)
    """The RAMs, and the clock gates that the RTL names."""


@dataclass(frozen=True)
class Budget:
    """Times in AND levels, counted from when a flip-flop's output changes."""

    cycle: float
    port: float
    macros: dict[str, float]


class Elaborated:
    """The design as Yosys leaves it: flat, in single-bit gates but for the arithmetic."""

    def __init__(self, files: dict[str, str], top: str, folder: Path) -> None:
        boxes = [name for name in (top + RAM, top + CLOCK_GATE) if f"{name}.v" in files]
        script = [
            *(f"blackbox {name}" for name in boxes),
            f"hierarchy -check -keep_portwidths -top {top}",
            "proc -norom",
            # Flattening gives a register many names; this marks those in its own module.
            "setattr -set register 1 t:$dff %co:+[Q] w:* %i",
            "flatten -noscopeinfo",
            "opt_expr; opt_clean; opt -nodffe -nosdff; opt; wreduce; peepopt; opt_clean",
            "alumacc; opt -fast; memory -nomap -nordff; opt -fast -full; memory_map; opt -full",
            "techmap t:$alu t:$macc_v2 %u %n",
            "opt_expr -mux_undef -undriven; opt_merge; opt_dff; opt_clean",
            "write_json design.json",
        ]
        run_yosys(files, script, folder)
        self._module: Json = json.loads((folder / "design.json").read_text())["modules"][top]
        (folder / "design.json").unlink()
        cells: dict[str, Json] = self._module["cells"]
        self._flops = [cell for cell in cells.values() if _flop_type(cell["type"])]
        self._gates = [cell for cell in cells.values() if cell["type"] in _GATES + _ARITHMETIC]
        self.macros = [
            Macro(
                name,
                cell["type"],
                {key: int(bits, 2) for key, bits in cell["parameters"].items()},
                _pins(cell, "input"),
                _pins(cell, "output"),
            )
            for name, cell in cells.items()
            if cell["type"] in boxes
        ]
        for kind in {cell["type"] for cell in cells.values()} - {*boxes, *_GATES, *_ARITHMETIC}:
            if not _flop_type(kind):
                raise ToolError(f"{top} holds a {kind}: only rising-edge flip-flops are mapped")
        self._fanout = Counter(bit for cell in cells.values() for bit in _bits(cell, "input"))
        self._driver = {b: k for k, cell in enumerate(self._gates) for b in _bits(cell, "output")}
        before = {
            k: [self._driver[bit] for bit in _bits(cell, "input") if bit in self._driver]
            for k, cell in enumerate(self._gates)
        }
        try:
            self._order = list(TopologicalSorter(before).static_order())
        except CycleError:
            raise ToolError(f"{top} has a combinational loop") from None
        self._quads = self._find_quads()

    def logic(self, budget: Budget) -> Logic:
        """Build with the fastest adders, to learn their deadlines; then with smaller ones."""
        taps: dict[int, list[int]] = {}
        fast = self._build(budget, taps, {})
        ends = [bit for r in fast.registers for bit in (r.next, r.enable)]
        ends += [bit for macro in fast.macros for bits in macro.inputs.values() for bit in bits]
        ports = [
            (bit, budget.cycle - budget.port) for bits in fast.outputs.values() for bit in bits
        ]
        latest = fast.aig.deadlines([(bit, budget.cycle) for bit in ends] + ports)
        latest[0] = math.inf
        return self._build(budget, None, {k: [latest[b >> 1] for b in v] for k, v in taps.items()})

    def _find_quads(self) -> dict[int, tuple[Json, Json]]:
        """Trees of three multiplexers that are smaller and faster as AND-OR gates."""
        found = {}
        for k, cell in enumerate(self._gates):
            if cell["type"] == "$_MUX_":
                bits = [cell["connections"][pin][0] for pin in "AB"]
                if all(bit in self._driver and self._fanout[bit] == 1 for bit in bits):
                    low, high = (self._gates[self._driver[bit]]["connections"] for bit in bits)
                    if "S" in low and low["S"] == high.get("S"):
                        found[k] = low, high
        for k in self._order:  # Start from the leaves, where most of a tree is.
            if k in found and any(self._driver[pins["Y"][0]] in found for pins in found[k]):
                del found[k]
        keys = {k: (self._gates[k]["connections"]["S"][0], v[0]["S"][0]) for k, v in found.items()}
        counts = Counter(keys.values())
        return {k: pair for k, pair in found.items() if counts[keys[k]] >= _SHARED_DECODER}

    def _build(
        self, budget: Budget, taps: dict[int, list[int]] | None, deadlines: dict[int, list[float]]
    ) -> Logic:
        logic = Logic(aig := Aig())
        value: dict[int | str, int] = {"1": TRUE}

        def read(bits: list[int]) -> list[int]:
            return [value.get(bit, FALSE) for bit in bits]

        def write(bits: list[int], literals: list[int]) -> list[int]:
            for bit, literal in zip(bits, literals, strict=True):
                value[bit] = literal
                if self._fanout[bit] > 2:
                    aig.load(literal, self._fanout[bit])
            return literals

        def start(bits: list[int], arrival: float) -> list[int]:
            return write(bits, [aig.input(arrival) for _ in bits])

        ports: dict[str, Json] = self._module["ports"]
        for name, port in ports.items():
            if port["direction"] == "input":
                logic.inputs[name] = start(port["bits"], budget.port)
        for flop in self._flops:
            start(flop["connections"]["Q"], 0.0)
        for macro in self.macros:
            pins = {
                n: start(bits, budget.macros.get(macro.name, 0))
                for n, bits in macro.outputs.items()
            }
            logic.macros.append(Macro(macro.name, macro.module, macro.parameters, {}, pins))

        for k in self._order:
            cell = self._gates[k]
            pins = {name: read(bits) for name, bits in cell["connections"].items()}
            if k in self._quads:
                inner = [[read(half[pin])[0] for pin in "ABS"] for half in self._quads[k]]
                write(cell["connections"]["Y"], [_quad(aig, pins["S"][0], inner)])
            elif cell["type"] in _GATES:
                write(cell["connections"]["Y"], [_gate(aig, cell["type"], pins)])
            else:
                bits, extra = _arithmetic(aig, cell, pins, deadlines.get(k))
                if taps is not None:
                    bits = taps[k] = [aig.tap(bit) for bit in bits]
                wires = [
                    bit for pin in ("Y", "CO", "X") for bit in cell["connections"].get(pin, [])
                ]
                write(wires, (bits + extra)[: len(wires)])

        names = self._register_names()
        for flop in self._flops:
            pins = {name: read(bits) for name, bits in flop["connections"].items()}
            name = names.get(flop["connections"]["Q"][0], "register")
            logic.registers.append(_register(aig, name, flop["type"], pins))
        for macro, built in zip(self.macros, logic.macros, strict=True):
            built.inputs = {name: read(bits) for name, bits in macro.inputs.items()}
        logic.outputs = {n: read(p["bits"]) for n, p in ports.items() if p["direction"] == "output"}
        return logic

    def _register_names(self) -> dict[int, str]:
        def preference(item: tuple[str, Json]) -> tuple[bool, bool, int]:
            name, wire = item
            return "register" in wire["attributes"], not wire["hide_name"], name.count(".")

        stored = {flop["connections"]["Q"][0] for flop in self._flops}
        return {
            bit: f"{name}[{k}]" if len(wire["bits"]) > 1 else name
            for name, wire in sorted(self._module["netnames"].items(), key=preference)
            for k, bit in enumerate(wire["bits"])
            if bit in stored
        }


def _flop_type(kind: str) -> re.Match[str] | None:
    match = _FLOP.fullmatch(kind)
    return match if match and kind.startswith("$_S") == bool(match[2]) else None


def _pins(cell: Json, direction: str) -> dict[str, list[int]]:
    ways = cell["port_directions"]
    return {name: bits for name, bits in cell["connections"].items() if ways[name] == direction}


def _bits(cell: Json, direction: str) -> list[int]:
    return [bit for bits in _pins(cell, direction).values() for bit in bits]


def _gate(aig: Aig, kind: str, pins: dict[str, list[int]]) -> int:
    a = pins["A"][0]
    if kind == "$_NOT_":
        return a ^ 1
    b = pins["B"][0]
    if kind == "$_MUX_":
        return aig.choose(pins["S"][0], a, b)
    if kind == "$_AND_":
        return aig.both(a, b)
    return aig.either(a, b) if kind == "$_OR_" else aig.differ(a, b) ^ (kind == "$_XNOR_")


def _quad(aig: Aig, outer: int, halves: list[list[int]]) -> int:
    terms = [
        aig.both(aig.both(outer ^ (1 - i), half[2] ^ (1 - j)), half[j])
        for i, half in enumerate(halves)
        for j in (0, 1)
    ]
    return aig.either(aig.either(*terms[:2]), aig.either(*terms[2:]))


def _register(aig: Aig, name: str, kind: str, pins: dict[str, list[int]]) -> Register:
    """Fold a synchronous reset into the data and the enable, so that the clock can be gated."""
    match = _flop_type(kind)
    assert match
    family, reset_level, reset_value, enable_level = match.groups()
    data = pins["D"][0]
    enable = pins["E"][0] ^ (enable_level == "N") if enable_level else TRUE
    if reset_level:
        reset = pins["R"][0] ^ (reset_level == "N")
        data = aig.either(data, reset) if reset_value == "1" else aig.both(data, reset ^ 1)
        if family == "SDFFE":
            enable = aig.either(enable, reset)
    return Register(name, pins["C"][0], pins["Q"][0], data, enable)


def _arithmetic(
    aig: Aig, cell: Json, pins: dict[str, list[int]], deadlines: list[float] | None
) -> tuple[list[int], list[int]]:
    """The sum and carry bits of an `$alu` or `$macc_v2`, and the XOR of an `$alu`'s operands."""
    given = {key: int(bits.replace("x", "0") or "0", 2) for key, bits in cell["parameters"].items()}
    width = len(pins["Y"])
    if cell["type"] == "$alu":
        signed = given["A_SIGNED"] and given["B_SIGNED"]
        a, b = (
            (w + (w[-1:] if signed and w else [FALSE]) * width)[:width]
            for w in map(pins.__getitem__, "AB")
        )
        b = [aig.differ(bit, pins["BI"][0]) for bit in b]
        odd = [aig.differ(x, y) for x, y in zip(a, b, strict=True)]
        return add(aig, a, b, pins["CI"][0], deadlines), odd

    def take(pin: str, k: int) -> list[int]:
        size = given[f"{pin}_WIDTHS"] >> 16 * k & 0xFFFF
        word, pins[pin] = pins[pin][:size], pins[pin][size:]
        return word

    def flag(name: str, k: int) -> bool:
        return bool(given[name] >> k & 1)

    total = Sum(aig, width)
    for k in range(given["NPRODUCTS"]):
        total.product(take("A", k), take("B", k), flag("A_SIGNED", k), flag("PRODUCT_NEGATED", k))
    for k in range(given["NADDENDS"]):
        total.word(take("C", k), flag("C_SIGNED", k), flag("ADDEND_NEGATED", k))
    return add(aig, *total.rows(), FALSE, deadlines), []
