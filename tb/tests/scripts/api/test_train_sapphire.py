"""`train sapphire`: what it refuses, what it reports, and its use of a validation part."""

import numpy as np
import pytest

import lanner
from lanner.cli.views.train_sapphire import show_training
from lanner_spec.errors import InputError
from tests.support import command
from tests.support.scenes import SMALL, write_npz


def test_a_coverage_that_six_positives_cannot_support_is_refused(tmp_path):
    data, model = write_npz(tmp_path / "d.npz", 0, positives=6), tmp_path / "m.lanner"
    options = "--positive", "kite", "--coverage", 0.99, "-o", model
    line = command.refusal("train", "sapphire", data, *options)
    assert "needs 99 positive images, and there are 6" in line and not model.exists()


def test_the_summary_has_the_classes_and_the_coverages_interval(tmp_path, capsys):
    data, found = write_npz(tmp_path / "d.npz", 0), []
    result = lanner.train_sapphire(data, "kite", tmp_path / "m", features=SMALL, found=found.append)
    assert found == [{"kite": 30, "street": 50}]
    (kite, street), (low, high) = result.classes, result.coverage_interval
    assert low < kite.recall == result.validation.coverage <= high
    sent = 0.05 * kite.recall + 0.95 * (1 - street.recall)
    assert result.validation.frames_transmitted == pytest.approx(sent)
    show_training(result)
    assert f"{low:.1%} to {high:.1%}" in capsys.readouterr().out


def test_the_val_part_sets_the_threshold(tmp_path):
    (data := tmp_path / "data").mkdir()
    write_npz(data / "train.npz", 0)
    val = write_npz(data / "val.npz", 1, positives=20, negatives=25)
    half = lanner.SvmSettings(coverage=0.5)
    result = lanner.train_sapphire(data, "kite", tmp_path / "m", features=SMALL, svm=half)
    assert result.val_images == 45
    measured = lanner.evaluate_sapphire(result.model, val)
    assert np.isclose(measured.coverage, result.validation.coverage) and measured.coverage < 1
    with pytest.raises(InputError, match=r"val.npz: .* needs 49 positive images, and there are 20"):
        lanner.train_sapphire(data, "kite", tmp_path / "m", svm=lanner.SvmSettings(coverage=0.98))


def test_a_grey_camera_takes_only_a_detector_that_learnt_no_colours(tmp_path):
    colour, grey = write_npz(tmp_path / "colour.npz", 0), tmp_path / "grey.npz"
    with np.load(colour) as arrays:
        np.savez(grey, images=arrays["images"][..., 1], labels=arrays["labels"])
    device = lanner.Device(camera=lanner.Camera(SMALL.size, format="grey"))
    lanner.train_sapphire(grey, "kite", tmp_path / "m", features=SMALL)
    assert lanner.evaluate(tmp_path / "m", grey, device=device).frames_transmitted < 0.2
    lanner.train_sapphire(colour, "kite", tmp_path / "m", features=SMALL)
    with pytest.raises(InputError, match="a grey camera lacks"):
        lanner.evaluate(tmp_path / "m", colour, device=device)
