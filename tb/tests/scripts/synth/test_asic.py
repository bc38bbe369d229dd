"""The stock flow, on small designs in an invented library."""

import re
import subprocess
import sys

import numpy as np
import pytest

from lanner import cli
from lanner.api import synth as api
from lanner.bundle.synthesis_files import GATE_LEAD_NS, UNCERTAINTY_NS
from lanner.synth import asic
from lanner.synth.asic import Mapped
from lanner.synth.liberty import Library
from lanner.synth.proof import prove_netlist
from lanner.synth.summary import summarise
from lanner_model.prices.sram import bank
from lanner_spec.errors import CheckError, InputError, ToolError
from lanner_tb.blif import read_blif
from lanner_tb.yosys import run_yosys
from tests.scripts.synth.blocks import TINY, Camera, Fan, Nest, Twins, design_of, split_library
from tests.support.sram import table_file

NEST = design_of(Nest())
SETUP_NS = 0.04
"""Of the library's flip-flop and of its gate."""


@pytest.fixture
def nest():
    return Mapped(NEST, Library(TINY), 200)


def test_the_rtls_gate_and_a_registers_gate_are_both_the_librarys_cell(nest, tmp_path):
    netlist = nest.netlist
    outer, inner = netlist.clock_gates
    assert netlist.clock_of(netlist.clock_gates).tolist() == [
        *netlist.inputs["clk"],
        netlist.drives[outer, 0],
    ]
    # The total has a reset as well as an enable.
    gated = netlist.clock_of(netlist.flip_flops) == netlist.drives[inner, 0]
    assert gated.sum() == 24
    test_pin = netlist.cell(outer).inputs.index("se")
    assert netlist.reads[[outer, inner], test_pin].tolist() == netlist.inputs["test_en"] * 2

    result = summarise(nest, "dut", "default", tmp_path)
    assert (result.flip_flops, result.clock_gates, result.sram_kib) == (44, 2, 32)
    assert (result.blocks["mac"].flip_flops, result.blocks["ram"].sram_kib) == (24, 32)
    assert result.blocks["mac"].area_um2 > 0.85 * result.logic_area_um2
    assert result.slew_violations == []


def test_a_gates_clock_comes_early_for_each_level_below_it(nest, tmp_path):
    nest.write(tmp_path)
    (tmp_path / "cells.lib").write_bytes(TINY.read_bytes())
    (tmp_path / "ask.tcl").write_text(
        "source synth/timing.tcl\nputs GATES\n"
        + "".join(
            f"report_checks -digits 3 -to [get_pins {nest.netlist.names[gate]}/e]\n"
            for gate in nest.netlist.clock_gates
        )
        + "report_checks -digits 3 -to [get_pins mac.*_reg/d]\n"
    )
    log = subprocess.check_output(
        ["sta", "-no_splash", "-exit", "ask.tcl"], cwd=tmp_path, text=True
    )
    required = re.findall(r"([\d.]+) +data required time\n-+\n +[\d.]", log.split("GATES")[1])
    on_time = 5 - UNCERTAINTY_NS - SETUP_NS
    wanted = [on_time - levels * GATE_LEAD_NS for levels in (2, 1, 0)]
    assert list(map(float, required)) == pytest.approx(wanted)


def test_the_clock_is_that_of_the_worst_path_with_the_rams_access_time(nest, tmp_path):
    result = summarise(nest, "dut", "default", tmp_path)
    worst = result.critical_paths[0]
    assert worst.start.startswith("x[") and worst.end.startswith("mac.total[")
    assert 1000 / result.fmax_mhz == pytest.approx(worst.delay_ns, abs=0.001)
    (read,) = (path for path in result.critical_paths if path.start.startswith("ram.rdata"))
    fixed = bank(16384, 16).access_ns + UNCERTAINTY_NS + SETUP_NS
    assert fixed < read.delay_ns < fixed + 0.05 * len(read.cells) + 0.001


def test_the_delays_of_the_glitch_simulation_are_openstas(nest):
    """Along the worst path, the mean of each gate's rising and falling delay."""
    netlist, route = nest.netlist, nest.timing.paths[0]
    instances = {name: k for k, name in enumerate(netlist.names)}
    arrival = nest.wires.launch_ns[netlist.inputs["x"][0]]
    for name, _, pin in (each.rpartition("/") for each in route.pins[1:-1]):
        if pin in (inputs := netlist.cell(instances[name]).inputs):
            arrival += nest.wires.delay_ns[instances[name], inputs.index(pin)].mean()
    assert arrival == pytest.approx(5 - UNCERTAINTY_NS - SETUP_NS - route.slack_ns, rel=0.02)


def test_the_files_left_behind_make_the_same_netlist_again(nest, tmp_path):
    nest.write(tmp_path)
    (tmp_path / "cells.lib").write_bytes(TINY.read_bytes())
    (first := tmp_path / "first.v").write_bytes((tmp_path / "netlist.v").read_bytes())
    run_yosys({}, ["script synth/synth.ys"], tmp_path)
    assert (tmp_path / "netlist.v").read_bytes() == first.read_bytes()


def test_a_slow_edge_is_reported():
    violations = Mapped(design_of(Fan()), Library(TINY), 200).timing.slew_violations
    assert {f"source[{bit}]_reg/q" for bit in range(3)} <= set(violations)


def test_a_library_in_two_files_whose_flip_flops_all_have_resets(tmp_path):
    library = Library(*split_library(tmp_path))
    result = summarise(Mapped(NEST, library, 200, clock_gate="gate"), "dut", "default", tmp_path)
    assert (result.equivalent, result.flip_flops, result.clock_gates) == (True, 44, 2)


def test_a_second_clock_with_an_asynchronous_reset(tmp_path):
    mapped = Mapped(design_of(Camera()), Library(*split_library(tmp_path)), 200, clock_gate="gate")
    assert mapped.prove() == 2 + 2 + 3 * 2  # outputs, plain registers, and forced ones
    assert any(route.pins[0].startswith("dvp_data") for route in mapped.timing.paths)
    netlist = mapped.netlist
    held = netlist.names.index("held[1]_reg")
    netlist.reads[held, netlist.cell(held).inputs.index("rn")] = 1
    with pytest.raises(CheckError, match="can differ"):
        prove_netlist(netlist, read_blif(mapped.folder / "rtl.blif"))


def test_registers_that_abc_finds_equal_are_still_proved():
    mapped = Mapped(design_of(Twins()), Library(TINY), 200)
    assert (len(mapped.netlist.flip_flops), mapped.prove()) == (2, 4)


def swap_a_gate(netlist):
    nands = netlist.where(lambda cell: cell.name == "nand2")
    netlist.kind[nands[len(nands) // 2]] = netlist.library.index["nor2"]


def shut_a_clock_gate(netlist):
    gate = netlist.clock_gates[0]
    netlist.reads[gate, netlist.cell(gate).inputs.index("e")] = 0


def skip_a_clock_gate(netlist):
    flop = np.flatnonzero(netlist.reads[:, 0] == netlist.drives[netlist.clock_gates[1], 0])[0]
    netlist.reads[flop, 0] = netlist.inputs["clk"][0]


def cross_two_address_pins(netlist):
    address = netlist.macros[0].inputs["addr"]
    address[:2] = address[1::-1]


def tie_an_output(netlist):
    netlist.outputs["count"][3] = 0


@pytest.mark.parametrize(
    "damage",
    [swap_a_gate, shut_a_clock_gate, skip_a_clock_gate, cross_two_address_pins, tie_an_output],
)
def test_a_seeded_fault_fails_the_proof(nest, damage):
    rtl = read_blif(nest.folder / "rtl.blif")
    assert prove_netlist(nest.netlist, rtl) > 44
    damage(nest.netlist)
    with pytest.raises(CheckError, match=r"not equivalent: \S+ can differ"):
        prove_netlist(nest.netlist, rtl)


def test_a_faulty_netlist_ends_the_command_with_code_1(monkeypatch, capsys, tmp_path):
    def faulty(*arguments):
        files = sound(*arguments)
        script = files["synth/synth.ys"].replace("splitnets", "chtype -map nand2 nor2\nsplitnets")
        return files | {"synth/synth.ys": script}

    sound = asic.synthesis_files
    monkeypatch.setattr(asic, "synthesis_files", faulty)
    monkeypatch.setattr(api, "core_design", lambda build: NEST)
    options = ["--target", "asic", "--liberty", str(TINY), "-o", str(tmp_path / "out")]
    options += ["--sram", str(table_file(tmp_path))]
    monkeypatch.setattr(sys, "argv", ["lanner", "synth", "sapphire", *options])
    with pytest.raises(SystemExit) as ended:
        cli.main()
    assert ended.value.code == 1
    assert "not equivalent" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_missing_opensta_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ToolError, match="apt-get install opensta"):
        api.synth_asic("neue", tmp_path / "out", TINY, sram=table_file(tmp_path))


@pytest.mark.data
def test_ihps_library_needs_its_gate_named(shared, tmp_path):
    library = Library(shared / "tech/ihp-sg13g2/sg13g2_stdcell_typ_1p20V_25C.lib.gz")
    with pytest.raises(InputError, match="--clock-gate: sg13g2_lgcp_1, sg13g2_slgcp_1"):
        Mapped(NEST, library, 80)
    # The first has no test pin, so `test_en` joins its enable.
    for gate in ("sg13g2_lgcp_1", "sg13g2_slgcp_1"):
        result = summarise(Mapped(NEST, library, 80, clock_gate=gate), "dut", "default", tmp_path)
        assert (result.flip_flops, result.clock_gates, result.clock_gate_cell) == (44, 2, gate)
        assert 80 < result.fmax_mhz < 400
        assert result.gate_enable_path.delay_ns > 0.2 * 12.5 + GATE_LEAD_NS + UNCERTAINTY_NS
