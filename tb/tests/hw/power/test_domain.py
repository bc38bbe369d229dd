"""The regression's power switch: a whole core passes it in four states, and a broken one fails."""

import functools
import re
from dataclasses import replace

import pytest

from lanner_spec.errors import CheckError
from lanner_tb.cores.table import CORES
from lanner_tb.design import core_design
from lanner_tb.regress import suite
from lanner_tb.regress.case import Case
from lanner_tb.run import Setup, run


def play(test, core="neue", edit=None):
    """Under Icarus, which builds in a moment."""
    core = CORES[core]
    build = suite.always_on_build(core, 0)
    design = core_design(build)
    if edit:
        file, old, new = edit
        text, count = re.subn(old, new, design.files[f"{design.top}{file}.v"], count=1, flags=re.S)
        assert count
        design = replace(design, files={**design.files, f"{design.top}{file}.v": text})
    case = Case(core, 0, build, *core.tiny(0, 2))
    scenario = functools.partial(suite.play, job=suite.Job(core.name, test, 0), case=case)
    return run(design, core.name, scenario, Setup("cocotb", "icarus"))


@pytest.mark.parametrize(
    "core", ["neue", *(pytest.param(c, marks=pytest.mark.long) for c in ("sapphire", "system"))]
)
def test_no_output_is_unknown(core):
    assert "power: registers restored" in play("registers_outlive_the_supply", core)


@pytest.mark.long
@pytest.mark.parametrize("test", ["camera_faults", "unchanged_frames", "dvp_at_any_speed"])
def test_no_output_is_unknown_behind_a_camera(test):
    assert any(name.startswith("camera") for name in play(test))


@pytest.mark.parametrize("domain", ["shell", "worker"])
def test_a_missing_isolation_cell_fails(domain):
    always_awake = ("", rf"({domain}_isolation \(\s*\.awake\()\w+", r"\g<1>1'b1")
    with pytest.raises(CheckError):
        play("registers_outlive_the_supply", edit=always_awake)


def test_a_register_that_is_not_restored_fails():
    forgotten = ("_retention_shell", r"address = 10'd9;", "address = 10'd10;")
    with pytest.raises(CheckError, match=r"common\.width"):
        play("registers_outlive_the_supply", edit=forgotten)
