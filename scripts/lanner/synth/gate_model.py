"""The netlist as a design for Verilator, which records its activity as it runs.

Compiling 100,000 cell instances takes many minutes, and few of them switch in a cycle. So the cells
go into tables, as their Liberty functions, and gates.sv runs those. A clock net's value is whether
its next pulse passes, which is all that a latch-based clock gate does when nothing has a delay.
"""

import json
from pathlib import Path

import numpy as np

from lanner.bundle.synthesis_files import CLOCK
from lanner.synth.cells import MAX_INPUTS
from lanner.synth.netlist import UNUSED, Netlist
from lanner.synth.tables import Ints

BLOCK = 4096
"""This many pairs of cycles are recorded, then the rate halves, and so on."""
WORD_BITS = 32
SAMPLES, IDLE_SAMPLE = "samples.bin", "idle.bin"
_SIMULATOR = Path(__file__).with_name("gates.sv")
_BUFFER, _INVERTER = 0b10, 0b01


def _flops(netlist: Netlist) -> Ints:
    """The flip-flops, in the order of their clock nets."""
    return netlist.flip_flops[np.argsort(netlist.clock_of(netlist.flip_flops), kind="stable")]


def probed_nets(netlist: Netlist) -> list[int]:
    """What a sample holds: the ports and RAM outputs, padded to whole words, and the flip-flops."""
    sources = [net for net in netlist.sources() if net not in netlist.inputs[CLOCK]]
    padding = [0] * (-len(sources) % WORD_BITS)
    return [*sources, *padding, *netlist.drives[_flops(netlist), 0].tolist()]


def gate_model(netlist: Netlist, folder: Path, cue: str = "s_axis_tvalid") -> dict[str, str]:
    """Write the tables into `folder`, and return the Verilog that runs them, by file name.

    Activity is recorded while the port `cue` is high, and while a frame is in flight.
    """
    flops = _flops(netlist)
    kinds = [kind for k in flops if (kind := netlist.cell(k).flip_flop)]
    data = netlist.reads[flops, [kind.data for kind in kinds]]
    probed, sinks = np.array(probed_nets(netlist)), np.array(netlist.sinks())
    stored, inverted = netlist.drives[flops[netlist.drives[flops, 1] != UNUSED]].T
    cells = np.concatenate([*netlist.levels, netlist.clock_gates])
    first_gate = 2 + len(probed)

    node = np.zeros(netlist.nets + 1, np.int64)
    driven = np.concatenate([probed, inverted, netlist.drives[cells, 0]])
    node[driven] = 2 + np.arange(len(driven))
    node[[0, 1, *netlist.inputs[CLOCK]]] = 0, 1, 1
    unread = np.full(MAX_INPUTS - 1, UNUSED)
    reads = np.vstack(
        [
            np.c_[stored, np.tile(unread, (len(stored), 1))],
            netlist.reads[cells],
            np.c_[sinks, np.tile(unread, (len(sinks), 1))],
        ]
    )
    gate, pin = np.nonzero(reads != UNUSED)
    source = node[reads[gate, pin]]
    order = np.argsort(source, kind="stable")
    nodes = first_gate + len(reads)
    truths = np.array([cell.truth for cell in netlist.library.cells], np.uint64)[
        netlist.kind[cells]
    ]
    forces = _forces(netlist, node)
    pulses, starts = np.unique(netlist.clock_of(flops), return_index=True)
    tables = {
        "truth": [*[0] * first_gate, *[_INVERTER] * len(stored), *truths, *[_BUFFER] * len(sinks)],
        "first_edge": np.searchsorted(source[order], np.arange(nodes + 1)),
        "edges": ((first_gate + gate) << 8 | 1 << pin)[order],
        "data": node[data] << 1 | [kind.inverts for kind in kinds],
        "forces": forces,
        "pulse": node[pulses],
        "first_flop": first_gate - len(flops) + np.append(starts, len(flops)),
    }
    for name, values in tables.items():
        (folder / f"{name}.hex").write_text("".join(f"{value:x}\n" for value in values))
    sizes = {
        "SOURCES": len(probed) - len(flops),
        "FLOPS": len(flops),
        "GATES": len(reads) - len(sinks),
        "SINKS": len(sinks),
        "EDGES": len(gate),
        "CLOCKS": len(pulses),
        "FORCES": len(forces) // 2,
        "BLOCK": BLOCK,
    }
    top = _top(netlist, sizes, folder, cue)
    return {_SIMULATOR.name: _SIMULATOR.read_text("utf-8"), f"{netlist.top}.v": top}


def _forces(netlist: Netlist, node: Ints) -> list[int]:
    """The table of the clear and preset pins that are not tied off."""
    words = [0b10, 0]  # Node 0 is never high. This row keeps the table from being empty.
    for k in netlist.flip_flops:
        if flip_flop := netlist.cell(k).flip_flop:
            for pin, level, value in flip_flop.forces:
                if (net := netlist.reads[k, pin]) != (not level):
                    shown = value ^ flip_flop.inverts
                    words += [node[net] << 2 | level << 1 | shown, node[netlist.drives[k, 0]]]
    return words


def _top(netlist: Netlist, sizes: dict[str, int], folder: Path, cue: str) -> str:
    """The core's ports, and the models of its RAMs, around gates.sv."""
    lines = [f"module {netlist.top}({', '.join([*netlist.inputs, *netlist.outputs])});"]
    for way, ports in (("input", netlist.inputs), ("output", netlist.outputs)):
        lines += [f"  {way} [{len(nets) - 1}:0] {name};" for name, nets in ports.items()]
    lines += [f"  wire [{sizes['SINKS'] - 1}:0] sinks;"]
    taken = 0

    def take(nets: list[int]) -> str:
        nonlocal taken
        taken += len(nets)
        return f"sinks[{taken - 1}:{taken - len(nets)}]"

    lines += [f"  assign {port} = {take(nets)};" for port, nets in netlist.outputs.items()]
    sources = [port for port in netlist.inputs if port != CLOCK]
    for k, macro in enumerate(netlist.macros):
        pins = {pin: take(nets) for pin, nets in macro.inputs.items()}
        clock, enable = macro.cell.clock, macro.cell.enable
        pins |= {clock: CLOCK, enable: f"{pins[clock]} & {pins[enable]}"}
        for pin, nets in macro.outputs.items():
            pins[pin] = f"ram{k}_{pin}"
            lines += [f"  wire [{len(nets) - 1}:0] {pins[pin]};"]
            sources += [pins[pin]]
        wires = ", ".join(f".{pin}({wire})" for pin, wire in pins.items())
        lines += [f"  {macro.kind} ram{k} ({wires});"]
    parameters = sizes | {"FOLDER": json.dumps(str(folder), ensure_ascii=False)}
    lines += [
        f"  lanner_gates #({', '.join(f'.{key}({value})' for key, value in parameters.items())})",
        f"  gates (.clk({CLOCK}), .sinks, .offered(!rst && {cue}),",
        f"    .sources({sizes['SOURCES']}'({{{', '.join(sources[::-1])}}})),",
        "    .begins(s_axis_tvalid && s_axis_tready && s_axis_tuser),",
        "    .ends(m_axis_tvalid && m_axis_tready && m_axis_tlast));",
    ]
    return "\n".join([*lines, "endmodule", ""])
