"""Energy from sampled activity: toggles, times the Liberty tables and the loads of the nets.

A sample is a pair of cycles that follow each other, and 64 samples share a machine word. Logic
settles with no delay, so glitches are not counted.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lanner.synth.gate_model import BLOCK, WORD_BITS, probed_nets
from lanner.synth.liberty import Cell
from lanner.synth.liberty_syntax import evaluate
from lanner.synth.netlist import CLOCK, Netlist
from lanner.synth.tables import Floats, Ints
from lanner.synth.timing import Timing

Bits = NDArray[np.uint64]
_ZERO = np.uint64(0)
_EVERY_OTHER = np.uint64(0x5555_5555_5555_5555)


class Activity:
    """What happened in one cycle, on average over the samples in a probe's file."""

    def __init__(self, timing: Timing, samples: Path) -> None:
        self._timing, netlist = timing, timing.netlist
        self._netlist, self._levels = netlist, netlist.levels()
        self._kinds = _by_kind(netlist, np.arange(len(netlist.kind)))
        self.toggles, self.high = np.zeros((2, netlist.nets))
        """By net."""
        self.reads, self.writes = np.zeros((2, len(netlist.macros)))
        """By macro."""
        self.memory_beats = 0.0
        self._matches = [np.zeros((len(c.energies), len(cells))) for c, cells in self._kinds]
        self.samples, total = 0, 0
        for k, (count, first, second) in enumerate(_blocks(samples, len(probed_nets(netlist)))):
            self._add(
                self._settle(first), self._settle(second), _pack(np.ones((1, count), bool))[0], 2**k
            )
            self.samples, total = self.samples + count, total + count * 2**k
        for sums in (self.toggles, self.high, self.reads, self.writes, *self._matches):
            sums /= total
        self.memory_beats /= total

    def _settle(self, probed: Bits) -> Bits:
        """Every net's value. A clock net's tells whether it pulses at the end of the cycle."""
        netlist = self._netlist
        values = np.zeros((netlist.nets, probed.shape[1]), np.uint64)
        values[[1, *netlist.inputs[CLOCK]]] = ~_ZERO
        values[probed_nets(netlist)] = probed
        clocked, *levels = self._levels
        both = netlist.drives[clocked][netlist.drives[clocked, 1] > 0]
        values[both[:, 1]] = ~values[both[:, 0]]
        for cell, cells in (group for level in levels for group in _by_kind(netlist, level)):
            pins = {pin: values[netlist.reads[cells, k]] for k, pin in enumerate(cell.inputs)}
            values[netlist.drives[cells, 0]] = evaluate(cell.functions[0], pins, _ZERO)
        # A clock gate comes after the one that feeds it.
        for gate in np.flatnonzero(netlist.each("is_clock_gate")):
            cell = netlist.library.cells[netlist.kind[gate]]
            pins = dict(zip(cell.inputs, values[netlist.reads[gate]], strict=False))
            passes = evaluate(cell.next_state, pins, _ZERO)
            values[netlist.drives[gate, 0]] = pins[cell.inputs[cell.clock or 0]] & passes
        return values

    def _add(self, before: Bits, after: Bits, valid: Bits, weight: int) -> None:
        netlist, clocks = self._netlist, self._timing.clocks

        def count(bits: Bits) -> Floats:
            return np.bitwise_count(bits & valid).sum(axis=-1, dtype=np.uint32) * float(weight)

        changed = before ^ after
        changed[clocks] = before[clocks]
        edges = np.ones(netlist.nets)
        edges[clocks] = 2
        self.toggles += count(changed) * edges
        self.high += count(before) / edges
        for k, macro in enumerate(netlist.macros):
            used = before[macro.inputs["en"][0]] & before[macro.inputs[CLOCK][0]]
            written = np.bitwise_or.reduce(before[macro.inputs["we"]])
            self.reads[k] += count(used & ~written)
            self.writes[k] += count(used & written)
        if "m_axi_rvalid" in netlist.inputs:
            valid_net, ready_net = netlist.inputs["m_axi_rvalid"], netlist.outputs["m_axi_rready"]
            self.memory_beats += float(count(before[valid_net[0]] & before[ready_net[0]]))

        # A clock pin's conditions hold before its edge. Data changes after it, as often in the
        # high half of a pulse as in the low.
        after[clocks] = before[clocks] & _EVERY_OTHER
        before[clocks] = _ZERO
        for (cell, cells), matches in zip(self._kinds, self._matches, strict=True):
            nets = _pin_nets(netlist, cell, cells)
            moved = {pin: changed[net] for pin, net in nets.items()}
            clock = None if cell.clock is None else cell.inputs[cell.clock]
            covered: dict[tuple[str, str], Bits] = defaultdict(lambda: np.zeros_like(valid))
            # An entry with no condition holds wherever the others do not.
            order = sorted(range(len(matches)), key=lambda k: cell.energies[k][2] == "ONE")
            for k in order:
                pin, related, when, _ = cell.energies[k]
                values = before if clock in (pin, related) else after
                names = set(re.findall(r"\w+", when)) - {"ZERO", "ONE"}
                state = {name: values[nets[name]] if name in nets else _ZERO for name in names}
                holds = evaluate(when, state, _ZERO) & ~covered[pin, related]
                covered[pin, related] = covered[pin, related] | holds
                matches[k] += (
                    count(moved[pin] & moved.get(related, ~_ZERO) & holds) * edges[nets[pin]]
                )

    def energies_fj(self) -> tuple[Floats, Floats]:
        """The dynamic energy of each cell in a cycle, and the part of it that clocks cause."""
        timing, netlist = self._timing, self._netlist
        library = netlist.library
        load, slew = (nodes.reshape(-1, 2).mean(axis=1) for nodes in (timing.load, timing.slew))
        # A net's energy is shared among the cells that read it, or else is its driver's.
        readers = np.bincount(netlist.reads.ravel() + 1, minlength=netlist.nets + 1)[1:]
        switched = 0.5 * library.voltage**2 * load * self.toggles
        share = np.append(switched / np.maximum(readers, 1), 0.0)
        total = share[netlist.reads].sum(axis=1)
        total += np.append(switched * (readers == 0), 0.0)[netlist.drives].sum(axis=1)
        is_clock = np.isin(np.arange(netlist.nets + 1), timing.clocks)
        clock = (share * is_clock)[netlist.reads].sum(axis=1)
        for (cell, cells), matches in zip(self._kinds, self._matches, strict=True):
            nets = _pin_nets(netlist, cell, cells)
            for pin in {entry[0] for entry in cell.energies}:
                rows = [k for k, entry in enumerate(cell.energies) if entry[0] == pin]
                slews = np.array([slew[nets.get(cell.energies[k][1], nets[pin])] for k in rows])
                tables = np.array([cell.energies[k][3] for k in rows])[:, None]
                each = library.tables.at(tables, slews, load[nets[pin]])
                weights = matches[rows]
                if pin in cell.outputs:  # Inputs that change together share one transition.
                    weights = weights + 1e-12
                    weights *= self.toggles[nets[pin]] / weights.sum(axis=0)
                energy = (each * weights).sum(axis=0)
                total[cells] += energy
                clock[cells] += energy * is_clock[nets[pin]]
        return total, clock


def _by_kind(netlist: Netlist, cells: Ints) -> list[tuple[Cell, Ints]]:
    kinds = netlist.kind[cells]
    return [(netlist.library.cells[kind], cells[kinds == kind]) for kind in np.unique(kinds)]


def _pin_nets(netlist: Netlist, cell: Cell, cells: Ints) -> dict[str, Ints]:
    inputs = dict(zip(cell.inputs, netlist.reads[cells].T, strict=False))
    return inputs | dict(zip(cell.outputs, netlist.drives[cells].T, strict=False))


def _pack(bits: NDArray[np.generic]) -> Bits:
    padded = np.zeros((len(bits), -(-bits.shape[1] // 64) * 64), np.uint8)
    padded[:, : bits.shape[1]] = bits
    return np.packbits(padded, axis=1, bitorder="little").view(np.uint64)


def _blocks(path: Path, nets: int) -> Iterator[tuple[int, Bits, Bits]]:
    """For each block of samples: how many, and the probed nets in their first and second cycles."""
    record = -(-nets // WORD_BITS) * WORD_BITS // 8
    with path.open("rb") as file:
        while count := len(data := file.read(BLOCK * 2 * record)) // (2 * record):
            pairs = np.frombuffer(data, np.uint8, count * 2 * record).reshape(count, 2, record)
            first, second = (
                _pack(np.unpackbits(pairs[:, k].T.copy(), axis=0, count=nets, bitorder="little"))
                for k in (0, 1)
            )
            yield count, first, second
