"""Buffers and larger cells, only where the timing asks for them.

ABC's own passes know neither when a RAM's data arrives nor what a clock gate needs, and work on
the single worst path. Here every net with negative slack is improved at once, a little per round.
"""

from dataclasses import replace

import numpy as np

from lanner.synth.liberty import MAX_INPUTS
from lanner.synth.netlist import UNUSED, Netlist
from lanner.synth.tables import Floats, Ints
from lanner.synth.timing import Constraints, Timing, pin_loads

_MAX_FANOUT = 20
_MAX_OUTSIDE_FANOUT = 4  # Nothing is known of the strength of a port or a RAM.
_ROUNDS = 40
_PATIENCE = 6
_MARGIN = 0.005  # Covers the difference between this timer and a sign-off tool.


def size(netlist: Netlist, constraints: Constraints) -> Timing:
    """The timing of the best netlist found. `netlist` is changed on the way."""
    sizer = _Sizer(netlist)
    while sizer.limit_fanout(timing := Timing(netlist, constraints)):
        pass
    best, stale, margin = timing, 0, _MARGIN * constraints.period_ns
    for round_ in range(_ROUNDS):
        if round_ == 0 or timing.worst_slack > best.worst_slack + 1e-3:
            best, stale = timing, 0
            best.netlist = replace(netlist, kind=netlist.kind.copy(), reads=netlist.reads.copy())
        stale += 1
        if timing.worst_slack >= margin or stale > _PATIENCE:
            break
        # When the target is out of reach, area is spent only near the worst path.
        limit = min(
            margin, timing.worst_slack + 0.15 * (constraints.period_ns - timing.worst_slack)
        )
        (sizer.enlarge if round_ % 2 else sizer.buffer)(timing, limit)
        timing = Timing(netlist, constraints)
    return timing if timing.worst_slack >= margin else best


class _Sizer:
    """Moves are judged with a linear model: delay = intrinsic + resistance × load."""

    def __init__(self, netlist: Netlist) -> None:
        self._netlist, library = netlist, netlist.library
        self._random = np.random.default_rng(0)
        self._loads = pin_loads(library).mean(axis=2)
        self._area = np.array([cell.area for cell in library.cells])
        self._intrinsic, self._resistance = np.zeros((2, len(library.cells)))
        self._larger = np.arange(len(library.cells))
        span = np.array([[1.0], [13.0]]) * library.unit_load_ff
        families: dict[object, list[int]] = {}
        for kind, cell in enumerate(library.cells):
            if cell.arcs:
                arcs, slew = np.array(cell.arcs), np.array([library.slew_ns])
                # A slower edge also delays the next gate, by about a third of its slew.
                delay, edge = (library.tables.at(arcs[:, k], slew, span) for k in (4, 5))
                light, heavy = (delay + edge / 3).mean(axis=1)
                self._resistance[kind] = (heavy - light) / (span[1, 0] - span[0, 0])
                self._intrinsic[kind] = light - self._resistance[kind] * span[0, 0]
                function = (cell.clock, len(cell.outputs), cell.truth)
                families.setdefault((len(cell.inputs), function), []).append(kind)
        for family in families.values():
            for kind in family:
                stronger = [k for k in family if self._resistance[k] < 0.8 * self._resistance[kind]]
                self._larger[kind] = min(stronger, key=self._area.__getitem__, default=kind)
        self._buffers = [library.buffers[0]]
        while len(self._buffers) < 3:
            self._buffers.append(int(self._larger[self._buffers[-1]]))
        self._wire = float(library.wire_ff(np.array([6]))[0]) / 6

    def _drive(self) -> Floats:
        """The resistance behind each net, and then zero for `UNUSED`."""
        netlist = self._netlist
        drive = np.full(netlist.nets + 1, self._resistance[self._buffers[1]])
        drive[netlist.drives] = self._resistance[netlist.kind, None]
        drive[[0, 1, UNUSED]] = 0.0
        return drive

    def _readers(self, timing: Timing, chosen: np.ndarray) -> list[tuple[int, Ints]]:
        """For each chosen net but the clocks, the pins that read it, most urgent first."""
        chosen = np.append(chosen, False)
        chosen[[0, 1, *timing.clocks]] = False
        reads = self._netlist.reads.ravel()
        pins = np.flatnonzero(chosen[reads])
        pins = pins[np.lexsort((timing.pin_slack.ravel()[pins], reads[pins]))]
        nets, starts = np.unique(reads[pins], return_index=True)
        return list(zip(nets.tolist(), np.split(pins, starts[1:]), strict=False))

    def _insert(self, kind: int, net: int, pins: Ints) -> tuple[int, list[int], list[int]]:
        copy = self._netlist.new_net()
        self._netlist.reads.ravel()[pins] = copy
        return kind, [net], [copy]

    def limit_fanout(self, timing: Timing) -> bool:
        """Add a level of buffers to every net with too many readers. False if none has."""
        limits = np.full(self._netlist.nets, _MAX_FANOUT)
        limits[self._netlist.sources()] = _MAX_OUTSIDE_FANOUT
        added = [
            self._insert(self._buffers[1], net, group)
            for net, pins in self._readers(timing, timing.fanout > limits)
            if len(pins) > limits[net]
            for group in np.array_split(pins, -(-len(pins) // _MAX_FANOUT))
        ]
        self._netlist.add(added)
        return bool(added)

    def buffer(self, timing: Timing, limit: float) -> None:
        """Put the less urgent readers of late nets behind a buffer."""
        drive, netlist, buffers = self._drive(), self._netlist, np.array(self._buffers)[:, None]
        moves = []
        for net, pins in self._readers(timing, (timing.slack < limit) & (timing.fanout > 2)):
            slack = timing.pin_slack.ravel()[pins]
            loads = self._loads[netlist.kind[pins // MAX_INPUTS], pins % MAX_INPUTS] + self._wire
            moved = np.cumsum(loads[::-1])[::-1]
            behind = slack - self._intrinsic[buffers] - self._resistance[buffers] * moved
            relief = drive[net] * (moved - self._loads[buffers, 0] - self._wire)
            gain = np.minimum(behind - slack[0], 0.0) + relief
            worth = gain - 0.05 * netlist.library.unit_ns * np.arange(len(buffers))[:, None]
            kind, first = np.unravel_index(worth.argmax(), worth.shape)
            moves.append((gain[kind, first], slack[0], self._buffers[kind], net, pins[first:]))
        if moves:
            gains, slacks = np.array([move[:2] for move in moves]).T
            take = self._pick(gains, limit - slacks, 0.15 * netlist.library.unit_ns)
            netlist.add([self._insert(*moves[k][2:]) for k in take])

    def enlarge(self, timing: Timing, limit: float) -> None:
        """Move late cells up one size, where that gains more than it costs their drivers."""
        netlist = self._netlist
        slack = np.append(timing.slack, np.inf)
        output = netlist.drives[np.arange(len(netlist.kind)), slack[netlist.drives].argmin(axis=1)]
        cells = np.flatnonzero(slack[output] < limit)
        old, output, reads = netlist.kind[cells], output[cells], netlist.reads[cells]
        new, load = self._larger[old], timing.load.reshape(-1, 2).mean(axis=1)[output]
        gain = self._intrinsic[old] - self._intrinsic[new]
        gain += (self._resistance[old] - self._resistance[new]) * load
        slowed = self._drive()[reads] * (self._loads[new] - self._loads[old])
        spare = np.maximum(slack[reads] - slack[output][:, None], 0.0)
        gain -= np.where(netlist.clocked[cells], 0.0, np.maximum(slowed - spare, 0.0).max(axis=1))
        take = self._pick(gain, limit - slack[output], 0.04 * netlist.library.unit_ns)
        netlist.kind[cells[take]] = new[take]

    def _pick(self, gain: Floats, late: Floats, least: float) -> Ints:
        """Take good moves on very late paths for sure, and others rarely, since the moves on one
        path add up and would overshoot."""
        unit = self._netlist.library.unit_ns
        chance = np.clip(0.15 + late / (4 * unit), 0, 0.8) * np.clip(gain / (0.3 * unit), 0.3, 1.5)
        return np.flatnonzero((gain > least) & (self._random.random(len(gain)) < chance))
