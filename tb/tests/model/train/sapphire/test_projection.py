"""The E-block's projection: what it decorrelates, and what it passes on."""

import numpy as np
import pytest

from lanner_model.reference.sapphire.embed import embed
from lanner_model.train.sapphire.projection import fit_projection
from lanner_spec.sapphire.front import FrontConfig

FRONT = FrontConfig.design(grid=2, patch_colour=True)
POOLED, VALUES, LENGTH = 32, 37, 40


@pytest.fixture
def samples():
    rng = np.random.default_rng(0)
    values = rng.integers(0, 256, (2000, LENGTH))
    mixed = rng.normal(size=(2000, POOLED)) @ rng.normal(size=(POOLED, POOLED))
    values[:, :POOLED], values[:, VALUES:] = (128 + 7 * mixed).clip(0, 255), 0
    return values.astype(np.uint8)


def test_pooled_values_become_principal_components_and_the_rest_pass(samples):
    projected = embed(fit_projection(samples, FRONT, VALUES, 20), samples)
    assert np.abs(np.corrcoef(projected[:, :15].T) - np.eye(15)).max() < 0.02
    largest = np.linalg.eigvalsh(np.cov(samples[:, :POOLED].T))[::-1][:15]
    variances = projected[:, :15].var(axis=0)
    assert variances / variances.sum() == pytest.approx(largest / largest.sum(), rel=0.05)
    assert np.corrcoef(projected[:, 16], samples[:, 33])[0, 1] == pytest.approx(1)
    assert np.array_equal(projected[:, 18:], samples[:, 35:37])


def test_a_grey_camera_spends_no_dimension_on_colour(samples):
    samples[:, 33:35] = 128
    matrix, _ = fit_projection(samples, FRONT, VALUES, 20)
    assert not matrix[:, 33:35].any() and matrix[:, :POOLED].any(axis=1).sum() == 17


def test_a_short_descriptor_is_not_lengthened(samples):
    assert fit_projection(samples, FRONT, VALUES, 64).matrix.shape == (LENGTH, LENGTH)


def test_descriptors_that_are_all_alike_land_in_the_middle(samples):
    samples[:] = samples[0]
    assert embed(fit_projection(samples, FRONT, VALUES, 20), samples)[:, :18] == pytest.approx(128)
