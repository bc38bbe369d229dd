"""The FPGA flow."""

import json

import pytest

from lanner.synth import ecp5
from lanner_hw.export import export
from lanner_spec.cores import build_class
from lanner_tb.design import Design, core_design
from tests.scripts.synth.blocks import Store

STORE = Design("dut", export(Store(), "dut"))


def test_a_ram_becomes_block_ram_and_a_product_a_dsp_block():
    _, cells = ecp5.map_ecp5(STORE)
    assert (cells["DP16KD"], cells["MULT18X18D"]) == (2, 1)
    assert cells["TRELLIS_FF"] < 50


@pytest.mark.long
def test_place_and_route_reports_the_clock_and_its_path():
    _, report = ecp5.place_and_route(STORE, 50)
    assert report["utilization"]["DP16KD"]["used"] == 2
    assert all(50 < clock["achieved"] < 400 for clock in report["fmax"].values())
    assert any("mac" in net for net in ecp5.critical_nets(report))


@pytest.mark.long
@pytest.mark.timeout(1800)
@pytest.mark.parametrize(("core", "dsps"), [("neue", 16), ("sapphire", 24)])
def test_a_cores_memories_become_block_ram_and_its_multipliers_dsp_blocks(core, dsps):
    design = core_design(build_class(core).preset("ecp5"))
    folder, cells = ecp5.map_ecp5(design)
    assert dsps <= cells["MULT18X18D"] <= 156
    assert 0 < cells["DP16KD"] <= 208
    module = json.loads((folder / "netlist.json").read_text())["modules"][f"lanner_{core}"]
    words = tuple(f"{ram.path}.words." for ram in design.rams)
    stored = {cell["type"] for name, cell in module["cells"].items() if name.startswith(words)}
    assert "DP16KD" in stored
    assert "TRELLIS_DPR16X4" not in stored
    as_registers = tuple(f"{ram.path}.words[" for ram in design.rams)
    assert not any(name.startswith(as_registers) for name in module["netnames"])
