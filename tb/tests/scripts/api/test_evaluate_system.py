"""`merge`, `predict` and `evaluate` on a system model."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from lanner.api.evaluate_sapphire import evaluate_sapphire
from lanner.api.evaluate_system import evaluate_system
from lanner_model.golden import falcon, sapphire
from lanner_model.golden import system as golden
from lanner_model.models.file import save_model
from tests.support.command import lanner, lanner_json
from tests.support.system_models import system_case


@pytest.fixture
def case(tmp_path):
    """A folder in which each frame's class is the tree's answer, and a detector for one class."""
    model, frames = system_case()
    labels, _ = falcon.predict(model.falcon, golden.downscale(frames, model.falcon.size))
    for number, (frame, label) in enumerate(zip(frames, labels, strict=True)):
        (tmp_path / "data" / model.classes[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(frame).save(tmp_path / "data" / model.classes[label] / f"{number}.png")
    detector = replace(model.sapphire, positive=model.classes[labels[0]])
    return replace(model, sapphire=detector), frames, tmp_path / "data"


def test_each_camera_follows_equation_14(case):
    model, frames, data = case
    result, detector = evaluate_system(model, data), evaluate_sapphire(model.sapphire, data)
    cameras = result.cameras
    for camera in cameras.values():
        spent = 1.7 + camera.energy_uj / 1000 + camera.frames_transmitted * (8 + 66)
        assert camera.system_energy_gain == pytest.approx(75.7 / spent)
    assert cameras["sapphire_alone"].system_energy_gain == detector.system_energy_gain
    assert cameras["neue_alone"].frames_transmitted == pytest.approx(0.05)
    assert cameras["both"].frames_transmitted == pytest.approx(detector.frames_transmitted)
    assert cameras["both_agree"].frames_transmitted == pytest.approx(0.05 * detector.coverage)
    parts = result.energy_parts_uj
    assert detector.energy_uj < result.energy_uj == pytest.approx(sum(parts.values()))
    assert parts["sapphire"] == pytest.approx(detector.energy_uj, rel=0.05)
    assert 0 < parts["neue"] < cameras["neue_alone"].energy_uj
    assert result.frames_transmitted_at_90 == detector.frames_transmitted_at_90
    assert (result.accuracy, result.named) == (1, sapphire.predict(model.sapphire, frames)[0].sum())


def test_a_tree_without_the_class_cannot_filter(case):
    model, _, data = case
    paths = sorted(data.glob("*/*.png"))
    rows = [f"{path.relative_to(data)},{number % 2}" for number, path in enumerate(paths)]
    (data / "frames.csv").write_text("\n".join(["path,zebra", *rows]))
    model = replace(model, sapphire=replace(model.sapphire, positive="zebra"))
    result = evaluate_system(model, data / "frames.csv")
    assert result.cameras["neue_alone"].frames_transmitted == pytest.approx(1)
    assert "both_agree" not in result.cameras
    assert result.accuracy is None


def test_the_commands(case, tmp_path):
    model, frames, data = case
    tree, detector, merged = (tmp_path / f"{name}.lanner" for name in ("tree", "detector", "both"))
    save_model(model.falcon, tree)
    save_model(model.sapphire, detector)
    lanner("merge", tree, detector, "-o", merged)
    paths = sorted(data.glob("*/*.png"), key=lambda path: int(path.stem))
    said = [row["label"] for row in lanner_json("predict", merged, *paths)]
    assert said == np.array(model.classes)[golden.predict(model, frames)[0]].tolist()
    assert "Both agree" in lanner("evaluate", merged, data).stdout


@pytest.mark.parametrize("fps", [1, 20])
def test_battery_life_counts_the_idle_cores(case, tmp_path, fps):
    model, frames, data = case
    save_model(model, tmp_path / "both.lanner")
    result = lanner_json("evaluate", tmp_path / "both.lanner", data, "--fps", fps)
    assert result["images"] == len(frames)
    both = result["cameras"]["both"]
    frame_mj = 1.7 + both["frames_transmitted"] * (8 + 66)
    power_mw = fps * frame_mj + result["average_power_uw"] / 1000
    assert result["average_power_uw"] > result["idle_power_uw"] > 1000
    assert both["battery_hours"] == pytest.approx(500 * 3.7 / power_mw, rel=1e-3)
