"""Static timing of a netlist, fast enough to guide sizing. OpenSTA gives the reported clock.

A node is one edge of a net: twice the net's number, plus one for the falling edge.
"""

from dataclasses import dataclass

import numpy as np

from lanner.bundle.constraints import PORT_SHARE
from lanner.synth.liberty import MAX_INPUTS, Library
from lanner.synth.netlist import CLOCK, UNUSED, Macro, Netlist
from lanner.synth.tables import Floats, Ints


@dataclass(frozen=True)
class Constraints:
    """What the netlist is timed against. The SDC file and the RAMs' Liberty file say the same."""

    period_ns: float
    port_ns: float
    """How much of the cycle is spent outside the core, on each input and on each output."""
    pin_load_ff: float
    """The load of an output port, or of a RAM's input."""
    macro_setup_ns: float

    @classmethod
    def of(cls, library: Library, clock_mhz: float) -> "Constraints":
        period = 1000 / clock_mhz
        return cls(period, PORT_SHARE * period, 2 * library.unit_load_ff, 2 * library.unit_ns)


def access_ns(macro: Macro) -> float:
    """A RAM's data appears one whole `cycle_ns` after the clock edge."""
    return macro.bank.cycle_ns


def pin_loads(library: Library) -> Floats:
    """Capacitance by kind of cell, input and edge."""
    loads = np.zeros((len(library.cells), MAX_INPUTS, 2))
    for kind, cell in enumerate(library.cells):
        loads[kind, : len(cell.inputs)] = cell.capacitance
    return loads


class Timing:
    """Loads, slews, arrivals and deadlines by node, with an ideal clock."""

    def __init__(self, netlist: Netlist, constraints: Constraints) -> None:
        self.netlist, self.constraints = netlist, constraints
        library, nodes = netlist.library, 2 * netlist.nets
        used = netlist.reads != UNUSED
        sinks = np.concatenate([netlist.reads[used], np.array(netlist.sinks(), np.int64)])
        pins = np.full((len(sinks), 2), constraints.pin_load_ff)
        pins[: used.sum()] = pin_loads(library)[netlist.kind][used]
        self.fanout = np.bincount(sinks, minlength=netlist.nets)
        by_edge = [np.bincount(sinks, pins[:, edge], netlist.nets) for edge in (0, 1)]
        self.load: Floats = (np.array(by_edge) + library.wire_ff(self.fanout)).T.ravel()

        self.arrival, self.slew = np.full(nodes, -np.inf), np.zeros(nodes)
        for nets in netlist.inputs.values():
            self._start(nets, constraints.port_ns)
        for macro in netlist.macros:
            self._start([net for nets in macro.outputs.values() for net in nets], access_ns(macro))
        gates = np.flatnonzero(netlist.each("is_clock_gate"))
        self.clocks = [*netlist.inputs[CLOCK], *netlist.drives[gates, 0].tolist()]
        self._start(self.clocks, 0.0)

        steps = []
        arcs = _Rows([cell.arcs for cell in library.cells], 6)
        for level in netlist.levels():
            cell, (pin, cause, output, edge, delays, slews) = arcs.of(netlist, level)
            source = 2 * netlist.reads[cell, pin] + cause
            target = 2 * netlist.drives[cell, output] + edge
            points = library.tables.points(self.slew[source], self.load[target])
            delay = library.tables.at_points(delays, points)
            np.maximum.at(self.slew, target, library.tables.at_points(slews, points))
            np.maximum.at(self.arrival, target, self.arrival[source] + delay)
            steps.append((cell, pin, source, target, delay))

        period = constraints.period_ns
        self.outside = np.full(netlist.nets, np.inf)
        """The deadline that ports and macros set for each net."""
        self.outside[netlist.sinks()] = period - constraints.macro_setup_ns
        ports = [net for nets in netlist.outputs.values() for net in nets]
        self.outside[ports] = np.minimum(self.outside[ports], period - constraints.port_ns)
        self.deadline = np.repeat(self.outside, 2)
        self.pin_slack = np.full(netlist.reads.shape, np.inf)
        setups = _Rows([cell.setups for cell in library.cells], 3)
        cell, (pin, edge, table) = setups.of(netlist, np.flatnonzero(netlist.clocked))
        node = 2 * netlist.reads[cell, pin] + edge
        setup = library.tables.at_clock(table, self.slew[node], library.slew_ns)
        self._require(cell, pin, node, period - setup)
        for cell, pin, source, target, delay in steps[:0:-1]:
            self._require(cell, pin, source, self.deadline[target] - delay)
        self.slack: Floats = (self.deadline - self.arrival).reshape(-1, 2).min(axis=1)
        """By net."""

    @property
    def worst_slack(self) -> float:
        return float(self.slack.min())

    def _start(self, nets: list[int], arrival: float) -> None:
        self.arrival.reshape(-1, 2)[nets] = arrival
        self.slew.reshape(-1, 2)[nets] = self.netlist.library.slew_ns

    def _require(self, cell: Ints, pin: Ints, node: Ints, deadline: Floats) -> None:
        np.minimum.at(self.deadline, node, deadline)
        np.minimum.at(
            self.pin_slack.ravel(), cell * MAX_INPUTS + pin, deadline - self.arrival[node]
        )


class _Rows:
    """Rows of integers that belong to kinds of cell."""

    def __init__(self, by_kind: list[list], width: int) -> None:
        self._counts = np.array([len(rows) for rows in by_kind])
        self._starts = np.cumsum(self._counts) - self._counts
        self._columns = (
            np.array([r for rows in by_kind for r in rows], np.int64).reshape(-1, width).T
        )

    def of(self, netlist: Netlist, cells: Ints) -> tuple[Ints, Ints]:
        """Every row of every one of `cells`: whose it is, and its columns."""
        kinds = netlist.kind[cells]
        counts = self._counts[kinds]
        offsets = np.repeat(self._starts[kinds] - np.cumsum(counts) + counts, counts)
        return np.repeat(cells, counts), self._columns[:, offsets + np.arange(counts.sum())]
