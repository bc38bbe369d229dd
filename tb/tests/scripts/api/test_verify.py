"""`verify` passes on the real thing, and fails on a wrong weight or a wrong line of Verilog."""

import re
from dataclasses import replace

import numpy as np
import pytest

import lanner
from lanner.bundle.render import write_files
from lanner_model import kinds
from lanner_model.cost import neue
from lanner_model.golden import falcon
from lanner_model.models.seen import Seen
from lanner_spec.neue.build import NeueBuild
from lanner_tb.check import check
from lanner_tb.cores.neue import trees
from tests.support import command
from tests.support.small_builds import SMALL
from tests.support.system_models import system_case

SIZE = 9, 8


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    """A tree and its images, under a path with a space and an accent."""
    folder = tmp_path_factory.mktemp("vérify me")
    images = trees.random_images(0, 40, SIZE)
    np.savez(folder / "data.npz", images=images, labels=np.arange(40) % 2)
    lanner.save_model(trees.tree_model(0, images), folder / "tree.lanner")
    lanner.save_model(trees.dense_model(0, images, (5, 3)), folder / "dense.lanner")
    return folder


def test_every_stage_is_compared(task):
    result = command.lanner_json("verify", "tree.lanner", "data.npz", cwd=task)
    model = lanner.load_model(task / "tree.lanner")
    stages = set(kinds.kind_of(model).stage_names(model).values())
    assert (result["images"], result["mismatches"], result["traced"]) == (40, 0, True)
    assert set(result["stages_reached"]) == set(result["float_errors"]) == stages
    images = trees.random_images(0, 40, SIZE)
    expected = kinds.kind_of(model).expected(model, images)
    values = sum(
        each.size for wanted in expected for each in (wanted.packet, *wanted.stages.values())
    )
    assert result["values_compared"] == values
    cost = neue.estimate(model, NeueBuild.preset(), falcon.run(model, images))
    assert result["cycles_per_image"] == pytest.approx(cost.cycles, rel=0.04)
    assert result["counters_per_image"]["neue.macs"] == pytest.approx(cost.events["macs"])


def test_cocotb_with_gaps_and_stalls(task):
    result = lanner.verify(
        task / "tree.lanner", task / "data.npz", limit=6, backend="cocotb", stress=1
    )
    assert (result.images, result.mismatches) == (6, 0)


def test_icarus_with_waves(task):
    options = ["--limit", 1, "--simulator", "icarus", "--waves"]
    assert "PASS" in command.lanner("verify", "dense.lanner", "data.npz", *options, cwd=task).stdout
    assert (task / "lanner-waves/waves.fst").stat().st_size > 10_000


def test_one_wrong_weight_is_found(task):
    model, build = lanner.load_model(task / "dense.lanner"), NeueBuild.preset()
    ((node,),) = model.groups
    weights = node.layers[0].weights.copy()
    weights[7, 2] ^= 0x40
    layers = (replace(node.layers[0], weights=weights), *node.layers[1:])
    wrong = kinds.compile_model(replace(model, groups=((replace(node, layers=layers),),)), build)
    outcome = check(model, build, trees.random_images(0, 40, SIZE), image=wrong)
    assert (outcome.first.stage, outcome.first.index) == (node.layers[0].name, 2)
    assert outcome.first.expected != outcome.first.got


@pytest.mark.parametrize(
    "how",
    [
        ["--simulator", "icarus"],
        pytest.param(["--backend", "native"], marks=pytest.mark.long),
        pytest.param(["--backend", "cocotb"], marks=pytest.mark.long),
    ],
    ids=" ".join,
)
def test_a_fault_in_a_cell_that_a_listed_file_includes_is_found(task, tmp_path, how):
    """The user's RAM lies in another folder. The first run fills the cache."""
    ip = lanner.generate("neue", tmp_path / "ip", build=SMALL["neue"]).folder
    good = (ip / "rtl/lanner_neue_ram.v").read_text()
    listed = (ip / "lanner_neue.f").read_text().replace("rtl/lanner_neue_ram.v", "../my/ram.v")
    ram = '`timescale 1ps/1ps\n`include "cell.vh"\n'
    write_files(tmp_path, {"ip/lanner_neue.f": listed, "my/ram.v": ram, "my/cell.vh": good})
    arguments = ["verify", "dense.lanner", "data.npz", "--rtl", ip, "--limit", 2, *how]
    assert command.lanner_json(*arguments, cwd=task)["mismatches"] == 0

    bad = good.replace("rdata <= words[addr]", "rdata <= #1 words[addr] ^ (WIDTH == 32) << 4")
    write_files(tmp_path, {"my/cell.vh": bad})
    failure = command.lanner(*arguments, cwd=task, code=1).stderr.splitlines()[-1]
    assert re.search(
        r"image data.npz\[\d+\], stage result packet, index \d+: expected \d+, got \d+", failure
    )


def test_changed_parameters_are_named(task):
    options = [f"--set={key}={value}" for key, value in SMALL["neue"].settings.items()]
    options += ["--limit", 1, "--simulator", "icarus"]
    printed = command.lanner("verify", "dense.lanner", "data.npz", *options, cwd=task).stdout
    assert "lanes=4" in printed and "weight_kib=8" in printed


def test_frames_of_an_aspect_that_the_detector_never_saw_are_refused_at_once(tmp_path):
    system, frames = system_case()
    np.savez(tmp_path / "wide.npz", images=frames.repeat(2, axis=2), labels=[0] * len(frames))
    detector = replace(system.sapphire, seen=Seen(aspects=(1.0, 1.0)))
    for model in (detector, replace(system, sapphire=detector)):
        with pytest.raises(lanner.InputError, match=r"an aspect of 2\.00.*--fit crop"):
            lanner.verify(model, tmp_path / "wide.npz", progress=lambda task, *_: pytest.fail(task))


def test_native_does_not_run_on_icarus(task):
    options = ["--backend", "native", "--simulator", "icarus"]
    assert "icarus" in command.refusal("verify", "tree.lanner", "data.npz", *options, cwd=task)
