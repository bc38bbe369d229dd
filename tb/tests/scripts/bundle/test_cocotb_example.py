"""The bundle's cocotb example: an ordinary Makefile, on a core inside another module."""

from dataclasses import replace

import pytest

from lanner_model.models.file import load_model, save_model
from tests.support.bundles import passes, readme_command, shell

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
    output = passes(
        f"export SIM={simulator}; {readme_command(folder, 'make -C tb_cocotb')}", folder
    )
    assert "PASS=1 FAIL=0" in output
    assert output.count(" label ") == len(list(folder.glob("example/frames/*.ppm")))


@long
def test_it_fails_when_the_core_runs_another_model(bundle):
    folder = bundle("neue") / "tb_cocotb"
    model = load_model(folder / "model.lanner")
    save_model(replace(model, delta=model.delta + 30_000), folder / "other.lanner")
    test = folder / "test_wrapper.py"
    test.write_text(test.read_text().replace("load(MODEL)", 'load(HERE / "other.lanner")'))
    done = shell("make", folder)
    assert done.returncode and "result packet, index" in done.stdout
