"""The G, T and S blocks in floating point. Values are grey levels."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import signal

from lanner_model.reference.sapphire.ipd import Floats, gradients
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.filters import FILTERS
from lanner_spec.sapphire.front import FrontConfig

#: Each bin's direction in eighths of a turn, from +x towards +y (down the image).
BIN_DIRECTIONS = np.array([4, 0, 6, 2, 5, 1, 7, 3])


def smooth(grey: ArrayLike, taps: NDArray[np.int64]) -> Floats:
    return signal.correlate2d(np.asarray(grey, np.float64), taps / f.TAP.one, "valid")


def transform(smoothed: ArrayLike, mode: str) -> Floats:
    """[h, w, bins], wherever the transform's window fits the image.

    T1 splits the gradient's length linearly between the two nearest directions. T2 is the positive
    part of its projection on each direction: half of the paper's |d| ± d. T3 and T4 are the
    negative and the positive part of each filter's response.
    """
    if mode in FILTERS:
        image, filters = np.asarray(smoothed, np.float64), FILTERS[mode] / f.FILTER_TAP.one
        responses = [signal.correlate2d(image, taps, "valid") for taps in filters]
        return np.maximum(np.stack([sign * r for r in responses for sign in (-1, 1)], -1), 0)
    dx, dy = gradients(smoothed)
    gradient = (dx + 1j * dy)[..., None]
    bins = 2 * f.TRANSFORM_AXES[mode]
    turned = gradient * np.exp(-2j * np.pi * BIN_DIRECTIONS[:bins] / f.BINS)
    if mode.startswith("T2"):
        return np.maximum(turned.real, 0)
    return np.abs(gradient) * np.maximum(1 - np.abs(np.angle(turned)) * bins / (2 * np.pi), 0)


def patch_starts(config: FrontConfig, corners: NDArray[np.integer]) -> NDArray[np.int64]:
    """x and y in the T-block's image: the cell boundary that best centres a patch on its corner."""
    ideal = corners[:, :2] + 0.5 - config.margin - config.patch / 2
    return np.round(ideal / config.cell).astype(np.int64) * config.cell


def pool(config: FrontConfig, bins: Floats, corners: NDArray[np.integer]) -> Floats:
    """[points, dimensions], patch by patch and pixel by pixel, with no shared sums.

    Each pixel has its cell's weight over the cell's area.
    """
    cell, patch = config.cell, config.patch
    weights = np.kron(config.weights / f.WEIGHT.one, np.ones((cell, cell)) / cell**2)
    padded = np.pad(bins, ((patch, 2 * patch), (patch, 2 * patch), (0, 0)))
    starts = patch_starts(config, corners) + patch
    pooled = [np.tensordot(weights, padded[y : y + patch, x : x + patch]) for x, y in starts]
    return np.reshape(pooled, (-1, config.dimensions))
