"""The N-block in floating point."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def unit_rows(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each row over its Euclidean length. Zeros stay zeros."""
    length = np.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / np.where(length > 0, length, 1)


def normalise(
    pooled: ArrayLike, clip: float, passes: int, *, root: bool = False
) -> NDArray[np.float64]:
    """Scale each row to unit length and clip it at `clip`, `passes` times.

    With `root`, the square roots of the values are normalised in their place.
    """
    values = np.asarray(pooled, np.float64)
    if root:
        values = np.sqrt(values)
    for _ in range(passes):
        values = np.minimum(unit_rows(values), clip)
    return values
