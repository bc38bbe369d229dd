"""The cycles that a gate-level run recorded, and every net's value in them.

A sample is a pair of cycles that follow each other. In `Bits`, a row is a net, and 64 samples
share a machine word.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lanner.bundle.synthesis_files import CLOCK
from lanner.synth.gate_model import BLOCK, WORD_BITS, probed_nets
from lanner.synth.netlist import UNUSED, Netlist
from lanner.synth.tables import Ints
from lanner_model.io.liberty_syntax import evaluate

Bits = NDArray[np.uint64]
ZERO = np.uint64(0)


class Samples:
    def __init__(self, netlist: Netlist, path: Path) -> None:
        self._netlist, self._probed = netlist, probed_nets(netlist)
        record = -(-len(self._probed) // WORD_BITS) * WORD_BITS // 8
        data = np.fromfile(path, np.uint8)
        self._pairs = data[: len(data) - len(data) % (2 * record)].reshape(-1, 2, record)
        self.weights: Ints = 1 << np.arange(len(self._pairs)) // BLOCK
        """How many cycles each sample stands for."""
        gates = [group for level in netlist.levels for group in netlist.by_kind(level)]
        clock_gates = [(netlist.cell(k), np.array([k])) for k in netlist.clock_gates]
        self._steps = gates + clock_gates

    def draw(self, count: int) -> Ints:
        """Up to `count` samples that each stand for an equal share of the run."""
        ends = np.cumsum(self.weights)
        if ends[-1] <= count:
            return np.repeat(np.arange(len(ends)), self.weights)
        places = (np.arange(count) + np.random.default_rng(0).random(count)) * ends[-1] / count
        return np.searchsorted(ends, places, side="right")

    def values(self, which: Ints) -> tuple[Bits, Bits]:
        """Every net in the first cycle of these samples, and in their second."""
        first, second = (
            np.unpackbits(cycles.T.copy(), axis=0, count=len(self._probed), bitorder="little")
            for cycles in self._pairs[which].transpose(1, 0, 2)
        )
        return self._settle(pack(first)), self._settle(pack(second))

    def _settle(self, probed: Bits) -> Bits:
        """A clock net's value tells whether it pulses at the end of the cycle."""
        netlist = self._netlist
        values = np.zeros((netlist.nets, probed.shape[1]), np.uint64)
        values[self._probed] = probed
        values[[1, *netlist.inputs[CLOCK]]] = ~ZERO
        outputs = netlist.drives[netlist.flip_flops]
        stored, inverted = outputs[outputs[:, 1] != UNUSED].T
        values[inverted] = ~values[stored]
        for cell, instances in self._steps:
            pins = {pin: values[netlist.reads[instances, k]] for k, pin in enumerate(cell.inputs)}
            values[netlist.drives[instances, 0]] = evaluate(cell.function, pins, ZERO)
        return values


def pack(bits: NDArray[np.generic]) -> Bits:
    padded = np.zeros((len(bits), -(-bits.shape[1] // 64) * 64), np.uint8)
    padded[:, : bits.shape[1]] = bits
    return np.packbits(padded, axis=1, bitorder="little").view(np.uint64)


def unpack(words: Bits, count: int) -> NDArray[np.bool_]:
    return np.unpackbits(words.view(np.uint8), axis=1, count=count, bitorder="little").view(bool)
