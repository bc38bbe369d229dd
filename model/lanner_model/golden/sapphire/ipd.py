"""Input scaling and interest-point detection (IPD), in the hardware's integers."""

import numpy as np
from numpy.typing import NDArray

from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.front import FrontConfig

_EXCESS_BITS = np.array(
    [high.bit_length() for high in range(2 << (f.TENSOR.bits - f.MANTISSA.bits))], np.int32
)


def luma(config: FrontConfig, image: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """[H, W, 3] to grey levels, rounded half up."""
    grey = image[..., 0].astype(np.uint16)
    if config.colour == "rgb":
        grey *= f.LUMA[0]
        for channel in (1, 2):
            grey += np.multiply(image[..., channel], f.LUMA[channel], dtype=np.uint16)
        grey += f.LUMA_WEIGHT.one // 2
        grey >>= f.LUMA_WEIGHT.frac
    return grey


def scale(config: FrontConfig, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """[H, W, 3] to grey, then the mean of each block of scale × scale. Both round half up."""
    width, height = config.scaled_size((image.shape[1], image.shape[0]))
    step = config.scale
    grey = luma(config, image[: height * step, : width * step])
    lines = grey.reshape(height, step, -1).sum(1, dtype=np.uint16)
    total = sum((lines[:, k::step] for k in range(1, step)), lines[:, ::step])
    return ((total + step * step // 2) // (step * step)).astype(np.uint8)


def harris(grey: NDArray[np.uint8]) -> NDArray[np.int32]:
    """Eq. 6 for every pixel at least two from the edge: [h, w] to [h - 4, w - 4].

    The tensor is shifted right until its trace fits a MANTISSA, and the quotient shifted back.
    """
    pixels = grey.astype(np.int32)
    dx = pixels[1:-1, 2:] - pixels[1:-1, :-2]
    dy = pixels[2:, 1:-1] - pixels[:-2, 1:-1]
    xx, yy, xy = _box(dx * dx), _box(dy * dy), np.abs(_box(dx * dy))
    shift = _EXCESS_BITS.take((xx + yy) >> f.MANTISSA.bits)
    xx, yy, xy = xx >> shift, yy >> shift, xy >> shift
    determinant = np.maximum(xx * yy - xy * xy, 0)
    return (2 * determinant // (xx + yy + 1)) << shift


def suppress(response: NDArray[np.int32], threshold: int) -> NDArray[np.int32]:
    """Zero all but the local maxima above the threshold: [h, w] to [h - 2, w - 2].

    A maximum exceeds the four neighbours before it in raster order, and is no less than the four
    after it, so that two touching pixels are never both corners.
    """
    left, centre, right = response[:, :-2], response[:, 1:-1], response[:, 2:]
    widest = np.maximum(np.maximum(left, right), centre)
    before = np.maximum(np.maximum(widest[:-2], left[1:-1]), threshold)
    after = np.maximum(widest[2:], right[1:-1])
    return centre[1:-1] * ((centre[1:-1] > before) & (centre[1:-1] >= after))


def strongest(peaks: NDArray[np.int32], tile: int) -> NDArray[np.int32]:
    """Each tile's largest peak (the first, among equals) as rows of x, y, response."""
    padded = np.pad(peaks, [(0, -side % tile) for side in peaks.shape])
    down, across = (side // tile for side in padded.shape)
    tiles = padded.reshape(down, tile, across, tile).swapaxes(1, 2).reshape(-1, tile * tile)
    index, best = np.arange(len(tiles)), tiles.argmax(1)
    x = index % across * tile + best % tile + f.CORNER_MARGIN
    y = index // across * tile + best // tile + f.CORNER_MARGIN
    response = tiles[index, best]
    return np.stack([x, y, response], 1, dtype=np.int32)[response > 0]


def _box(values: NDArray[np.int32]) -> NDArray[np.int32]:
    lines = values[:-2] + values[1:-1] + values[2:]
    return lines[:, :-2] + lines[:, 1:-1] + lines[:, 2:]
