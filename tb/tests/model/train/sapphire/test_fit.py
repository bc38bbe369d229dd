"""Training a detector: its threshold, its modes, and agreement with scikit-learn."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.svm import SVC

from lanner_model.data import Images
from lanner_model.evaluate.detection import choose_frames
from lanner_model.golden import sapphire as golden
from lanner_model.golden.sapphire import svm
from lanner_model.golden.sapphire.front import front_end
from lanner_model.reference.sapphire.svm import score as float_score
from lanner_model.train.sapphire.encode import design, encode
from lanner_model.train.sapphire.fit import check, fit
from lanner_model.train.sapphire.settings import FeatureSettings, SvmSettings
from lanner_spec.errors import InputError
from tests.support.scenes import SMALL, scenes

SHOWN = np.arange(300) % 2 == 0
SOURCE = Path("scenes")


@pytest.fixture(scope="module")
def encoded():
    return encode(Images(SOURCE, scenes(0, SHOWN, clarity=1)), SMALL)


@pytest.fixture(scope="module")
def unseen():
    return scenes(1, SHOWN, clarity=1)


def trained(encoded, **settings):
    return fit(encoded, SHOWN, "kite", SvmSettings(**settings))


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_coverage_holds_on_unseen_frames(encoded, unseen, coverage):
    detector = trained(encoded, coverage=coverage)
    sent, _ = golden.predict(detector.model, unseen)
    assert detector.validation.coverage >= coverage
    assert sent[SHOWN].mean() == pytest.approx(coverage, abs=0.15)
    assert sent[~SHOWN].mean() < sent[SHOWN].mean() - 0.3


@pytest.mark.parametrize("degree", [2, 3])
def test_machines_are_scikit_learns_up_to_the_bias(encoded, degree):
    detector = trained(encoded, kernel="polynomial", degree=degree, vector_bits=8)
    x = encoded.unit_vectors(np.arange(len(SHOWN)))
    for machine, rounded, peer in (
        (detector.linear, detector.model.linear, SVC(C=10, kernel="linear")),
        (
            detector.polynomial,
            detector.model.polynomial,
            SVC(C=10, kernel="poly", degree=degree, gamma=0.5, coef0=0.5),
        ),
    ):
        exact = float_score(machine, x)
        assert np.std(exact - peer.fit(x, SHOWN).decision_function(x)) < 0.01
        assert np.abs(svm.score(rounded, encoded.vectors) / 2**16 - exact).max() < 0.05


def test_band_decides_as_the_polynomial_for_less(encoded):
    band, always = (trained(encoded, kernel=kernel) for kernel in ("band", "polynomial"))
    assert (band.model.kernel, always.model.kernel) == ("band", "polynomial")
    assert band.validation.frames_transmitted == always.validation.frames_transmitted
    assert 0 < band.validation.polynomial_share < 0.8
    assert trained(encoded, kernel="linear").model.polynomial is None


def test_capped_machine_follows_the_whole_one(encoded):
    whole, capped = trained(encoded), trained(encoded, max_vectors=40)
    assert whole.model.polynomial.count > 60 and capped.model.polynomial.count == 40
    scores = [svm.score(each.model.polynomial, encoded.vectors) for each in (whole, capped)]
    assert np.corrcoef(scores)[0, 1] > 0.9


@pytest.mark.parametrize(
    "mode",
    [
        {"transform": "T1a", "pattern": "Rect", "position": False},
        {"transform": "T2a", "pattern": "S2", "passes": 3, "root": False},
        {"transform": "T2b", "pattern": "1r8s", "colour": "grey", "cell": 8, "patch": 32},
        {"pattern": "S3", "scale": 2, "size": (128, 96), "components": 1},
    ],
)
def test_training_sees_what_the_model_computes(mode):
    images, settings = Images(SOURCE, scenes(0, SHOWN[:10])), replace(SMALL, **mode)
    encoded = encode(images, settings)
    model = fit(encoded, SHOWN[:10], "kite", SvmSettings()).model
    computed = [frame.fisher for frame in golden.run(model, images.load(settings.size))]
    assert np.array_equal(computed, encoded.vectors)


def test_frames_without_corners():
    frames = scenes(0, SHOWN[:60])
    frames[1::6] = 128
    model = fit(encode(Images(SOURCE, frames), SMALL), SHOWN[:60], "kite", SvmSettings()).model
    assert not golden.predict(model, frames[1::6])[0].any()
    with pytest.raises(InputError, match="scenes: the frames have only 0 corners"):
        encode(Images(SOURCE, frames[1::6]), SMALL)


def test_sampling_keeps_the_rare_frames():
    positive = np.arange(1000) % 50 == 0
    chosen = choose_frames(positive, 100, seed=0)
    assert len(set(chosen)) == 100 and positive[chosen].sum() == 20
    assert np.array_equal(choose_frames(positive, 1000, seed=0), np.arange(1000))


@pytest.mark.parametrize(
    "setting",
    [
        {"scale": 3},
        {"size": (8, 8)},
        {"size": (9000, 96)},
        {"tile": 1},
        {"patch": 17},
        {"grid": 0},
        {"clip": 0.0},
        {"smoothing": float("nan")},
        {"passes": 9},
        {"components": 65},
        {"max_frames": 3},
    ],
)
def test_impossible_features(setting):
    with pytest.raises(InputError):
        design(replace(SMALL, **setting))


@pytest.mark.parametrize(
    "setting", [{"coverage": 90}, {"coverage": float("nan")}, {"degree": 4}, {"vector_bits": 3}]
)
def test_impossible_machines(setting):
    with pytest.raises(InputError, match="must be"):
        check(SvmSettings(**setting))


@pytest.mark.parametrize("size", [(640, 480), (1280, 720), (1920, 1080), (3840, 2160)])
def test_by_default_corners_are_found_down_to_the_bottom_of_the_frame(size):
    front, _ = design(FeatureSettings(size=size))
    blocks = np.random.default_rng(0).integers(0, 256, (size[1] // 20, size[0] // 20, 3), np.uint8)
    found = front_end(front, blocks.repeat(20, 0).repeat(20, 1))
    assert found.positions[:, 1].max() > 240
    assert size[0] > 1280 or (front.scale, front.tile) == (2, 16)


def test_a_frame_too_small_to_halve_is_taken_as_it_is():
    assert design(FeatureSettings(size=(28, 28)))[0].scale == 1
