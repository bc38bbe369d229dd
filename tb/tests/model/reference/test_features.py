"""Outside libraries pin the float reference, and a bound ties the golden model to it."""

import colorsys

import numpy as np
import pytest
from skimage import data
from skimage.filters import gabor_kernel
from skimage.measure import block_reduce

from lanner_model.golden import features as golden
from lanner_model.reference import features as reference
from lanner_model.reference.features.colour import colours
from lanner_model.reference.features.gabor import kernels
from lanner_spec.neue.features import (
    GABOR_SIGMA,
    GABOR_WAVELENGTH,
    Feature,
    feature_shape,
    paper_features,
)
from tests.support.feature_cases import random_feature, varied_images


def test_colours_are_hsv_as_colorsys_has_it():
    pixels = np.random.default_rng(0).integers(0, 256, (500, 3))
    for pixel, shares in zip(pixels, colours(pixels.astype(float)) / 255, strict=True):
        hue, saturation, value = colorsys.rgb_to_hsv(*pixel / 255)
        sector, past = divmod(6 * hue, 1)
        want = np.array([0] * 6 + [value * (1 - saturation), 1 - value])
        want[[int(sector), int(sector + 1) % 6]] = value * saturation * np.array([1 - past, past])
        assert shares == pytest.approx(want)


@pytest.mark.parametrize("orientation", range(4))
def test_kernels_are_scikit_images(orientation):
    full = gabor_kernel(
        1 / GABOR_WAVELENGTH, orientation * np.pi / 4, sigma_x=GABOR_SIGMA, sigma_y=GABOR_SIGMA
    )
    y, x = np.array(full.shape) // 2
    taps = full[y - 1 : y + 2, x - 1 : x + 2]
    without_dc = taps.real - abs(taps) * taps.real.sum() / abs(taps).sum()
    for ours, theirs in zip(kernels(orientation), (taps.imag, without_dc), strict=True):
        assert ours == pytest.approx(2 * theirs / theirs.max())


def test_pooled_pixels_are_block_means():
    image = data.astronaut()[:32, :64]
    found = reference.extract(image[None], ["pooled-grid4"])["pooled-grid4"][0]
    assert found.swapaxes(0, 1) == pytest.approx(block_reduce(image, (8, 16, 1), np.mean))


@pytest.mark.parametrize("level", range(4))
@pytest.mark.parametrize("orientation", range(4))
def test_a_grating_excites_its_own_orientation_and_scale(orientation, level):
    y, x = np.indices((128, 128))
    angle = orientation * np.pi / 4
    phase = 2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / (GABOR_WAVELENGTH * 2**level)
    image = (128 + 60 * np.sin(phase)).astype(np.uint8)[None, ..., None].repeat(3, 3)
    names = [f"magnitude-grid2-level{k}" for k in range(4)]
    found = np.array([f.mean((0, 1, 2)) for f in golden.extract(image, names).values()])
    assert np.unravel_index(found.argmax(), found.shape) == (level, orientation)


def test_golden_is_within_its_bound():
    """The bounds of docs/features.md. The square root is undone: it is steepest at zero."""
    rng = np.random.default_rng(0)
    for _ in range(200):
        size = tuple(rng.integers(1, 64, 2).tolist())
        feature, images = random_feature(rng, size), varied_images(rng, size, 5)
        got = golden.extract(images, [feature.name])[feature.name].astype(float)
        want = reference.extract(images, [feature.name])[feature.name]
        assert got.shape == want.shape == (5, *feature.shape(size))
        if not feature.texture:
            assert abs(got - want).max() <= (1.75 if feature.only == "grey" else 1 + 1e-9)
            continue
        bound = 33 if feature.kind == "magnitude" else 25
        assert (want**2 / 128 > got**2 / 128 - bound).all()
        assert (want**2 / 128 < (got + 1) ** 2 / 128 + bound).all()


def test_golden_is_close_on_a_photograph():
    images = data.astronaut()[:500, :450].reshape(10, 50, 6, 75, 3).swapaxes(1, 2)
    images = images.reshape(-1, 50, 75, 3)  # several of the golden model's chunks
    names = [f"gabor-grid2-level{level}" for level in range(4)]
    got, want = golden.extract(images, names), reference.extract(images, names)
    assert max(abs(got[name] - want[name]).mean() for name in names) < 1


def test_names_round_trip():
    rng = np.random.default_rng(0)
    for _ in range(200):
        feature = random_feature(rng, (64, 64))
        assert Feature.parse(feature.name) == feature


def test_the_paper_has_twelve_candidates():
    assert [len(names) for names in paper_features((32, 32)).values()] == [1] * 8 + [4] * 4


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [
        ("sift", (32, 32), "kind"),
        ("colour-grid0", (32, 32), "grid"),
        ("colour-level1", (32, 32), "level"),
        ("colour-45deg", (32, 32), "45deg"),
        ("colour-odd", (32, 32), "odd"),
        ("gabor-stride3", (32, 32), "stride"),
        ("gabor-grid2-grid4", (32, 32), "repeated"),
        ("gabor-level3", (32, 7), "from 8 to 255"),
        ("gabor", (256, 32), "to 255"),
        ("pooled-grid1", (65, 64), "raise its stride"),
    ],
)
def test_refusals(name, size, cause):
    with pytest.raises(ValueError, match=cause):
        feature_shape(name, size)
