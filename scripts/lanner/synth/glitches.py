"""An event-driven simulation of single cycles with the gates' delays, which counts glitches.

Delays are inertial, as in Verilog: a gate swallows a pulse that ends before its output has moved.
The netlist is taken a level at a time, with all the cycles at once. An event is one integer, so
that sorting puts a gate's input events in order: gate, cycle, time in ps, and input.
"""

import numpy as np
from numpy.typing import NDArray

from lanner.synth.cells import MAX_INPUTS
from lanner.synth.netlist import Netlist
from lanner.synth.tables import Ints
from lanner.synth.wires import Wires

_INPUT_BITS, _TIME_BITS, _CYCLE_BITS = 3, 24, 8
CYCLES_AT_ONCE = 1 << _CYCLE_BITS
_PS_PER_NS = 1000


class _Events:
    """The transitions of every net, as `cycle << _TIME_BITS | time`, each net's side by side."""

    def __init__(self, nets: int) -> None:
        self._events, self._used = np.zeros(0, np.int64), 0
        self._first, self.count = np.zeros((2, nets + 1), np.int64)

    def add(self, nets: Ints, owner: Ints, events: Ints) -> None:
        """`owner` says which of `nets` each event is on, and ascends."""
        counts = np.bincount(owner, minlength=len(nets))
        self.count[nets], self._first[nets] = counts, self._used + np.cumsum(counts) - counts
        end = self._used + len(events)
        if end > len(self._events):
            self._events = np.resize(self._events, 2 * end)
        self._events[self._used : end], self._used = events, end

    def on(self, nets: Ints) -> tuple[Ints, Ints]:
        """All the events of `nets`, and which of `nets` each is on."""
        counts = self.count[nets]
        owner = np.repeat(np.arange(len(nets)), counts)
        shift = self._first[nets] - (np.cumsum(counts) - counts)
        return self._events[np.arange(len(owner)) + shift[owner]], owner


def count_transitions(
    netlist: Netlist, wires: Wires, before: NDArray[np.bool_], after: NDArray[np.bool_]
) -> Ints:
    """How often each net moves, over up to `CYCLES_AT_ONCE` cycles. Clocks count as still.

    `before` and `after` hold every net's settled value at each cycle's start and at its end.
    """
    events = _Events(netlist.nets)
    is_launched = ~netlist.is_clock
    for level in netlist.levels:
        is_launched[netlist.drives[level, 0]] = False
    launched = np.flatnonzero(is_launched)
    owner, cycle = np.nonzero(before[launched] != after[launched])
    events.add(launched, owner, cycle << _TIME_BITS | _ps(wires.launch_ns[launched])[owner])

    start = np.vstack([before, np.zeros_like(before[:1])]).view(np.uint8)  # An unused input is low.
    truths = np.array([cell.truth for cell in netlist.library.cells], np.uint64)[netlist.kind]
    for level in netlist.levels:
        reads = netlist.reads[level]
        gate, cycle, time, pin, falls = _output_changes(events, reads, truths[level], start)
        due = time + _ps(wires.delay_ns[level[gate], pin, falls])
        same_run = (gate[1:] == gate[:-1]) & (cycle[1:] == cycle[:-1])
        kept = _survivors(same_run & (time[1:] < due[:-1]), len(due))
        events.add(netlist.drives[level, 0], gate[kept], (cycle << _TIME_BITS | due)[kept])
    return events.count[:-1]


def _output_changes(
    events: _Events, reads: Ints, truths: NDArray[np.uint64], start: NDArray[np.uint8]
) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """The input events that change a gate's function: gate, cycle, time, input, and if it falls."""
    arriving, owner = events.on(reads.ravel())
    gate, pin = np.divmod(owner, MAX_INPUTS)
    keys = np.sort((gate << _CYCLE_BITS + _TIME_BITS | arriving) << _INPUT_BITS | pin)
    pin, run = keys & (1 << _INPUT_BITS) - 1, keys >> _INPUT_BITS + _TIME_BITS
    gate, cycle = np.divmod(run, CYCLES_AT_ONCE)

    # A run is one gate in one cycle. Each event flips one bit of the run's row in the truth table.
    is_first = np.diff(run, prepend=-1) != 0
    first = np.flatnonzero(is_first)
    pins_at_start = start[reads[gate[first]], cycle[first, None]]
    row_at_start = np.packbits(pins_at_start, axis=1, bitorder="little")[:, 0]
    flip = (1 << pin).astype(np.uint8)
    flipped = np.bitwise_xor.accumulate(flip)
    row = flipped ^ (row_at_start ^ (flipped ^ flip)[first])[np.cumsum(is_first) - 1]
    truth = truths[gate]
    old, new = truth >> (row ^ flip) & 1, truth >> row & 1
    changes = np.flatnonzero(old != new)
    time = keys[changes] >> _INPUT_BITS & (1 << _TIME_BITS) - 1
    return gate[changes], cycle[changes], time, pin[changes], old[changes].astype(np.int64)


def _survivors(overtaken: NDArray[np.bool_], count: int) -> NDArray[np.bool_]:
    """Cancel each event that the next overtakes, and that next one, which then cancels no other."""
    place = np.arange(len(overtaken))
    chain_start = np.maximum.accumulate(np.where(overtaken, 0, place + 1))
    cancels = overtaken & ((place - chain_start) % 2 == 0)
    kept = np.ones(count, bool)
    kept[:-1] &= ~cancels
    kept[1:] &= ~cancels
    return kept


def _ps(ns: NDArray[np.float64]) -> Ints:
    return np.maximum(np.rint(ns * _PS_PER_NS), 1).astype(np.int64)
