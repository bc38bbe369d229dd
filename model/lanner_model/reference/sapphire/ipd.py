"""Input scaling and interest-point detection in floating point."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage
from skimage.transform import downscale_local_mean

from lanner_spec.sapphire.front import FrontConfig
from lanner_spec.sapphire.front_formats import CORNER_MARGIN

Floats = NDArray[np.float64]

_BT601 = (0.299, 0.587, 0.114)
_EPSILON = 1.0


def luma(config: FrontConfig, image: NDArray[np.uint8]) -> Floats:
    """[H, W, 3] to grey levels from 0 to 255."""
    return np.asarray(image @ _BT601 if config.colour == "rgb" else image[..., 0], np.float64)


def scale(config: FrontConfig, image: NDArray[np.uint8]) -> Floats:
    """The luma, averaged over blocks of scale × scale."""
    width, height = config.scaled_size((image.shape[1], image.shape[0]))
    return np.asarray(downscale_local_mean(luma(config, image), config.scale))[:height, :width]


def gradients(image: ArrayLike) -> tuple[Floats, Floats]:
    """The differences [-1, 0, 1] across and down, for every pixel off the edge."""
    down, across = np.asarray(np.gradient(np.asarray(image, np.float64)))
    return 2 * across[1:-1, 1:-1], 2 * down[1:-1, 1:-1]


def tensor(grey: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """Eq. 4 summed over a 3×3 box: xx, yy and xy, for every pixel at least two from the edge."""
    dx, dy = gradients(grey)
    box = np.ones((3, 3))
    xx, yy, xy = (ndimage.correlate(term, box)[1:-1, 1:-1] for term in (dx * dx, dy * dy, dx * dy))
    return xx, yy, xy


def harris(grey: ArrayLike) -> Floats:
    """Eq. 6."""
    xx, yy, xy = tensor(grey)
    return 2 * (xx * yy - xy**2) / (xx + yy + _EPSILON)


def suppress(response: ArrayLike, threshold: float) -> Floats:
    """Zero all but the maxima above the threshold, and drop the edge. Ties go to the first."""
    values = np.asarray(response, np.float64)
    order = np.arange(9).reshape(3, 3)
    before = ndimage.maximum_filter(values, footprint=order < 4)
    after = ndimage.maximum_filter(values, footprint=order > 4)
    peak = (values > threshold) & (values > before) & (values >= after)
    return np.where(peak, values, 0)[1:-1, 1:-1]


def strongest(peaks: Floats, tile: int) -> Floats:
    """Rows of x, y and response: the first of each tile's largest peaks, tile by tile."""
    best: dict[tuple[int, int], tuple[int, int, float]] = {}
    for y, x in np.argwhere(peaks):
        key = y // tile, x // tile
        if key not in best or peaks[y, x] > best[key][2]:
            best[key] = x + CORNER_MARGIN, y + CORNER_MARGIN, peaks[y, x]
    return np.array([best[key] for key in sorted(best)], np.float64).reshape(-1, 3)
