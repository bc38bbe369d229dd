"""RAMs tiled from macros, and the choice of SRAM for a library."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from lanner.api import synth as api
from lanner.bundle.render import render, write_files
from lanner.synth import summary
from lanner.synth.asic import Mapped
from lanner.synth.liberty import Library
from lanner.synth.tiles import rams_of
from lanner_model.prices.sram_files import read_sram
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_tb.design import RamInstance
from tests.scripts.synth.blocks import TINY, Lanes, Store, design_of
from tests.support.bundles import passes
from tests.support.sram import macro_files, table_file

STORE = design_of(Store())
SHAPES = [(2, 1, 1), (16, 8, 1), (20, 12, 3), (83, 26, 2), (64, 40, 5), (33, 9, 9)]
"""Depth, width and write lanes."""


def ram_tests(macros, folder, damage=("", "")):
    """What the bundle's test of a RAM prints, for each of `SHAPES` built of `macros`."""
    shapes = [
        {"DEPTH": depth, "WIDTH": width, "GRAINS": lanes, "ADDR_BITS": (depth - 1).bit_length()}
        for depth, width, lanes in SHAPES
    ]
    rams = rams_of(SimpleNamespace(top="dut", rams=[RamInstance("", s) for s in shapes]), macros)
    lines = [f"module bench; wire [{len(shapes) - 1}:0] done, failed;"]
    for k, shape in enumerate(shapes):
        values = ", ".join(f".{key}({value})" for key, value in shape.items())
        lines += [f"dut_ram_tb #({values}) ram{k} (done[{k}], failed[{k}]);"]
    lines += ['initial wait (&done) $display("%0s", |failed ? "FAIL" : "PASS"); endmodule']
    files = {"ram.v": rams.wrapper.replace(*damage), "macros.v": rams.models}
    bench = {"bench.v": "\n".join(lines), "ram_tb.v": render("ram_testbench.v", top="dut")}
    write_files(folder, files | bench)
    return passes("iverilog -g2005 -Wportbind *.v 2>&1 && vvp a.out", folder)


@pytest.mark.parametrize("mask", [True, False], ids=["masked", "a macro for each lane"])
def test_tiled_rams_of_odd_shapes_behave_as_the_rtls(mask, tmp_path):
    macros = read_sram(macro_files(tmp_path, (4, 8), (4, 16), (5, 6), mask=mask))
    assert ram_tests(macros, tmp_path) == "PASS\n"


@pytest.mark.parametrize(
    "damage", [("A_DLY(1'b1)", "A_DLY(1'b0)"), ("if (en && !(|we)) chosen", "if (en) chosen")]
)
def test_a_wrong_tie_or_a_read_that_is_not_held_fails(damage, tmp_path):
    assert "FAIL" in ram_tests(read_sram(macro_files(tmp_path, (4, 8))), tmp_path, damage)


@pytest.mark.data
def test_ihps_macros_are_tiled_too(shared, tmp_path):
    assert ram_tests(read_sram([shared / "tech/ihp-sg13g2"]), tmp_path) == "PASS\n"


@pytest.fixture
def synth(monkeypatch, tmp_path):
    monkeypatch.setattr(api, "core_design", lambda build: STORE)
    return lambda **options: api.synth_asic("sapphire", tmp_path / "out", TINY, **options)


def test_macros_are_in_the_netlist_and_set_a_slower_default_clock(synth, tmp_path):
    result = synth(sram=macro_files(tmp_path, (10, 8), (4, 4)))
    assert result.equivalent and (result.sram_banks, result.sram_kib) == (4, 4)
    assert result.sram_area_um2 == pytest.approx(4 * (1000 + 8192))
    assert (tmp_path / "out/netlist.v").read_text().count("sram_1024x8 ") == 4
    assert [path.name for path in (tmp_path / "out/sram").iterdir()] == ["sram_1024x8.lib"]
    assert "A_DOUT" in result.critical_paths[0].start and result.critical_paths[0].delay_ns > 4
    assert result.target_mhz == 200 <= result.fmax_mhz < 250
    assert synth(sram=tmp_path / "10x8.lib", clock_mhz=900).target_mhz == 900


def test_a_write_mask_is_driven_by_buffers_that_the_proof_sees_through(tmp_path):
    design = design_of(Lanes())
    rams = rams_of(design, read_sram(macro_files(tmp_path, (4, 64))))
    mapped = Mapped(design, Library(TINY), 100, rams=rams)
    (macro,) = mapped.netlist.macros
    assert list(Counter(macro.inputs["A_BM"]).values()) == [16] * 4
    assert mapped.prove() > 3 * 64


def test_another_process_needs_its_own_sram(synth, tmp_path):
    with pytest.raises(InputError, match=r"not for tiny; .* --sram FILE"):
        synth()
    result = synth(sram=table_file(tmp_path), build=BuildChoice(settings={"svm_lanes": 1}))
    assert "svm_lanes" in result.build
    assert (result.sram, result.sram_area_um2) == ("the table banks.csv", pytest.approx(120_000))


def test_macros_with_unknown_pins_give_figures_but_no_wrapper(tmp_path):
    (path,) = macro_files(tmp_path, (10, 8))
    path.write_text(path.read_text().replace("A_WEN", "WEB"))
    rams = rams_of(STORE, read_sram([path]))
    (cell,) = rams.cells.values()
    assert "figures only" in rams.source and "sram_1024x8" not in rams.wrapper
    assert cell.bank.area_mm2 == pytest.approx(4 * 9192e-6)


def test_a_macro_pays_for_its_accesses_and_for_transitions_at_its_pins(tmp_path):
    rams = rams_of(STORE, read_sram(macro_files(tmp_path, (10, 8))))
    netlist = Mapped(STORE, Library(TINY), 100, rams=rams).netlist
    toggles = np.zeros(netlist.nets)
    toggles[netlist.inputs["data"][0]] = 0.5
    reads, writes = np.array([[0.5, 0, 0, 0], [0.25, 0, 0, 0]])
    activity = SimpleNamespace(
        netlist=netlist, toggles=toggles, glitches=toggles / 2, reads=reads, writes=writes
    )
    # The bit goes to one macro in each of the two rows.
    wanted = 0.5 * 8 + 0.25 * 16 + 2 * 0.75 * 0.25
    assert summary._accesses_pj(activity).sum() == pytest.approx(wanted)
