"""The float front end against outside libraries, and the golden model against it."""

import cv2
import numpy as np
import pytest
from scipy import ndimage, signal
from skimage.feature import peak_local_max
from skimage.filters import difference_of_gaussians

from lanner_model.golden.sapphire import daisy, ipd
from lanner_model.golden.sapphire.front import checksum, front_end
from lanner_model.reference.sapphire import colour as float_colour
from lanner_model.reference.sapphire import daisy as float_daisy
from lanner_model.reference.sapphire import front as reference
from lanner_model.reference.sapphire import ipd as float_ipd
from lanner_spec.sapphire import filters
from lanner_spec.sapphire.front import FrontConfig
from lanner_spec.sapphire.front_formats import AXIS, TRANSFORMS
from lanner_spec.sapphire.patterns import PATTERNS, gaussian_kernel
from tests.support import front_cases as cases

SIZE = (128, 96)
SCENE = cases.scene(SIZE)
GREY = np.ascontiguousarray(SCENE[..., 1])
FRAMES = cases.hard_frames(FrontConfig.design(scale=1), SIZE)


@pytest.mark.parametrize("scale", [1, 2, 4])
def test_scaling_matches_opencv(scale):
    grey = cv2.cvtColor(SCENE.astype(np.float32), cv2.COLOR_RGB2GRAY)
    theirs = cv2.resize(grey, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
    assert float_ipd.scale(FrontConfig.design(scale=scale), SCENE) == pytest.approx(
        theirs, abs=1e-3
    )


def test_corner_measure_matches_opencv():
    values = cv2.cornerEigenValsAndVecs(GREY, 3, ksize=1)[2:-2, 2:-2, :2].astype(float)
    first, second = np.moveaxis(values * (3 * 255) ** 2, 2, 0)
    theirs = 2 * first * second / (first + second + 1)
    assert theirs.max() > 10_000
    assert np.all(np.abs(float_ipd.harris(GREY) - theirs) <= 1e-5 * (first + second) + 1e-6)


def test_suppression_matches_scikit_image():
    response = np.random.default_rng(0).random((40, 50))
    theirs = peak_local_max(response, threshold_abs=0.8, exclude_border=1) - 1
    assert np.argwhere(float_ipd.suppress(response, 0.8)).tolist() == sorted(theirs.tolist())


@pytest.mark.parametrize(("sigma", "size"), [(0.8, 3), (1.0, 5), (1.5, 8), (2.0, 9)])
def test_gaussian_taps_match_opencv(sigma, size):
    line = cv2.getGaussianKernel(size, sigma)
    taps = gaussian_kernel(sigma, size)
    assert np.abs(taps - 256 * line * line.T).max() < 3
    assert 252 <= taps.sum() <= 256
    assert np.array_equal(taps, taps.T) and np.array_equal(taps, np.flip(taps))


def test_smoothing_matches_opencv():
    taps = np.random.default_rng(0).integers(0, 10, (5, 5))
    theirs = cv2.filter2D(GREY.astype(float), -1, taps / 256)[2:-2, 2:-2]
    assert float_daisy.smooth(GREY, taps) == pytest.approx(theirs)


def test_transforms_follow_the_paper():
    dx, dy = (cv2.Sobel(GREY, cv2.CV_64F, k, 1 - k, ksize=1)[1:-1, 1:-1] for k in (1, 0))
    parts = [dx, dy, (dx + dy) / np.sqrt(2), (dy - dx) / np.sqrt(2)]
    rectified = np.stack([np.abs(d) + sign * d for d in parts for sign in (-1, 1)], 2)
    assert np.allclose(2 * float_daisy.transform(GREY, "T2b"), rectified)
    assert np.allclose(2 * float_daisy.transform(GREY, "T2a"), rectified[..., :4])
    for mode, bins in (("T1a", 4), ("T1b", 8)):
        place = np.arctan2(dy, dx) / (2 * np.pi) * bins
        below, share = np.floor(place)[..., None], (place % 1)[..., None]
        direction = float_daisy.BIN_DIRECTIONS[:bins] * bins // 8
        split = (below % bins == direction) * (1 - share) + (
            (below + 1) % bins == direction
        ) * share
        assert np.allclose(float_daisy.transform(GREY, mode), np.hypot(dx, dy)[..., None] * split)


def responses(image, mode):
    """The signed response on each axis, as [axes, h, w]."""
    bins = np.moveaxis(float_daisy.transform(image, mode), 2, 0)
    return bins[1::2] - bins[::2]


def test_t3_matches_scipys_second_derivative_and_its_hilbert_transform():
    image = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 100, (64, 64)), 1)
    for axis, (even, odd) in zip((1, 0), responses(image, "T3").reshape(2, 2, 60, 60), strict=True):
        second = ndimage.gaussian_filter(image, filters.STEERABLE_SIGMA, (2 - 2 * axis, 2 * axis))
        pair = signal.hilbert(second, axis=axis)[8:-8, 8:-8] * 2.3
        assert np.std(even[6:-6, 6:-6] - pair.real) < 0.1 * np.std(pair.real)
        assert np.std(odd[6:-6, 6:-6] + pair.imag) < 0.3 * np.std(pair.imag)


def test_t4_matches_scikit_image():
    image, (fine, coarse) = GREY.astype(float), filters.DOG_SIGMAS
    for ours, sigmas in zip(responses(image, "T4"), ((0, fine), (fine, coarse)), strict=True):
        theirs = difference_of_gaussians(image, *sigmas)[2:-2, 2:-2]
        assert np.std(ours / filters.GAIN - theirs) < 0.1 * np.std(theirs)


@pytest.mark.parametrize("mode", filters.FILTERS)
def test_filter_bound(mode):
    """The frames end with the windows that give each filter's largest and smallest response."""
    extremes = [(sign * taps > 0) * 255 for taps in filters.FILTERS[mode] for sign in (-1, 1)]
    for grey in [*(frame[..., 0] for frame in FRAMES), *extremes]:
        axes = daisy.transform(2 * grey.astype(np.int16), mode)
        assert np.abs(axes).max() <= AXIS.max
        assert np.abs(reference.as_bins(axes) - float_daisy.transform(grey, mode)).max() <= 0.25


def test_colours_match_opencv():
    """On a smooth frame, since the pixels are sampled. The patches hang over every edge."""
    config = FrontConfig.design(scale=1, kernel_size=1, patch=32, cell=8, patch_colour=True)
    frame = ndimage.gaussian_filter(SCENE, (6, 6, 0))
    corners = np.array([(3, 3), (60, 50), (124, 30), (40, 92)])
    planes = cv2.cvtColor(frame.astype(np.float32), cv2.COLOR_RGB2YCrCb)[2:, 2:]
    starts = float_daisy.patch_starts(config, corners)
    means = [cv2.mean(planes[max(y, 0) : y + 31, max(x, 0) : x + 31])[:3] for x, y in starts]
    theirs = (np.array(means) - (0, 0.5, 0.5)) * (1, 2 / 0.713, 2 / 0.564) + (0, 128, 128)
    assert np.ptp(theirs, axis=0).min() > 20
    assert float_colour.colours(config, frame, corners) == pytest.approx(theirs, abs=2)


@pytest.mark.parametrize("seed", range(12))
def test_colour_bound(seed):
    config = cases.random_config(seed).model_copy(update={"patch_colour": True})
    frame = cases.scene((131, 97), seed)
    result = front_end(config, frame)
    error = np.abs(result.colours - float_colour.colours(config, frame, result.corners))
    assert len(error) and np.all(error <= (2, 4, 4))


def test_opponent_colours_saturate():
    config = FrontConfig.design(scale=1, patch_colour=True)
    for channel, opponents in ((1, [0, 0]), (0, [255, 0])):
        frame = cases.flat(SIZE, 0)
        frame[..., channel] = cases.noise(SIZE)[..., 0] // 8 + 224
        assert np.unique(front_end(config, frame).colours[:, 1:], axis=0).tolist() == [opponents]


@pytest.mark.parametrize("frame", FRAMES)
def test_input_detector_and_smoothing_bounds(frame):
    for scale in (1, 2, 4):
        config = FrontConfig.design(scale=scale)
        assert np.abs(ipd.scale(config, frame) - float_ipd.scale(config, frame)).max() <= 1.5
    grey = frame[..., 0]
    xx, yy, _ = float_ipd.tensor(grey)
    response = ipd.harris(grey)
    assert np.all(np.abs(response - float_ipd.harris(grey)) <= 1 + (xx + yy) / 512)
    for tile, threshold in ((8, 0), (22, 500)):
        peaks = ipd.suppress(response, threshold)
        assert np.array_equal(peaks, float_ipd.suppress(response, threshold))
        assert np.array_equal(ipd.strongest(peaks, tile), float_ipd.strongest(peaks, tile))
    taps = cases.random_config(0).taps
    assert np.abs(daisy.smooth(grey, taps) / 2 - float_daisy.smooth(grey, taps)).max() <= 0.25


@pytest.mark.parametrize(
    ("mode", "share", "levels"),
    [("T1a", 0.02, 0.5), ("T1b", 0.025, 0.5), ("T2a", 0, 1e-9), ("T2b", 0, 0.3)],
)
def test_transform_bound_for_every_gradient(mode, share, levels):
    """Every size of gradient in one quadrant, and a sample in the others."""
    whole, sample = np.mgrid[:511, :511], np.mgrid[-510:511:5, -510:511:5]
    dx, dy = np.concatenate([whole.reshape(2, -1), sample.reshape(2, -1)], 1)
    crosses = np.zeros((3, len(dx), 3), np.int16)
    crosses[1, :, 0], crosses[1, :, 2] = np.maximum(-dx, 0), np.maximum(dx, 0)
    crosses[0, :, 1], crosses[2, :, 1] = np.maximum(-dy, 0), np.maximum(dy, 0)
    image = crosses.reshape(3, -1)
    error = reference.as_bins(daisy.transform(image, mode)) - float_daisy.transform(image / 2, mode)
    assert np.all(np.abs(error[0, ::3]).max(1) <= levels + share * np.hypot(dx, dy) / 2)


@pytest.mark.parametrize(
    "config",
    [
        *(FrontConfig.design(scale=1, pattern=name, patch=32) for name in PATTERNS),
        *(cases.random_config(seed, 9) for seed in range(8)),
    ],
)
def test_shared_sums_equal_pooling_each_patch(config):
    for frame in FRAMES[::2]:
        result = front_end(config, frame)
        axes = daisy.transform(
            daisy.smooth(ipd.scale(config, frame), config.taps), config.transform
        )
        exact = float_daisy.pool(config, reference.as_bins(axes), result.corners)
        bound = 0.5 + 0.5 * config.weights.sum((1, 2)).repeat(config.bins) / 256
        assert np.all(np.abs(result.pooled - exact * reference.POOLED_UNIT) <= bound)


@pytest.mark.parametrize("mode", TRANSFORMS)
def test_whole_front_ends_agree(mode):
    config, frame = FrontConfig.design(transform=mode), cases.scene((320, 240))
    result = front_end(config, frame)
    corners, pooled, positions = reference.front_end(config, frame)
    ours, theirs = np.nonzero((result.corners[:, None, :2] == corners[None, :, :2]).all(2))
    assert len(ours) >= 0.9 * max(len(corners), len(result.corners)) > 50
    error = np.linalg.norm(result.pooled[ours] - pooled[theirs], axis=1)
    assert np.all(error <= 0.03 * np.linalg.norm(pooled[theirs], axis=1))
    assert np.array_equal(result.positions[ours], np.floor(positions[theirs]))
    errors = reference.front_errors(config, frame)
    assert 0 < max(errors.values()) < 0.025


def test_flat_frame_has_no_points():
    config = FrontConfig.design(threshold=0)
    result = front_end(config, cases.flat(SIZE))
    assert result.pooled.shape == (0, config.dimensions) and result.checksums == (0, 0)


def test_checkerboard_gives_each_tile_its_first_plateau():
    corners = front_end(FrontConfig.design(scale=1), cases.checkerboard((96, 96), 8)).corners
    assert corners[:, :2].tolist() == [[x, y] for y in range(7, 96, 16) for x in range(7, 96, 16)]


def test_noise_gives_one_point_a_tile_up_to_the_limit():
    config, frame = FrontConfig.design(scale=1), cases.noise((102, 70))
    corners = front_end(config, frame).corners
    assert len(corners) == config.most_points((102, 70)) == 24
    limited = FrontConfig.design(scale=1, max_points=7)
    assert np.array_equal(front_end(limited, frame).corners, corners[:7])


def test_corners_are_found_up_to_three_pixels_from_the_edge():
    config, inside = FrontConfig.design(scale=1), [[3, 3], [124, 3], [3, 92], [124, 92]]
    result = front_end(config, cases.dots(SIZE, [*inside, (2, 50), (60, 93)]))
    assert result.corners[:, :2].tolist() == inside
    regions = result.pooled.reshape(4, 3, 3, -1).sum(3)
    assert regions[:, 1, 1].all() and not regions[0, 0, 0] and not regions[3, 2, 2]


def test_checksum_sees_order_and_high_bits():
    assert checksum(np.array([1, 2, 3])) == 10 << 16 | 6
    assert checksum(np.array([2, 1, 3])) == 11 << 16 | 6
    assert checksum(np.array([5 << 16])) == 5 << 16 | 5
