"""Shrinking images as the hardware does."""

import numpy as np
from numpy.typing import NDArray


def downscale(images: NDArray[np.uint8], size: tuple[int, int]) -> NDArray[np.uint8]:
    """[N, H, W, C] at `size`: each pixel is the rounded mean of those whose centres it covers."""
    columns, rows = (
        (2 * large * np.arange(small + 1) + small) // (2 * small)
        for large, small in zip(images.shape[2:0:-1], size, strict=True)
    )
    # A band of rows at a time: reduceat is slow on any axis but a short one.
    bands = [part.sum(1, np.uint16) for part in np.split(images, rows[1:-1], axis=1)]
    sums = np.add.reduceat(np.stack(bands, 1), columns[:-1], axis=2, dtype=np.int32)
    areas = np.outer(np.diff(rows), np.diff(columns))[..., None]
    return ((2 * sums + areas) // (2 * areas)).astype(np.uint8)
