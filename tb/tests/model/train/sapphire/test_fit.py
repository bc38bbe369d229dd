"""Training a detector: its threshold, its modes, and agreement with scikit-learn."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC

from lanner_model.data import Images
from lanner_model.golden import sapphire as golden
from lanner_model.golden.sapphire import svm
from lanner_model.reference.sapphire.svm import score as float_score
from lanner_model.train.sapphire.encode import encode
from lanner_model.train.sapphire.fit import fit
from lanner_model.train.sapphire.machines import LinearLearner, check, folds_of
from lanner_model.train.sapphire.settings import SvmSettings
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
    return fit(encoded, {"kite": SHOWN}, SvmSettings(**settings))


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_coverage_holds_on_unseen_frames(encoded, unseen, coverage):
    detector = trained(encoded, coverage=coverage)
    sent, _ = golden.predict(detector.model, unseen)
    assert detector.validation.coverage >= coverage
    assert sent[SHOWN].mean() == pytest.approx(coverage, abs=0.15)
    assert sent[~SHOWN].mean() < sent[SHOWN].mean() - 0.3


@pytest.mark.parametrize(
    ("settings", "function"),
    [
        ({"kernel": "polynomial", "degree": 2}, {"kernel": "poly", "degree": 2, "gamma": 0.5}),
        ({"kernel": "polynomial", "degree": 3}, {"kernel": "poly", "degree": 3, "gamma": 0.5}),
        ({"kernel": "rbf", "gamma": 1.5}, {"kernel": "rbf", "gamma": 1.5}),
    ],
)
def test_machines_are_scikit_learns_up_to_the_bias(encoded, settings, function):
    detector = trained(encoded, penalty=10, vector_bits=8, **settings)
    assert detector.model.kernel == settings["kernel"]
    x = encoded[0].vectors / detector.model.mixture.fisher_unit
    exact, peer = float_score(detector.polynomial, x), SVC(C=10, coef0=0.5, **function)
    assert np.std(exact - peer.fit(x, SHOWN).decision_function(x)) < 0.01
    rounded = svm.score(detector.model.polynomial, encoded[0].vectors)
    assert np.abs(rounded / 2**16 - exact).max() < 0.05


def test_the_linear_machine_and_its_validation_are_scikit_learns_ridge(encoded):
    unit = encoded[0].encoder.mixture.fisher_unit
    x, y = np.column_stack([encoded[0].vectors / unit, np.ones(len(SHOWN))]), 2 * SHOWN - 1
    peer = Ridge(alpha=2, fit_intercept=False)
    machine, scores = LinearLearner(encoded[0], SvmSettings(penalty=2)).fit(SHOWN)
    assert float_score(machine, x[:, :-1]) == pytest.approx(peer.fit(x, y).predict(x), abs=1e-6)
    unseen = cross_val_predict(peer, x, y, cv=PredefinedSplit(folds_of(SHOWN)))
    assert scores / 2**16 == pytest.approx(unseen, abs=0.03)


def test_band_decides_as_the_polynomial_for_less(encoded):
    band, always = (trained(encoded, kernel=kernel) for kernel in ("band", "polynomial"))
    assert (band.model.kernel, always.model.kernel) == ("band", "polynomial")
    assert band.validation.frames_transmitted == always.validation.frames_transmitted
    assert 0 < band.validation.polynomial_share < 0.8
    assert trained(encoded).model.polynomial is None


def test_capped_machine_follows_the_whole_one(encoded):
    whole, capped = (trained(encoded, kernel="band", max_vectors=most) for most in (448, 140))
    assert whole.model.polynomial.count > 210 and capped.model.polynomial.count == 140
    scores = [svm.score(each.model.polynomial, encoded[0].vectors) for each in (whole, capped)]
    assert np.corrcoef(scores)[0, 1] > 0.9


@pytest.mark.parametrize(
    "mode",
    [
        {"transform": "T1a", "pattern": "Rect", "position": False},
        {"transform": "T2a", "pattern": "S2", "passes": 3, "root": False},
        {"transform": "T2b", "pattern": "1r8s", "colour": "grey", "cell": 8, "patch": 32},
        {"transform": "T3", "embedding": 0, "position": True},
        {"transform": "T4", "patch_colour": False, "grid": 1},
        {"pattern": "S3", "scale": 2, "size": (128, 96), "components": 1},
    ],
)
def test_training_sees_what_the_model_computes(mode):
    images, settings = Images(SOURCE, scenes(0, SHOWN[:10])), replace(SMALL, **mode)
    for encoded in encode(images, settings):
        model = fit([encoded], {"kite": SHOWN[:10]}, SvmSettings()).model
        computed = [frame.fisher for frame in golden.run(model, images.load(settings.size))]
        assert np.array_equal(computed, encoded.vectors)


def test_frames_without_corners():
    frames = scenes(0, SHOWN[:60])
    frames[1::6] = 128
    model = fit(encode(Images(SOURCE, frames), SMALL), {"kite": SHOWN[:60]}, SvmSettings()).model
    assert not golden.predict(model, frames[1::6])[0].any()
    with pytest.raises(InputError, match="scenes: the frames have only 0 corners"):
        encode(Images(SOURCE, frames[1::6]), SMALL)


def test_each_of_several_objects_gets_the_machine_that_it_would_get_alone(encoded):
    shown = {"kite": SHOWN, "early": np.arange(len(SHOWN)) < 100}
    both = fit(encoded, shown, SvmSettings())
    for name, positive in shown.items():
        alone = fit(encoded, {name: positive}, SvmSettings())
        assert both.objects[name] == alone.validation
        scores = (svm.score(each.model.objects[name], encoded[0].vectors) for each in (both, alone))
        assert np.array_equal(*scores)
    each = [own.frames_transmitted for own in both.objects.values()]
    assert each[0] < both.validation.frames_transmitted == pytest.approx(np.mean(each))


def test_the_position_is_kept_where_only_it_tells_the_frames_apart():
    frames, right = scenes(0, SHOWN[:60], clarity=0), SHOWN[:60]
    frames[right, :, :48] = frames[~right, :, 48:] = 128
    frames[right] = np.roll(frames[right], -8, axis=2)
    frames[~right] = np.roll(frames[~right], 8, axis=2)
    encodings = encode(Images(SOURCE, frames), replace(SMALL, position=None))
    assert [each.encoder.normalisation.position for each in encodings] == [True, False]
    for order in (encodings, encodings[::-1]):
        assert fit(order, {"right": right}, SvmSettings()).model.normalisation.position


@pytest.mark.parametrize(
    "setting",
    [{"coverage": 90}, {"coverage": float("nan")}, {"degree": 4}, {"vector_bits": 3}, {"gamma": 0}],
)
def test_impossible_machines(setting):
    with pytest.raises(InputError, match="must be"):
        check(SvmSettings(**setting))
