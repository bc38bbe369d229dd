"""Whole cores as netlists."""

import json
import subprocess
import sys

import numpy as np
import pytest

from lanner.api.synth import synth_asic
from lanner.bundle.bench_files import self_test
from lanner.synth.asic import Mapped
from lanner.synth.liberty import Library
from lanner.synth.summary import summarise, with_energy
from lanner_model import kinds
from lanner_model.models.file import save_model
from lanner_spec.errors import CheckError, InputError
from lanner_tb.design import core_design
from tests.scripts.synth.blocks import TINY
from tests.support.small_builds import SMALL


def prepared(core):
    build = SMALL[core].resolve(core)
    model, frames = self_test(core)[0]
    mapped = Mapped(core_design(build), Library(TINY), 200)
    return mapped, (model, kinds.compile_model(model, build), frames)


@pytest.mark.parametrize(
    "core", ["neue", "sapphire", pytest.param("system", marks=pytest.mark.long)]
)
def test_the_netlist_equals_the_golden_model(core, tmp_path):
    """Mapping refuses latches and loops, so this also shows that the core has none."""
    mapped, work = prepared(core)
    run = mapped.simulate(*work)
    result = with_energy(summarise(mapped, core, "small", 200, tmp_path), mapped, run)
    assert result.values_compared >= 3 * len(work[2])
    assert result.clock_gates > 50
    blocks = result.blocks.values()
    assert sum(block.area_um2 for block in blocks) == pytest.approx(result.logic_area_um2)
    on_chip = result.energy_uj - result.energy_parts_uj["off-chip memory"]
    assert sum(block.energy_uj for block in blocks) == pytest.approx(on_chip)

    # The sampled activity tells what the core's own counters do.
    cycles, activity = run.counters["common.cycles"], run.activity
    if core == "neue":
        assert 0.5 * result.logic_area_um2 < result.core_area_um2 < 0.9 * result.logic_area_um2
        weights = ["weight_fifo.memory." in macro.name for macro in mapped.netlist.macros]
        counted = run.counters["neue.weight_reads"]
        assert activity.reads[weights].sum() * cycles == pytest.approx(counted, rel=0.05)
    else:
        counted = run.counters["sapphire.memory_beats"]
        assert activity.memory_beats * cycles == pytest.approx(counted, rel=0.5)


@pytest.mark.long
def test_a_damaged_netlist_fails_the_check():
    mapped, work = prepared("neue")
    netlist = mapped.netlist
    # Tie one bit of the results to zero, and another to one.
    netlist.outputs["m_axis_tdata"][:2] = [0, 1]
    with pytest.raises(CheckError, match="the netlist fails on image 0"):
        mapped.simulate(*work)


@pytest.mark.data
def test_the_command_in_nangate_with_opensta(shared, tmp_path):
    model, frames = self_test("neue")[0]
    save_model(model, tmp_path / "model.lanner")
    np.savez(tmp_path / "data.npz", images=frames, labels=np.arange(len(frames)))
    command = [sys.executable, "-m", "lanner", "synth", "neue", "--target", "asic", "-o", "out"]
    command += ["--liberty", shared / "tech/nangate45_typ.lib.gz", "--json"]
    command += ["--model", "model.lanner", "--data", "data.npz"]
    command += [f"--set={key}={value}" for key, value in SMALL["neue"].settings.items()]
    result = json.loads(subprocess.check_output(command, cwd=tmp_path))
    for key in ("logic_area_um2", "gates", "sram_kib", "power_mw", "energy_uj", "core_area_um2"):
        assert result[key] > 0
    # The timer that guides sizing agrees with OpenSTA.
    worst = result["critical_paths"][0]["delay_ns"]
    assert 1000 / result["fmax_mhz"] == pytest.approx(worst, rel=0.02)
    for name in ("netlist.v", "constraints.sdc", "activity.saif", "rams.lib", "timing.rpt"):
        assert (tmp_path / "out" / name).stat().st_size


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"liberty": "missing.lib"}, "missing.lib: .*No such file"),
        ({"model": "model.lanner"}, "go together"),
        ({"limit": 3}, "--limit"),
        ({"clock_mhz": float("nan")}, "--clock"),
    ],
)
def test_bad_input_is_refused_before_any_work(options, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        synth_asic("neue", tmp_path / "out", **{"liberty": TINY, **options})
    assert not (tmp_path / "out").exists()
