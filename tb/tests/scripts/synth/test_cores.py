"""Whole cores as netlists."""

import numpy as np
import pytest

from lanner.api.generate import generate
from lanner.api.synth import synth_asic
from lanner.bundle.bench_files import self_test
from lanner.synth import gate_model, samples
from lanner.synth.asic import Mapped
from lanner.synth.liberty import Library
from lanner.synth.summary import summarise, with_energy
from lanner_model import kinds
from lanner_model.models.file import save_model
from lanner_spec.errors import CheckError, InputError
from lanner_tb.design import core_design
from tests.scripts.synth.blocks import TINY, split_library
from tests.support.command import lanner_json
from tests.support.small_builds import SMALL

NANGATE = "tech/nangate45_typ.lib.gz"


def prepared(core, folder):
    """In a library of two files, whose flip-flop has a reset pin."""
    build = SMALL[core].resolve(core)
    model, frames = self_test(core)[0]
    mapped = Mapped(core_design(build), Library(*split_library(folder)), 200, clock_gate="gate")
    return mapped, (model, kinds.compile_model(model, build), frames)


@pytest.mark.parametrize(
    "core", ["neue", *(pytest.param(c, marks=pytest.mark.long) for c in ("sapphire", "system"))]
)
def test_the_netlist_equals_the_rtl_and_the_golden_model(core, tmp_path, monkeypatch):
    """The proof refuses latches and loops, so this also shows that the core has none."""
    for module in (gate_model, samples):  # Record every cycle.
        monkeypatch.setattr(module, "BLOCK", 1 << 20)
    mapped, work = prepared(core, tmp_path)
    run = mapped.simulate(*work)
    result = with_energy(summarise(mapped, core, "small", tmp_path), mapped, run)
    assert result.bits_proved > result.flip_flops
    assert result.values_compared >= 3 * len(work[2])

    blocks = result.blocks.values()
    on_chip = result.energy_uj - result.energy_parts_uj["off-chip memory"]
    assert sum(block.area_um2 for block in blocks) == pytest.approx(result.logic_area_um2)
    assert sum(block.flip_flops for block in blocks) == result.flip_flops
    assert sum(block.energy_uj for block in blocks) == pytest.approx(on_chip)
    assert sum(b.flip_flops_clocked for b in blocks) == pytest.approx(result.flip_flops_clocked)
    assert result.idle_flip_flops_clocked < result.flip_flops_clocked < 0.15 * result.flip_flops

    # The recorded activity tells what the core's own counters do.
    cycles, activity = run.counters["common.cycles"], run.activity
    if core == "neue":
        features = [b.area_um2 for name, b in result.blocks.items() if ".features" in name]
        assert result.core_area_um2 == pytest.approx(result.logic_area_um2 - sum(features))
        weights = ["weight_fifo.memory." in macro.name for macro in mapped.netlist.macros]
        counted = run.counters["neue.weight_reads"]
        assert activity.reads[weights].sum() * cycles == pytest.approx(counted, rel=0.01)
    else:
        counted = run.counters["sapphire.memory_beats"]
        assert activity.memory_beats * cycles == pytest.approx(counted, rel=0.01)


@pytest.mark.long
def test_a_damaged_netlist_fails_the_simulation(tmp_path):
    mapped, work = prepared("neue", tmp_path)
    # Tie one bit of the results to zero, and another to one.
    mapped.netlist.outputs["m_axis_tdata"][:2] = [0, 1]
    with pytest.raises(CheckError, match="the netlist fails on image 0"):
        mapped.simulate(*work)


@pytest.mark.data
def test_the_command_runs_the_bundles_scripts_and_meets_neues_budgets(shared, tmp_path):
    model, frames = self_test("neue")[0]
    save_model(model, tmp_path / "model.lanner")
    np.savez(tmp_path / "data.npz", images=frames, labels=np.arange(len(frames)))
    result = lanner_json(
        *("synth", "neue", "--target", "asic", "--liberty", shared / NANGATE, "-o", "out"),
        *("--build", "default", "--model", "model.lanner", "--data", "data.npz"),
        cwd=tmp_path,
    )
    assert result["equivalent"] is True
    assert 30_000 < result["core_area_um2"] <= 55_000
    assert result["gates"] == round(result["logic_area_um2"] / 0.798)
    assert result["fmax_mhz"] >= result["clock_mhz"] == 500
    assert result["slew_violations"] == []
    assert result["gate_enable_path"]["delay_ns"] <= result["critical_paths"][0]["delay_ns"] <= 2
    assert result["flip_flops_clocked"] <= 706

    parts = result["energy_parts_uj"]
    switching = parts["clock pins"] + parts["logic"] + parts["glitches"]
    assert parts["clock tree and wires"] == pytest.approx(0.12 * switching)
    assert result["glitch_share"] == pytest.approx(parts["glitches"] / switching)
    assert 0.02 < result["glitch_share"] < 0.4
    microseconds = result["cycles_per_image"] / 500
    assert result["energy_uj"] == pytest.approx(result["power_mw"] * microseconds / 1000)

    out, bundle = tmp_path / "out", generate("neue", tmp_path / "bundle").folder
    area = (out / "area.rpt").read_text()
    assert f"{result['logic_area_um2']:.3f}" in area
    shipped = [path.relative_to(bundle) for path in (bundle / "synth").iterdir()]
    for name in [*shipped, "rams.lib"]:
        assert (out / name).read_bytes() == (bundle / name).read_bytes()
    assert (out / "constraints.sdc").read_bytes() == (bundle / "lanner_neue.sdc").read_bytes()
    instances = (out / "netlist.v").read_text().count("  );")
    assert (out / "activity.saif").read_text().count("(INSTANCE") == 1 + instances


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"liberty": "missing.lib"}, "missing.lib: .*No such file"),
        ({"liberty": []}, "needs a cell library"),
        ({"clock_gate": "nand2"}, "--clock-gate nand2"),
        ({"model": "model.lanner"}, "go together"),
        ({"limit": 3}, "--limit"),
        ({"clock_mhz": float("nan")}, "--clock"),
    ],
)
def test_bad_input_is_refused_before_any_work(options, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        synth_asic("neue", tmp_path / "out", **{"liberty": TINY, **options})
    assert not (tmp_path / "out").exists()
