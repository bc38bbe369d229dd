"""A model that outgrows `default`: every command names options that work at the first try."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import lanner
from lanner.cli import app
from lanner_model.models.system import SystemModel
from lanner_spec.config import record
from lanner_spec.neue.build import NeueBuild
from lanner_tb.cores.neue.trees import dense_model, random_images
from tests.support.system_models import system_case

SIZE = 32, 32
HIDDEN = (NeueBuild.preset().weight_kib + 13) // 3
"""Neurons of 3 KiB each: 13 KiB more than `default` holds."""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    system, frames = system_case()
    tree = dense_model(0, random_images(0, 4, SIZE), widths=(HIDDEN, 2))
    detector = replace(system.sapphire, positive=tree.classes[0])
    lanner.save_model(tree, "tree")
    lanner.save_model(SystemModel(detector, tree), "system")
    np.savez("data.npz", images=frames, labels=np.resize(tree.classes, len(frames)))


@pytest.fixture
def run(capsys):
    def printed(line):
        app(line.split(), standalone_mode=False)
        return capsys.readouterr().out

    return printed


def options_in(text):
    (options,) = set(re.findall(r"--set \S*weight_kib=\d+", str(text)))
    return options


@pytest.mark.parametrize("model", ["tree", "system"])
def test_it_is_priced_and_compiled_on_the_build_that_is_printed(run, model):
    options = options_in(run(f"evaluate {model} data.npz"))
    for line in (f"evaluate {model} data.npz --json", f"compile {model} -o out --json"):
        unasked = json.loads(run(line))
        assert unasked["build"] == f"default with {options}"
        assert json.loads(run(f"{line} {options}")) == unasked


@pytest.mark.parametrize("model", ["tree", "system"])
def test_inspect_shows_builds_and_options_as_they_are_typed(run, model):
    shown = dict(re.findall(r"^Build (\S+): (.*)$", run(f"inspect {model}"), re.MULTILINE))
    assert shown.pop("paper") == "fits" and {"default", "always_on"} <= shown.keys()
    for build, advice in shown.items():
        options = advice.partition("it fits with ")[2]
        assert f"{build} with {options}" in run(f"compile {model} -o out --build {build} {options}")


@pytest.mark.parametrize(
    "line",
    [
        "verify tree data.npz",
        "compile tree -o out",
        "generate neue --model tree --data data.npz -o out",
    ],
)
def test_a_named_build_is_refused_with_the_same_options(run, line):
    with pytest.raises(lanner.InputError) as refusal:
        run(f"{line} --build default")
    assert options_in(refusal.value) == options_in(run("evaluate tree data.npz"))


def test_a_bundle_that_is_too_small_is_to_be_generated_again(run, tmp_path):
    """`verify --rtl` takes no --set."""
    (ip := tmp_path / "ip").mkdir()
    (ip / "build.json").write_text(record(NeueBuild.preset(), "core"))
    (ip / "core.f").write_text("core.v")
    (ip / "core.v").write_text("module core; endmodule")
    with pytest.raises(lanner.InputError, match="generate it again") as refusal:
        run("verify tree data.npz --rtl ip --simulator icarus")
    assert options_in(refusal.value) == options_in(run("evaluate tree data.npz"))
