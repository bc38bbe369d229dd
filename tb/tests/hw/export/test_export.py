"""The Verilog of the cores reads well, lints clean, holds no initial value and needs none."""

import re

import pytest

from lanner_spec.cores import CORES, build_class
from lanner_spec.errors import CheckError
from lanner_tb.design import Design, core_design
from lanner_tb.run import Setup, run
from tests.hw.export.tools import slang_passes, verilator_lint
from tests.hw.shell import adder_engine as adder
from tests.hw.shell.test_shell import frames_in_results_out

MOST_NEUE_LINES = 10_000
TIMESCALE = "`timescale 1ns / 1ps\n"


def design_of(core, **settings):
    return core_design(build_class(core).preset(**settings))


@pytest.mark.parametrize("core", CORES)
def test_each_file_holds_one_plainly_written_module(core):
    design = design_of(core, trace=True)
    for name, text in design.files.items():
        code = re.sub(r"//.*", "", text)
        assert name.startswith(design.top) and text.startswith("// ") and text.isascii()
        assert re.findall(r"^module (\S+)", code, re.M) == [name.removesuffix(".v")]
        assert not re.search(r"\binitial\b|^\s*reg .*=|\\|\$(?!signed)|\b_\w|unnamed", code, re.M)
        assert not re.search(r" /\w+/|lint_off (?!TIMESCALEMOD|LATCH)", text)


def test_neue_is_short_enough_to_review():
    assert sum(text.count("\n") for text in design_of("neue").files.values()) <= MOST_NEUE_LINES


@pytest.mark.parametrize("core", CORES)
@pytest.mark.parametrize("settings", [{}, {"trace": True, "gate_clock": False}], ids=str)
def test_the_linters_are_silent(core, settings, tmp_path):
    files = design_of(core, **settings).files
    assert "%Warning" not in verilator_lint(files, tmp_path)
    assert slang_passes(files, tmp_path)


def test_the_linters_are_silent_on_the_camera_input_and_the_power_domains(tmp_path):
    files = core_design(build_class("neue").preset("always_on")).files
    assert "%Warning" not in verilator_lint(files, tmp_path)
    assert slang_passes(files, tmp_path)


@pytest.mark.parametrize("timescale", ["", TIMESCALE])
@pytest.mark.parametrize("first", [False, True])
def test_it_lints_beside_files_with_and_without_a_timescale(timescale, first, tmp_path):
    core, other = design_of("neue").files, {"other.v": f"{timescale}module other;\nendmodule\n"}
    files = {**other, **core} if first else {**core, **other}
    assert "%Warning" not in verilator_lint(files, tmp_path, "-Wno-MULTITOP")
    assert slang_passes(files, tmp_path, "--timescale 1ns/1ps" * bool(timescale))


@pytest.mark.parametrize("register", ["bus_bresp", "has_data", "in_flight"])
def test_removing_one_reset_fails_under_icarus(register):
    reset = re.compile(rf"(if \(rst\) begin\n(?:.* <= .*\n)*?) *{register} <= .*\n")
    good = adder.design().files
    broken = {name: reset.sub(r"\1", text) for name, text in good.items()}
    assert broken != good
    with pytest.raises(CheckError, match=r"unknown \(X\)|Logic\('X'\)|non-0/1"):
        run(Design("adder", broken), "sapphire", frames_in_results_out, Setup("cocotb", "icarus"))
