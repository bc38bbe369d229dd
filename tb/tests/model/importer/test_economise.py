"""Precision is traded for zeros only as far as the tolerance allows, on other images too."""

import numpy as np
import pytest
from scipy.stats import norm

from lanner.api.import_network import import_network
from lanner_model.golden import falcon as golden
from lanner_model.importer.economise import economise, expected_changes
from lanner_model.importer.tflite_file import read_tflite
from lanner_spec.errors import InputError
from lanner_spec.neue.formats import Pooling
from lanner_tb.cores.neue.trees import IDENTITY, Maker
from tests.model.importer.lite import mobilenet
from tests.model.importer.networks import tints

IMAGES, OTHERS = tints(0, 500)[0], tints(1, 2000)[0]


@pytest.fixture(scope="module")
def model():
    make = Maker(0, IMAGES)
    hidden = make.conv(make.conv("pixels", 3, 16), 3, 16)
    make.dense(make.conv(hidden, 1, 16, pool=(4, 4), pooling=Pooling.AVERAGE), 3, IDENTITY)
    return make.model([make.node()])


def anything(answers):
    return True


def test_it_makes_zeros_and_keeps_its_tolerance_on_other_images(model):
    cheap = economise(model, IMAGES, 0.04, anything)
    (before,), (after,) = (golden.run(each, OTHERS[:1000]) for each in (model, cheap))
    first = model.layers[0].name
    assert np.count_nonzero(after.tensors[first]) < 0.97 * np.count_nonzero(before.tensors[first])
    assert np.abs(cheap.layers[1].weights).max() <= 15
    assert 0 < (before.labels != after.labels).mean() <= 0.04


@pytest.mark.parametrize(
    ("count", "tolerance", "accept"),
    [(500, 0, anything), (20, 0.04, anything), (500, 0.04, lambda answers: False)],
    ids=["no tolerance", "few images", "refused"],
)
def test_otherwise_the_model_is_left_alone(model, count, tolerance, accept):
    assert economise(model, IMAGES[:count], tolerance, accept) is model


def test_the_expected_changes_are_those_of_gaussian_noise():
    rng = np.random.default_rng(0)
    exact = np.tile([0.0, 1.5], (4000, 1))
    noisy = exact + rng.normal(size=(4000, 1)) * [0, 1]
    assert expected_changes(exact, noisy) == pytest.approx(norm.cdf(-1.5), rel=0.1)


@pytest.mark.parametrize(("dtype", "quantised"), [(np.int8, True), (np.float32, False)])
def test_only_a_quantised_file_has_a_tolerance_by_default(tmp_path, dtype, quantised):
    assert read_tflite(mobilenet(dtype).save(tmp_path / "n")).quantised is quantised


def test_a_tolerance_past_the_checks_limit_is_refused(tmp_path):
    with pytest.raises(InputError, match="--tolerance is a share from 0 to"):
        import_network(tmp_path / "n", tmp_path / "data", tmp_path / "m", tolerance=3.5)
