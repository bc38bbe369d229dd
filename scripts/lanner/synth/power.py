"""Energy from activity: transitions, times the Liberty tables and the loads of the nets."""

from dataclasses import dataclass

import numpy as np

from lanner.synth.activity import Activity, pin_nets
from lanner.synth.netlist import Netlist
from lanner.synth.tables import Floats

LAYOUT_SHARE = 0.12
"""What the clock tree and placed wires add to the logic's dynamic energy, as a placement found."""
_RARELY = 1e-12
"""Stands in for never, where a count divides."""


@dataclass(frozen=True)
class Dynamic:
    """The dynamic energy of each cell in a cycle, in fJ."""

    clock: Floats
    logic: Floats
    """Of the transitions that a simulation with no delays has."""
    glitches: Floats

    @property
    def layout(self) -> Floats:
        return LAYOUT_SHARE * (self.clock + self.logic + self.glitches)

    @property
    def total(self) -> Floats:
        return self.clock + self.logic + self.glitches + self.layout


def dynamic_energy(activity: Activity) -> Dynamic:
    netlist, wires = activity.netlist, activity.wires
    clock_edges = activity.toggles * netlist.is_clock
    transitions = np.array([clock_edges, activity.toggles - clock_edges, activity.glitches])
    switching_fj = 0.5 * netlist.library.voltage**2 * wires.load_ff
    energy = np.array([_charged_to_cells(netlist, switching_fj * each) for each in transitions])

    for (cell, instances), matches in zip(activity.kinds, activity.matches, strict=True):
        nets = pin_nets(netlist, cell, instances)
        for pin in {entry.pin for entry in cell.energies}:
            rows = [k for k, entry in enumerate(cell.energies) if entry.pin == pin]
            causes = np.array([nets.get(cell.energies[k].related, nets[pin]) for k in rows])
            tables = np.array([cell.energies[k].table for k in rows])[:, None]
            each_fj = netlist.library.tables.at(
                tables, wires.slew_ns[causes], wires.load_ff[nets[pin]]
            )
            if pin in cell.outputs:  # Inputs that change together share one transition.
                mean_fj = np.average(each_fj, axis=0, weights=matches[rows] + _RARELY)
            else:
                toggles = np.maximum(activity.toggles[nets[pin]], _RARELY)
                mean_fj = (each_fj * matches[rows]).sum(axis=0) / toggles
            energy[:, instances] += mean_fj * transitions[:, nets[pin]]
    return Dynamic(*energy)


def _charged_to_cells(netlist: Netlist, by_net: Floats) -> Floats:
    """A net's energy is shared among the cells that read it, or else is its driver's."""
    readers = np.bincount(netlist.reads.ravel() + 1, minlength=netlist.nets + 1)[1:]
    shared = np.append(by_net / np.maximum(readers, 1), 0.0)
    unread = np.append(by_net * (readers == 0), 0.0)
    total: Floats = shared[netlist.reads].sum(axis=1) + unread[netlist.drives].sum(axis=1)
    return total
