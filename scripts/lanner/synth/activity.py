"""What a netlist did in one cycle, on average over a gate-level run."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from lanner.synth.cells import Cell
from lanner.synth.gate_model import BLOCK
from lanner.synth.glitches import CYCLES_AT_ONCE, count_transitions
from lanner.synth.netlist import Netlist
from lanner.synth.samples import ZERO, Bits, Samples, pack, unpack
from lanner.synth.tables import Floats, Ints
from lanner.synth.wires import Wires
from lanner_model.io.liberty_syntax import evaluate

GLITCH_CYCLES = 2048
"""How many of the recorded cycles are run again with delays."""
_EVERY_OTHER = np.uint64(0x5555_5555_5555_5555)
_Count = Callable[[Bits], Floats]


class Activity:
    """All figures are means for one cycle."""

    def __init__(self, netlist: Netlist, wires: Wires, path: Path) -> None:
        self.netlist, self.wires = netlist, wires
        self.kinds = netlist.by_kind(np.arange(len(netlist.kind)))
        self.toggles, self.high = np.zeros((2, netlist.nets))
        """By net, once it has settled."""
        self.reads, self.writes = np.zeros((2, len(netlist.macros)))
        """By macro."""
        self.memory_beats = 0.0
        self.matches = [np.zeros((len(cell.energies), len(which))) for cell, which in self.kinds]
        """For each of `kinds`: how often each of the cell's energies applies, by instance."""

        samples = Samples(netlist, path)
        shares = samples.weights / samples.weights.sum()
        for first in range(0, len(shares), BLOCK):
            which = np.arange(first, min(first + BLOCK, len(shares)))
            self._add(*samples.values(which), len(which), shares[first])
        self.glitches = self._count_glitches(samples)
        """By net: the transitions on top of `toggles`."""

    @property
    def pulses(self) -> Floats:
        """By cell: how often a flip-flop is clocked. Zero for other cells."""
        netlist, found = self.netlist, np.zeros(len(self.netlist.kind))
        found[netlist.flip_flops] = self.toggles[netlist.clock_of(netlist.flip_flops)] / 2
        return found

    def _add(self, before: Bits, after: Bits, samples: int, share: float) -> None:
        netlist, clocks = self.netlist, self.netlist.is_clock
        valid = pack(np.ones((1, samples), bool))[0]

        def count(bits: Bits) -> Floats:
            return np.bitwise_count(bits & valid).sum(axis=-1, dtype=np.uint32) * share

        changed = before ^ after
        changed[clocks] = before[clocks]
        edges = 1.0 + clocks
        self.toggles += count(changed) * edges
        self.high += count(before) / edges
        self._add_accesses(before, count)

        # A clock pin's conditions hold before its edge. Data changes after it, as often in the
        # high half of a pulse as in the low.
        after[clocks] = before[clocks] & _EVERY_OTHER
        before[clocks] = ZERO
        for (cell, instances), matches in zip(self.kinds, self.matches, strict=True):
            nets = pin_nets(netlist, cell, instances)
            moved = {pin: changed[net] for pin, net in nets.items()}
            clock = None if cell.clock is None else cell.inputs[cell.clock]
            covered: dict[tuple[str, str], Bits] = defaultdict(lambda: np.zeros_like(valid))
            # An entry with no condition holds wherever the others do not.
            for k in sorted(range(len(matches)), key=lambda k: cell.energies[k].when == "ONE"):
                pin, related, when, _ = cell.energies[k]
                values = before if clock in (pin, related) else after
                names = set(re.findall(r"\w+", when)) - {"ZERO", "ONE"}
                state = {name: values[nets[name]] if name in nets else ZERO for name in names}
                holds = evaluate(when, state, ZERO) & ~covered[pin, related]
                covered[pin, related] = covered[pin, related] | holds
                applies = moved[pin] & moved.get(related, ~ZERO) & holds
                matches[k] += count(applies) * edges[nets[pin]]

    def _add_accesses(self, values: Bits, count: _Count) -> None:
        netlist = self.netlist
        for k, macro in enumerate(netlist.macros):
            pins, cell = macro.inputs, macro.cell
            used = values[pins[cell.enable][0]] & values[pins[cell.clock][0]]
            written = np.bitwise_or.reduce(values[pins[cell.write]])
            self.reads[k] += count(used & ~written)
            self.writes[k] += count(used & written)
        if "m_axi_rvalid" in netlist.inputs:
            valid, ready = netlist.inputs["m_axi_rvalid"], netlist.outputs["m_axi_rready"]
            self.memory_beats += float(count(values[valid[0]] & values[ready[0]]))

    def _count_glitches(self, samples: Samples) -> Floats:
        drawn = samples.draw(GLITCH_CYCLES)
        before, after = (unpack(words, len(drawn)) for words in samples.values(drawn))
        extra = -(before != after).sum(axis=1)
        for first in range(0, len(drawn), CYCLES_AT_ONCE):
            cycles = slice(first, first + CYCLES_AT_ONCE)
            extra += count_transitions(
                self.netlist, self.wires, before[:, cycles], after[:, cycles]
            )
        return np.where(self.netlist.is_clock, 0, extra) / len(drawn)


def pin_nets(netlist: Netlist, cell: Cell, instances: Ints) -> dict[str, Ints]:
    """The net at each pin of some instances of `cell`."""
    inputs = dict(zip(cell.inputs, netlist.reads[instances].T, strict=False))
    return inputs | dict(zip(cell.outputs, netlist.drives[instances].T, strict=False))
