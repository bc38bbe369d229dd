"""Shrinking images as the hardware does."""

import numpy as np
from numpy.typing import NDArray

_WHITE = np.iinfo(np.uint8).max


def downscale(images: NDArray[np.uint8], size: tuple[int, int]) -> NDArray[np.uint8]:
    """[N, H, W, C] at `size`: each pixel is the rounded mean of those whose centres it covers.

    No side may grow. Unlike the hardware's, the factors have no limit.
    """
    columns, rows = (
        (2 * large * np.arange(small + 1) + small) // (2 * small)
        for large, small in zip(images.shape[2:0:-1], size, strict=True)
    )
    heights, widths = np.diff(rows), np.diff(columns)
    bands = _box_sums(images, rows, 1, np.min_scalar_type(_WHITE * heights.max()))
    wide = np.min_scalar_type((_WHITE + 1) * heights.max() * widths.max())
    sums = _box_sums(bands, columns, 2, wide)
    areas = np.outer(heights, widths.repeat(images.shape[3])).astype(wide).reshape(sums.shape[1:])
    return ((sums + areas // 2) // areas).astype(np.uint8)


def _box_sums(values: np.ndarray, edges: np.ndarray, axis: int, dtype: np.dtype) -> np.ndarray:
    """The sums between `edges` along `axis`, several times faster than `np.add.reduceat`.

    The boxes' lengths differ by one at most.
    """
    starts, lengths = edges[:-1], np.diff(edges)
    sums = values.take(starts, axis).astype(dtype, copy=False)
    for offset in range(1, lengths.min()):
        sums += values.take(starts + offset, axis)
    if (longer := lengths > lengths.min()).any():
        last = values.take(edges[1:] - 1, axis)
        last.swapaxes(0, axis)[~longer] = 0
        sums += last
    return sums
