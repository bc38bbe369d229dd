"""The load, slew and delay at each net: the Liberty tables, read at OpenSTA's slews."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lanner.bundle.synthesis_files import Cells
from lanner.synth.cells import MAX_INPUTS
from lanner.synth.netlist import Netlist
from lanner.synth.tables import Floats


@dataclass(frozen=True)
class Wires:
    load_ff: Floats
    slew_ns: Floats
    """Both by net."""
    delay_ns: Floats
    """By gate, input, and whether the output falls."""
    launch_ns: Floats
    """By net: when a flip-flop, RAM or port changes it, after the clock edge."""


def wires_of(
    netlist: Netlist, cells: Cells, slews_ns: Mapping[str, float], port_ns: float
) -> Wires:
    """`slews_ns` is by output pin. Clocks, ports and RAMs get the constraints' slew."""
    load, slew = netlist.loads_ff(cells.load_ff), np.full(netlist.nets, cells.slew_ns)
    for k, name in enumerate(netlist.names):
        for pin, net in zip(netlist.cell(k).outputs, netlist.drives[k].tolist(), strict=False):
            slew[net] = slews_ns[f"{name}/{pin}"]
    slew[netlist.is_clock] = cells.slew_ns

    launch, delay = np.full(netlist.nets, port_ns), np.zeros((len(netlist.kind), MAX_INPUTS, 2))
    for macro in netlist.macros:
        for nets in macro.outputs.values():
            launch[nets] = macro.cell.bank.access_ns
    for cell, instances in netlist.by_kind(np.arange(len(netlist.kind))):
        for arc in cell.arcs:
            source, sink = (
                netlist.reads[instances, arc.input],
                netlist.drives[instances, arc.output],
            )
            took = netlist.library.tables.at(np.array([arc.delay]), slew[source], load[sink])
            if cell.flip_flop:
                launch[sink] = took
            else:
                delay[instances, arc.input, int(arc.falls)] = took
    return Wires(load, slew, delay, launch)
