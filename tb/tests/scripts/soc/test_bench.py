"""The example SoC under Verilator: each core passes, and each kind of fault fails."""

import functools
from dataclasses import replace

import numpy as np
import pytest

import lanner
from lanner.bundle.bench_files import self_test
from lanner.soc import bench, firmware
from lanner_model.models.file import save_model
from lanner_spec.config import BuildChoice
from tests.support import command
from tests.support.small_builds import SMALL

long = pytest.mark.long


@pytest.fixture
def own(tmp_path):
    """Saves a core's self-test as a user's model and data."""

    def save(core):
        model, frames = self_test(core)[0]
        if core == "neue":
            model = replace(model, classes=tuple(f'é "%s\\ {name}' for name in model.classes))
        save_model(model, tmp_path / "own.lanner")
        np.savez(tmp_path / "own.npz", images=frames, labels=np.zeros(len(frames), int))
        return tmp_path / "own.lanner", tmp_path / "own.npz"

    return save


@long
@pytest.mark.parametrize(
    ("core", "input", "bus", "build"),
    [
        ("neue", "stream", "axi-lite", "ecp5"),
        ("neue", "dvp", "wishbone", "always_on"),
        ("sapphire", "dvp", "wishbone", "ecp5"),
        ("sapphire", "stream", "axi", "ecp5"),
        ("system", "stream", "axi-lite", "ecp5"),
        ("system", "dvp", "wishbone", "ecp5"),
    ],
)
def test_each_core_gives_the_golden_models_answers(core, input, bus, build, own, monkeypatch):
    monkeypatch.setattr(bench, "bench_gateware", functools.partial(bench.bench_gateware, bus=bus))
    model, data = own(core)
    choice = BuildChoice(build, settings=SMALL[core].settings)
    result = lanner.simulate_soc(model, data, input=input, build=choice)
    assert result.failure is None
    assert len(result.frames) > 1 and all(each.label == each.expected for each in result.frames)
    if input == "stream":
        predicted = lanner.predict(model, np.load(data)["images"])
        assert [each.label for each in result.frames] == [each.label for each in predicted]
    else:
        assert result.asleep_share > 0.9


@long
def test_the_command_ends_with_pass_and_keeps_its_files(tmp_path):
    done = command.lanner("soc", "--limit=1", "-o", "kept", cwd=tmp_path)
    assert done.stdout.splitlines()[-1].startswith("PASS")
    assert (tmp_path / "kept/gateware/uart.log").read_text().startswith("ready\nlabel: ")
    assert command.lanner_json("soc", "--limit=1")["failure"] is None


@pytest.mark.parametrize(
    ("old", "new", "failure"),
    [
        ("= CAMERA_ORIGIN_LEFT", "= CAMERA_ORIGIN_LEFT + 1", "but the firmware printed 'packet:"),
        pytest.param("{COM15, 0xD0}", "{COM15, 0xC0}", "but the firmware printed", marks=long),
        pytest.param("SCCB_READ 0x43", "SCCB_READ 0x61", "no OV7670 answers", marks=long),
        pytest.param('volatile("wfi")', 'volatile("nop")', "nothing came", marks=long),
        pytest.param("(&core, true, true)", "(&core, false, true)", "nothing came", marks=long),
    ],
    ids=["crop", "format", "address", "no sleep", "no interrupt"],
)
def test_a_fault_in_the_firmware_fails(old, new, failure, monkeypatch):
    """These share the simulator of `make soc`."""
    inject(monkeypatch, old, new)
    assert failure in lanner.simulate_soc(limit=1).failure


@long
def test_the_support_vectors_come_through_the_read_port(own, monkeypatch):
    inject(monkeypatch, "(uintptr_t)model_vectors", "0")
    result = lanner.simulate_soc(*own("sapphire"), build=SMALL["sapphire"])
    assert "but the firmware printed" in result.failure


def inject(monkeypatch, old, new):
    """Has the firmware compiled with `new` in place of `old`."""
    write = firmware.write_files

    def write_with_fault(folder, files):
        (name,) = (name for name in ("main.c", "sensor.c") if old.encode() in files[name])
        write(folder, files | {name: files[name].replace(old.encode(), new.encode())})

    monkeypatch.setattr(firmware, "write_files", write_with_fault)
