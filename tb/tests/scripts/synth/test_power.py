"""Energy from activity, against sums done by hand, and glitches against Icarus."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from lanner.bundle.rams import Rams
from lanner.synth.activity import Activity
from lanner.synth.asic import Mapped
from lanner.synth.gate_model import BLOCK, probed_nets
from lanner.synth.glitches import count_transitions
from lanner.synth.liberty import Library
from lanner.synth.netlist import read_netlist
from lanner.synth.power import dynamic_energy
from lanner.synth.saif import saif
from lanner.synth.samples import Samples, unpack
from lanner.synth.wires import wires_of
from lanner_tb.blif import FALSE, Blif, Instance
from lanner_tb.tools import run_tool, tool
from tests.scripts.synth.blocks import TINY, Nest, design_of

CLK, EN, GATED, D, Q = range(2, 7)
TOGGLER = [
    Instance("gate", "gate", {"se": FALSE, "cp": "clk", "e": "en", "gcp": "gated"}),
    Instance("flop", "bit[0]_reg", {"cp": "gated", "d": "d", "q": "q"}),
    Instance("not1", "inverter", {"a": "q", "o": "d"}),
]
"""A flip-flop that inverts itself on each pulse of a gated clock."""
NO_RAMS = Rams("none", [], {}, "", {}, "")
ONE_PULSE_IN_FOUR = [(0, 0), (0, 1), (1, 2), (2, 2)] * 25


def activity(instances, pairs, folder):
    """Each cycle of a pair has `en` in bit 0 and the flip-flop in bit 1."""
    library = Library(TINY)
    netlist = read_netlist(Blif(["clk", "en"], instances=instances), "dut", library, NO_RAMS)
    assert probed_nets(netlist) == [EN, *[0] * 31, Q]
    slews = {f"{name}/{pin}": 0.01 for _, name, pins in instances for pin in pins}
    wires = wires_of(netlist, library.for_scripts(), slews, 1.0)
    (np.array(pairs)[..., None] >> [0, 1] & 1).astype("<u4").tofile(folder / "samples")
    return Activity(netlist, wires, folder / "samples")


def test_energy_is_the_tables_plus_the_switched_loads(tmp_path):
    found = activity(TOGGLER, ONE_PULSE_IN_FOUR, tmp_path)
    assert found.toggles[CLK:].tolist() == pytest.approx([2, 0.5, 0.5, 0.25, 0.25])
    assert found.pulses == pytest.approx([0, 0.25, 0])
    energy = dynamic_energy(found)
    clock = [0.5 * 1 * 2, 0.5 * (3 + 0.5 * 1), 0]
    logic = [0.5 * 1 * 0.5, 0.25 * (4 + 0.5 * 1), 0.25 * (1 + 0.5 * 2)]
    assert energy.clock == pytest.approx(clock)
    assert energy.logic == pytest.approx(logic)
    assert not energy.glitches.any()
    assert energy.total == pytest.approx(1.12 * np.add(clock, logic))


@pytest.mark.parametrize(("buffers", "glitches"), [(1, 0), (3, 0.5)])
def test_a_pulse_counts_only_if_it_outlasts_the_gates_delay(buffers, glitches, tmp_path):
    """An XOR of 40 ps sees each change of the flip-flop twice, 24 ps apart for each buffer."""
    nets = ["q", *(f"late{k}" for k in range(buffers))]
    chain = [Instance("buf1", out, {"a": a, "o": out}) for a, out in pairwise(nets)]
    xor = Instance("xor2", "xor", {"a": "q", "b": nets[-1], "o": "pulse"})
    found = activity([*TOGGLER, *chain, xor], ONE_PULSE_IN_FOUR, tmp_path)
    assert found.toggles[-1] == 0
    assert found.glitches[-1] == found.glitches.sum() == glitches
    assert dynamic_energy(found).glitches.sum() == pytest.approx(glitches * 1)
    assert f"(o (T0 1000000) (T1 0) (TX 0) (TC {glitches * 100:.0f}))" in saif(found, 100, 10)


def test_saif_has_every_pin_as_a_net_of_its_instance(tmp_path):
    text = saif(activity(TOGGLER, ONE_PULSE_IN_FOUR, tmp_path), 100, 10)
    flip_flop = text[text.index(r"(INSTANCE bit\[0\]_reg (NET") : text.index("(INSTANCE inverter")]
    assert re.findall(r"\((\w+) \(T0 \d+\) \(T1 (\d+)\) \(TX 0\) \(TC (\d+)\)", flip_flop) == [
        ("cp", "125000", "50"),
        ("d", "750000", "25"),
        ("q", "250000", "25"),
    ]
    assert "(clk (T0 500000) (T1 500000) (TX 0) (TC 200))" in text
    assert text.count("(") == text.count(")")


def test_later_samples_stand_for_more_cycles(tmp_path):
    found = activity(TOGGLER, [(0, 0)] * BLOCK + [(1, 3)] * BLOCK + [(0, 0)] * 100, tmp_path)
    share = 2 * BLOCK / (3 * BLOCK + 4 * 100)
    assert found.toggles[Q] == pytest.approx(share)
    drawn = Samples(found.netlist, tmp_path / "samples").draw(1000)
    assert (drawn // BLOCK == 1).mean() == pytest.approx(share, abs=0.002)


def test_a_multipliers_transitions_equal_those_that_icarus_counts(tmp_path):
    mapped, rng, cycles = (
        Mapped(design_of(Nest()), Library(TINY), 200),
        np.random.default_rng(0),
        12,
    )
    netlist = mapped.netlist
    record = -(-len(probed_nets(netlist)) // 32) * 4
    states = rng.integers(0, 256, (cycles + 1, record), np.uint8)
    np.stack([states[:-1], states[1:]], axis=1).tofile(tmp_path / "samples")
    values = Samples(netlist, tmp_path / "samples").values(np.arange(cycles))
    before, after = (unpack(words, cycles) for words in values)
    # Simulators order events of the same instant as they like, so no two delays are alike.
    delay_ps, launch_ps = rng.integers(50_000, 200_000, (2, netlist.nets))
    wires = replace(
        mapped.wires,
        delay_ns=np.broadcast_to(delay_ps[netlist.drives[:, :1, None]], mapped.wires.delay_ns.shape)
        / 1000,
        launch_ns=launch_ps / 1000,
    )

    gates = np.concatenate(netlist.levels)
    outputs = netlist.drives[gates, 0]
    lines = ["module bench; reg counting = 0;"]
    for net in sorted(set(range(netlist.nets)) - set(outputs)):
        lines += [f"reg n{net}; initial begin n{net} = {before[net, 0]:d}; #{launch_ps[net]};"]
        lines += [f"#20000000 n{net} = {value:d};" for value in after[net]] + ["end"]
    lines += [f"wire n{net};" for net in outputs]
    for gate, net in zip(gates, outputs, strict=True):
        cell = netlist.cell(gate)
        pins = {pin: f"n{n}" for pin, n in zip(cell.inputs, netlist.reads[gate], strict=False)}
        formula = re.sub(r"\w+", lambda found, pins=pins: pins[found[0]], cell.function)
        lines += [f"assign #{delay_ps[net]} n{net} = {formula};"]
        lines += [f'always @(n{net}) if (counting) $display("{net}");']
    lines += ["initial #19000000 counting = 1;", "endmodule"]
    (tmp_path / "bench.v").write_text("\n".join(lines))
    icarus = tool("iverilog").path
    run_tool([icarus, "-o", "bench", "bench.v"], cwd=tmp_path)
    moved = run_tool([icarus.with_name("vvp"), "bench"], cwd=tmp_path).split()

    counted = count_transitions(netlist, wires, before, after)[outputs]
    assert (
        counted.tolist()
        == np.bincount(list(map(int, moved)), minlength=netlist.nets)[outputs].tolist()
    )
    assert counted.sum() > 1.5 * (before != after)[outputs].sum()
