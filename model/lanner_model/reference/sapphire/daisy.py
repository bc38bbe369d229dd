"""The G, T and S blocks in floating point. Values are grey levels."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import signal

from lanner_model.reference.sapphire.ipd import Floats, gradients
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.front import FrontConfig

#: Each bin's direction in eighths of a turn, from +x towards +y (down the image).
BIN_DIRECTIONS = np.array([4, 0, 6, 2, 5, 1, 7, 3])


def smooth(grey: ArrayLike, taps: NDArray[np.int64]) -> Floats:
    return signal.correlate2d(np.asarray(grey, np.float64), taps / f.TAP.one, "valid")


def transform(smoothed: ArrayLike, mode: str) -> Floats:
    """[h - 2, w - 2, bins].

    T1 splits the gradient's length linearly between the two nearest directions. T2 is the positive
    part of its projection on each direction: half of the paper's |d| ± d.
    """
    dx, dy = gradients(smoothed)
    gradient = (dx + 1j * dy)[..., None]
    bins = f.BINS if mode.endswith("b") else f.BINS // 2
    turned = gradient * np.exp(-2j * np.pi * BIN_DIRECTIONS[:bins] / f.BINS)
    if mode.startswith("T2"):
        return np.maximum(turned.real, 0)
    return np.abs(gradient) * np.maximum(1 - np.abs(np.angle(turned)) * bins / (2 * np.pi), 0)


def pool(config: FrontConfig, bins: Floats, corners: NDArray[np.integer]) -> Floats:
    """[points, dimensions], patch by patch and pixel by pixel, with no shared sums.

    Each pixel has its cell's weight over the cell's area. A patch starts at the cell boundary that
    brings its centre nearest to the corner's.
    """
    cell, patch = config.cell, config.patch
    weights = np.kron(config.weights / f.WEIGHT.one, np.ones((cell, cell)) / cell**2)
    padded = np.pad(bins, ((patch, 2 * patch), (patch, 2 * patch), (0, 0)))
    ideal = corners[:, :2] + 0.5 - config.margin - patch / 2
    starts = np.round(ideal / cell).astype(int) * cell + patch
    pooled = [np.tensordot(weights, padded[y : y + patch, x : x + patch]) for x, y in starts]
    return np.reshape(pooled, (-1, config.dimensions))
