"""`filter` with a plain tree, the change gate, and the camera that a recording stands for."""

import csv

import numpy as np
import pytest

import lanner
from lanner.filtering.camera import camera_for
from tests.support.command import lanner_json, refusal
from tests.support.scenes import write_video
from tests.support.tasks import stripes

# Three still scenes of 6 frames each, four times the size of the tree's images.
SCENES = ["red rows", "blue columns", "red rows"]
STILLS = stripes(SCENES, 1, seed=5, noise=10)[0].repeat(4, axis=1).repeat(4, axis=2)
FRAMES = STILLS.repeat(6, axis=0)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("still") / "clip.mkv", FRAMES)


def frames_with(column, out, value="1"):
    with (out / "scores.csv").open(encoding="utf-8", newline="") as file:
        return [int(row["frame"]) for row in csv.DictReader(file) if row[column] == value]


def test_a_plain_tree_sends_each_change_of_label_or_one_label(efficient, clip, tmp_path):
    result = lanner.filter_video(efficient.path, clip, tmp_path)
    assert frames_with("sent", tmp_path) == [0, 6, 12]
    assert result.computed_share == 1 and not frames_with("repeated", tmp_path)
    assert result.power.camera == "64x64 rgb565" and result.build.startswith("always_on")
    lanner.filter_video(efficient.path, clip, tmp_path, positive="Blue Columns")
    assert frames_with("sent", tmp_path) == list(range(6, 12))


def test_unchanged_frames_repeat_the_answer_for_less_power(efficient, clip, tmp_path):
    every = lanner.filter_video(efficient.path, clip, tmp_path / "every")
    options = "--skip-unchanged", "--gate-refresh", 4
    gated = lanner_json("filter", efficient.path, clip, "-o", tmp_path / "gated", *options)
    assert frames_with("repeated", tmp_path / "gated", "0") == [0, 4, 6, 10, 12, 16]
    assert frames_with("label", tmp_path / "gated", "blue columns") == list(range(6, 12))
    assert gated["computed_share"] == pytest.approx(1 / 3)
    parts = gated["power"]["parts_uw"]
    assert parts["engine"] == pytest.approx(every.power.parts_uw["engine"] / 3)
    assert parts["input"] > every.power.parts_uw["input"]
    assert sum(parts.values()) == pytest.approx(gated["average_power_uw"])


def test_without_a_frame_buffer_the_gate_is_a_frame_late(efficient, clip, tmp_path):
    build = lanner.BuildChoice(settings={"buffer_side": 0})
    lanner.filter_video(efficient.path, clip, tmp_path, skip_unchanged=True, build=build)
    assert frames_with("repeated", tmp_path, "0") == [0, 7, 13]
    assert frames_with("label", tmp_path, "blue columns") == list(range(7, 13))


def test_another_camera_changes_only_the_power(efficient, clip, tmp_path):
    own = lanner.filter_video(efficient.path, clip, tmp_path / "own")
    device = lanner.Device(camera=lanner.Camera((320, 240), "grey"))
    other = lanner.filter_video(efficient.path, clip, tmp_path / "other", device=device)
    assert other.average_power_uw > own.average_power_uw and other.energy_uj == own.energy_uj
    none = lanner.filter_video(efficient.path, clip, tmp_path, build=lanner.BuildChoice("default"))
    assert none.power.camera is None and none.average_power_uw > other.average_power_uw


def test_the_gates_settings_need_the_gate(efficient, clip, tmp_path):
    cause = refusal("filter", efficient.path, clip, "-o", tmp_path, "--gate-threshold", 3)
    assert "need --skip-unchanged" in cause


@pytest.mark.parametrize(
    ("frame", "model", "size"),
    [((768, 432), (96, 96), (768, 432)), ((480, 600), (640, 480), (640, 600)),
     ((8000, 6000), (16, 64), (2047, 4095))],
)  # fmt: skip
def test_every_recording_stands_for_a_camera_that_works(frame, model, size):
    camera = camera_for(frame, model, 30)
    camera.check_gives(model)
    assert camera.size == size and camera.readout_seconds < 1 / 30
    assert (camera.pixel_mhz is None) == (np.prod(size) < 10**6)
