"""The bundle's cocotb example: an ordinary Makefile, on a core inside another module."""

import os
import re
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from lanner.api.generate import generate
from lanner_model.models.file import load_model, save_model
from tests.support.bundles import passes, readme_command, shell
from tests.support.small_builds import SMALL

long = pytest.mark.long


@pytest.mark.parametrize(
    ("core", "simulator"),
    [
        ("neue", "icarus"),
        pytest.param("neue", "verilator", marks=long),
        pytest.param("sapphire", "icarus", marks=long),
        pytest.param("system", "verilator", marks=long),
    ],
)
def test_it_passes(core, simulator, bundle):
    folder = bundle(core)
    # As after `pip install`: the simulators are in Lanner's cache, and not on PATH.
    path = shlex.quote(f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    command = readme_command(folder, "make -C tb_cocotb")
    output = passes(f"export SIM={simulator} PATH={path}; {command}", folder)
    assert "PASS=1 FAIL=0" in output
    assert output.count(" label ") == len(list(folder.glob("example/frames/*.ppm")))


@long
def test_it_passes_with_power_domains(tmp_path):
    build = replace(SMALL["neue"], name="always_on")
    folder = generate("neue", tmp_path / "ip", build=build).folder
    assert "PASS=1 FAIL=0" in passes("make -C tb_cocotb SIM=verilator", folder)


@long
def test_it_fails_when_the_core_runs_another_model(bundle):
    folder = bundle("neue") / "tb_cocotb"
    model = load_model(folder / "model.lanner")
    save_model(replace(model, delta=model.delta + 30_000), folder / "other.lanner")
    test = folder / "test_wrapper.py"
    test.write_text(test.read_text().replace("load(MODEL)", 'load(HERE / "other.lanner")'))
    done = shell("make", folder)
    assert done.returncode and "result packet, index" in done.stdout


@long
def test_the_scoreboard_follows_counted_frames_from_outside_the_wrapper(bundle):
    folder = bundle("neue") / "tb_cocotb"
    wrapper, test = folder / "wrapper.v", folder / "test_wrapper.py"
    wrapper.write_text(re.sub(r"\(vision_s_axis_t(user|last)\)", "(1'b0)", wrapper.read_text()))
    outside = 'dut, MODEL, prefix="vision_", clock=dut.clock, reset=dut.reset_n, reset_low=True'
    counting = 'agent.load(MODEL)\n    await agent.set("common.streams.counted")'
    text = test.read_text().replace("agent.load(MODEL)", counting)
    for options in ("dut.recogniser, MODEL, counted=True", outside):
        test.write_text(text.replace("dut.recogniser, MODEL", options))
        assert "PASS=1 FAIL=0" in passes("make", folder)
    test.write_text(text)
    assert "came with no frame" in shell("make", folder).stdout
