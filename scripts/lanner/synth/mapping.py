"""From Verilog to a sized netlist of library cells, with clock gates and RAM macros."""

import re
from pathlib import Path

import numpy as np

from lanner.synth.clock_gating import ClockGate, gate_clocks
from lanner.synth.elaborate import Budget, Elaborated, Logic, Register
from lanner.synth.liberty import Library
from lanner.synth.netlist import CLOCK, CLOCK_GATE, RAM, Macro, Netlist
from lanner.synth.sizing import size
from lanner.synth.timing import Constraints, access_ns
from lanner_spec.errors import InputError
from lanner_tb.mutation.aig import FALSE, TRUE
from lanner_tb.yosys import program, run_logged

_LEVEL, _FLOP = 0.9, 5.5
"""An AND level, and a flip-flop's delay plus its set-up time, in `Library.unit_ns`."""
_SCRIPT = "strash; &get -n; &dch; &nf -p; &put"
"""No rewriting: it saves a few per cent of the area, but undoes the adders' structure."""


def map_design(
    files: dict[str, str], top: str, library: Library, constraints: Constraints, folder: Path
) -> Netlist:
    """Map the design. Scripts and logs are left in `folder`."""
    design = Elaborated(files, top, folder)
    rams = [macro for macro in design.macros if macro.module == top + RAM]
    level, launch = _LEVEL * library.unit_ns, 0.7 * _FLOP * library.unit_ns
    cycle = (constraints.period_ns - _FLOP * library.unit_ns) / level
    logic = design.logic(
        Budget(
            cycle,
            max(constraints.port_ns - launch, 0) / level,
            {macro.name: (access_ns(macro) - launch) / level for macro in rams},
        )
    )
    netlist, starts, ends = _place_registers(logic, top, library, cycle)
    _map_logic(logic, netlist, starts, ends, constraints, folder)
    _use_inverted_outputs(netlist)
    return size(netlist, constraints).netlist


def _live(logic: Logic) -> list[Register]:
    """The registers that some port or RAM depends on."""
    registers = {register.value >> 1: register for register in logic.registers}
    groups = [logic.outputs, *(macro.inputs for macro in logic.macros)]
    stack = [bit >> 1 for group in groups for bits in group.values() for bit in bits]
    seen = set()
    while stack:
        node = stack.pop()
        if node not in seen:
            seen.add(node)
            flop = registers.get(node)
            behind = (flop.next, flop.enable) if flop else logic.aig.fanins[node] or ()
            stack.extend(literal >> 1 for literal in behind)
    return [register for node, register in registers.items() if node in seen]


def _place_registers(
    logic: Logic, top: str, library: Library, cycle: float
) -> tuple[Netlist, dict[int, int], dict[int, int]]:
    """A netlist without its gates, and the nets of the literals that they start from and end at."""
    netlist = Netlist(library, top, {}, {}, [], nets=2)
    starts: dict[int, int] = {}
    ends = {FALSE: 0, TRUE: 1}

    def start(literal: int) -> int:
        starts[literal] = ends[literal] = netlist.new_net()
        return starts[literal]

    def end(literal: int) -> int:
        if literal not in ends:
            ends[literal] = netlist.new_net()
        return ends[literal]

    by_area = sorted(range(len(library.cells)), key=lambda kind: library.cells[kind].area)
    flop_kind = next(kind for kind in by_area if library.cells[kind].state)
    gate_kind = next((kind for kind in by_area if library.cells[kind].is_clock_gate), None)
    flop = library.cells[flop_kind]
    registers = _live(logic)
    rams = [macro for macro in logic.macros if macro.module == top + RAM]
    gates = [
        ClockGate(
            macro.name, macro.inputs[CLOCK][0], macro.inputs["en"][0], *macro.outputs["gated"]
        )
        for macro in logic.macros
        if macro.module == top + CLOCK_GATE
    ]
    if gate_kind is not None:
        gates += gate_clocks(logic.aig, registers, logic.inputs.get("rst", [FALSE])[0], cycle)
    elif gates:
        raise InputError(f"{top} needs a clock-gating cell, and {library.name} has none")

    netlist.inputs = {name: [start(bit) for bit in bits] for name, bits in logic.inputs.items()}
    netlist.inputs.setdefault(CLOCK, [netlist.new_net()])
    for literal in (*(register.value for register in registers), *(gate.gated for gate in gates)):
        start(literal)
    for macro in rams:
        outputs = {name: [start(bit) for bit in bits] for name, bits in macro.outputs.items()}
        netlist.macros.append(Macro(macro.name, macro.module, macro.parameters, {}, outputs))
    for macro, placed in zip(rams, netlist.macros, strict=True):
        placed.inputs = {name: [end(bit) for bit in bits] for name, bits in macro.inputs.items()}
    netlist.outputs = {name: [end(bit) for bit in bits] for name, bits in logic.outputs.items()}

    cells: list[tuple[int, list[int], list[int]]] = []

    def place(kind: int, name: str, clock: int, data: int, outputs: list[int]) -> None:
        cell = library.cells[kind]
        pins = [0] * len(cell.inputs)  # A clock gate's test input is tied low.
        pins[cell.inputs.index(re.findall(r"\w+", cell.next_state)[0])] = end(data)
        pins[cell.clock or 0] = clock
        netlist.names[len(cells)] = name
        cells.append((kind, pins, outputs))

    if gate_kind is not None:
        for gate in gates:
            place(gate_kind, gate.name, starts[gate.clock], gate.enable, [starts[gate.gated]])
    for register in registers:
        data = logic.aig.choose(register.enable, register.value, register.next)
        nets = [starts[register.value], *(netlist.new_net() for _ in flop.outputs[1:])]
        place(flop_kind, register.name, starts[register.clock], data, nets)
    netlist.add(cells)
    return netlist, starts, {bit: net for bit, net in ends.items() if net > 1 and bit not in starts}


def _genlib(library: Library) -> str:
    """The smallest cell of each function, with its delays in picoseconds under a typical load."""
    tables, unit = library.tables, library.unit_load_ff
    load = 2 * unit + library.wire_ff(np.array([2]))
    slew = np.array([library.slew_ns * 1.3])
    lines = ["GATE zero 0 Y=CONST0;", "GATE one 0 Y=CONST1;"]
    seen = set()
    for cell in sorted(library.cells, key=lambda cell: cell.area):
        if cell.clock is not None or (len(cell.inputs), cell.truth) in seen:
            continue
        seen.add((len(cell.inputs), cell.truth))
        formula = cell.functions[0].translate(str.maketrans("~&|", "!*+", " "))
        lines.append(f"GATE {cell.name} {cell.area} {cell.outputs[0]}={formula};")
        arcs = np.array(cell.arcs)
        delays = tables.at(arcs[:, 4], slew, load) + (tables.at(arcs[:, 5], slew, load) - slew) / 4
        for k, pin in enumerate(cell.inputs):
            own = delays[arcs[:, 0] == k]
            # A heavy pin slows whatever drives it.
            effort = (max(cell.capacitance[k]) / unit - 1) * library.unit_ns / 5
            delay = (own.max() + own.mean()) / 2 + effort
            lines.append(f"  PIN {pin} UNKNOWN 1 999 {delay * 1000:.2f} 0 {delay * 1000:.2f} 0")
    return "\n".join(lines) + "\n"


def _map_logic(
    logic: Logic,
    netlist: Netlist,
    starts: dict[int, int],
    ends: dict[int, int],
    constraints: Constraints,
    folder: Path,
) -> None:
    library = netlist.library
    level = _LEVEL * library.unit_ns * 1000
    goal = (constraints.period_ns - _FLOP * library.unit_ns) * 1000
    header = [
        f".input_arrival i{k} {time:.1f} {time:.1f}"
        for k, time in enumerate(max(logic.aig.time(bit), 0) * level for bit in starts)
    ]
    ports = {net for nets in netlist.outputs.values() for net in nets}
    for k, end in enumerate(ends.values()):
        time = goal - (end in ports) * constraints.port_ns * 1000
        header.append(f".output_required o{k} {time:.1f} {time:.1f}")
    (folder / "logic.blif").write_text(logic.aig.blif([*starts], [*ends], "\n".join(header)))
    (folder / "cells.genlib").write_text(_genlib(library))
    script = f"read_genlib cells.genlib; read_blif -n logic.blif; {_SCRIPT}; write_blif mapped.blif"
    run_logged([program("yosys-abc"), "-s", "-c", script], folder, "abc.log")

    nets = {f"i{k}": net for k, net in enumerate(starts.values())}
    nets |= {f"o{k}": net for k, net in enumerate(ends.values())}

    def net(name: str) -> int:
        if name not in nets:
            nets[name] = netlist.new_net()
        return nets[name]

    cells = []
    for line in (folder / "mapped.blif").read_text().replace("\\\n", "").splitlines():
        words = line.split()
        if words[:1] == [".barbuf"]:
            cells.append((library.buffers[0], [net(words[1])], [net(words[2])]))
        elif words[:1] == [".gate"]:
            pins = dict(word.split("=") for word in words[2:])
            if words[1] in ("zero", "one"):
                cells.append((library.buffers[0], [int(words[1] == "one")], [net(pins["Y"])]))
            else:
                cell = library.cells[kind := library.index[words[1]]]
                reads = [net(pins[pin]) for pin in cell.inputs]
                cells.append((kind, reads, [net(pins[cell.outputs[0]])]))
    netlist.add(cells)


def _use_inverted_outputs(netlist: Netlist) -> None:
    """Drop each inverter behind a flip-flop that has both outputs."""
    flops = netlist.drives[netlist.clocked & (netlist.drives[:, 1] > 0)]
    other = np.zeros(netlist.nets, np.int64)
    other[flops] = flops[:, ::-1]
    spare = np.isin(netlist.kind, netlist.library.inverters) & (other[netlist.reads[:, 0]] > 0)
    spare &= ~np.isin(netlist.drives[:, 0], netlist.sinks())
    rename = np.append(np.arange(netlist.nets), -1)
    rename[netlist.drives[spare, 0]] = other[netlist.reads[spare, 0]]
    # Named cells come first, so they keep their numbers.
    netlist.kind, netlist.drives = netlist.kind[~spare], netlist.drives[~spare]
    netlist.reads = rename[netlist.reads[~spare]]
