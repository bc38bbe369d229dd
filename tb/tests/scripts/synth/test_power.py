"""Energy from activity, against sums done by hand."""

import numpy as np
import pytest

from lanner.synth.gate_model import BLOCK, probed_nets
from lanner.synth.handoff import saif
from lanner.synth.liberty import Library
from lanner.synth.netlist import Netlist
from lanner.synth.power import Activity
from lanner.synth.timing import Constraints, Timing
from tests.scripts.synth.blocks import TINY

CLK, EN, GATED, Q, D = range(2, 7)


@pytest.fixture
def timing():
    """A flip-flop that inverts itself on each pulse of a gated clock."""
    library = Library(TINY)
    netlist = Netlist(library, "dut", {"clk": [CLK], "en": [EN]}, {}, [], nets=7)
    cells = (("gate", [0, CLK, EN], [GATED]), ("flop", [GATED, D], [Q]), ("not1", [Q], [D]))
    netlist.add([(library.index[name], reads, drives) for name, reads, drives in cells])
    assert probed_nets(netlist) == [EN, *[0] * 31, Q]
    return Timing(netlist, Constraints.of(library, 100))


def activity(timing, pairs, folder):
    """Each cycle of a pair has `en` in bit 0 and the flip-flop in bit 1."""
    (np.array(pairs)[..., None] >> [0, 1] & 1).astype("<u4").tofile(folder / "samples")
    return Activity(timing, folder / "samples")


def test_energy_is_the_tables_plus_the_switched_loads(timing, tmp_path):
    # One pulse in four cycles, so `en` toggles twice and the flip-flop once.
    found = activity(timing, [(0, 0), (0, 1), (1, 2), (2, 2)] * 25, tmp_path)
    assert found.toggles[CLK:].tolist() == [2, 0.5, 0.5, 0.25, 0.25]
    total, clock = found.energies_fj()
    gate = 0.5 * 1 * (2 + 0.5)
    flop_clock = 0.5 * (3 + 0.5 * 1)
    flop_data = 0.25 * (4 + 0.5 * 1)
    inverter = 0.25 * (1 + 0.5 * 2)
    assert total == pytest.approx([gate, flop_clock + flop_data, inverter])
    assert clock == pytest.approx([1, flop_clock, 0])

    text = saif(timing.netlist, found.high * 100, found.toggles * 100, 100, 10)
    assert "(clk (T0 500000) (T1 500000) (TX 0) (TC 200))" in text
    assert text.count("(") == text.count(")")


def test_later_samples_stand_for_more_cycles(timing, tmp_path):
    found = activity(timing, [(0, 0)] * BLOCK + [(1, 3)] * BLOCK + [(0, 0)] * 100, tmp_path)
    assert found.toggles[Q] == pytest.approx(2 * BLOCK / (3 * BLOCK + 4 * 100))
