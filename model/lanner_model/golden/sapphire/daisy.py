"""Smoothing (G), the transform (T) and spatial pooling (S), in the hardware's integers."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.filters import FILTERS
from lanner_spec.sapphire.front import FrontConfig

Shorts = NDArray[np.int16]


def smooth(grey: NDArray[np.uint8], taps: NDArray[np.int64]) -> Shorts:
    """Correlate with the taps wherever they lie inside the frame, and round half up."""
    drop = f.TAP.frac - f.SMOOTH.frac
    pixels = grey.astype(np.uint16)
    height, width = (side - len(taps) + 1 for side in grey.shape)
    # The taps sum to at most 256, so 16 bits hold the total.
    total = np.full((height, width), 1 << (drop - 1), np.uint16)
    for y, x in np.argwhere(taps):
        total += pixels[y : y + height, x : x + width] * int(taps[y, x])
    return (total >> drop).astype(np.int16)


def transform(smoothed: Shorts, mode: str) -> Shorts:
    """A signed value on each of 2 or 4 axes, [axes, h, w], wherever the window fits the image.

    The gradient's axes are x, y, x + y and y - x. Bin 2a is axis a's negative part, and 2a + 1 its
    positive.
    """
    if mode in FILTERS:
        return _filtered(smoothed, FILTERS[mode])
    dx = smoothed[1:-1, 2:] - smoothed[1:-1, :-2]
    dy = smoothed[2:, 1:-1] - smoothed[:-2, 1:-1]
    if mode == "T2a":
        return np.stack([dx, dy])
    if mode == "T2b":
        return np.stack([dx, dy, _rotated(dx + dy), _rotated(dy - dx)])
    across, down = np.abs(dx), np.abs(dy)
    magnitude, angle = _polar(np.maximum(across, down), np.minimum(across, down))
    drop = f.ANGLE.frac + (mode == "T1a")
    far = ((magnitude.astype(np.int32) * angle + (1 << (drop - 1))) >> drop).astype(np.int16)
    near = magnitude - far
    steep, sign_x, sign_y = down > across, _sign(dx), _sign(dy)
    if mode == "T1a":
        swap = (far - near) * steep
        return np.stack([(near + swap) * sign_x, (far - swap) * sign_y])
    on_y, on_sum = near * steep, far * (sign_x == sign_y)
    return np.stack(
        [(near - on_y) * sign_x, on_y * sign_y, on_sum * sign_y, (far - on_sum) * sign_y]
    )


def cell_sums(axes: Shorts, cell: int) -> NDArray[np.uint16]:
    """Each bin's sum over each cell, rounded to a CELL: [rows, columns, bins]."""
    count, height, width = axes.shape
    rows, columns = -(-height // cell), -(-width // cell)
    bins = np.zeros((count, 2, rows * cell, columns * cell), np.int16)
    positive = np.maximum(axes, 0, out=bins[:, 1, :height, :width])
    np.subtract(positive, axes, out=bins[:, 0, :height, :width])
    lines = bins.view(np.uint16).reshape(2 * count, rows, cell, -1).sum(2, dtype=np.uint16)
    total = sum((lines[..., k::cell] for k in range(1, cell)), lines[..., ::cell])
    step = cell * cell * f.AXIS.one // f.CELL.one
    return np.moveaxis((total + step // 2) // step, 0, -1)


def patches(
    config: FrontConfig, cells: NDArray[np.uint16], corners: NDArray[np.int32]
) -> NDArray[np.uint16]:
    """The cells round each corner, [points, bins, rows, columns]; zero outside the frame."""
    side = config.patch_cells
    padded = np.pad(cells, ((side, side), (side, side), (0, 0)))
    column, row = ((corners[:, :2] - config.patch_offset) // config.cell + side).T
    return sliding_window_view(padded, (side, side), (0, 1))[row, column]


def pool(
    config: FrontConfig, cells: NDArray[np.uint16], corners: NDArray[np.int32]
) -> NDArray[np.uint16]:
    """The weighted sums of the cells round each corner, rounded half up."""
    # Sums stay under 2^24, so float32 is exact.
    own = patches(config, cells, corners).astype(np.float32, order="C")
    flat = own.reshape(-1, config.patch_cells**2)
    sums = flat @ config.weights.reshape(config.regions, -1).T.astype(np.float32)
    pooled = (sums.astype(np.int32) + f.WEIGHT.one // 2) >> f.WEIGHT.frac
    by_region = pooled.reshape(-1, config.bins, config.regions).swapaxes(1, 2)
    return by_region.reshape(-1, config.dimensions).astype(np.uint16)


def _filtered(smoothed: Shorts, taps: NDArray[np.int64]) -> Shorts:
    """Correlate with each axis's taps, and round half up."""
    windows = sliding_window_view(smoothed, taps.shape[1:])
    # Sums stay under 2^24, so float32 is exact.
    sums = np.tensordot(taps.astype(np.float32), windows.astype(np.float32), ((1, 2), (2, 3)))
    return ((sums.astype(np.int32) + f.FILTER_TAP.one // 2) >> f.FILTER_TAP.frac).astype(np.int16)


def _sign(values: Shorts) -> Shorts:
    """-1 or 1; zero counts as positive."""
    return (values >> 15) | 1


def _rotated(values: Shorts) -> Shorts:
    scaled = np.abs(values).astype(np.int32) * f.SQRT_HALF + f.COSINE.one // 2
    return (scaled >> f.COSINE.frac).astype(np.int16) * _sign(values)


def _polar(larger: Shorts, smaller: Shorts) -> tuple[Shorts, Shorts]:
    """CORDIC in the first octant: the length, and the angle in 256ths of 45°."""
    x, y = larger << f.CORDIC_GUARD, smaller << f.CORDIC_GUARD
    angle = np.zeros_like(x)
    for step, turn in enumerate(f.CORDIC_ANGLES, 1):
        # Each step turns towards the x axis. The ones' complement stands in for |y|.
        sign = _sign(y)
        x, y = x + ((y ^ (y >> 15)) >> step), y - sign * (x >> step)
        angle += sign * turn
    # 1 - 1/8 - 1/64 undoes the rotations' gain of 1.164.
    length = (x - (x >> 3) - (x >> 6) + (1 << (f.CORDIC_GUARD - 1))) >> f.CORDIC_GUARD
    return length, np.clip(angle, 0, f.ANGLE.max)
