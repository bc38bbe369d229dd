"""The E-block in floating point."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lanner_spec.sapphire.formats import CLIP_LEVEL


class Projection(NamedTuple):
    """`matrix` is [outputs, inputs]. Both parts are in descriptor units."""

    matrix: NDArray[np.float64]
    offsets: NDArray[np.float64]


def embed(projection: Projection, descriptors: ArrayLike) -> NDArray[np.float64]:
    """[T, inputs] to [T, outputs], clipped to a descriptor's range."""
    projected = np.asarray(descriptors, np.float64) @ projection.matrix.T + projection.offsets
    return np.clip(projected, 0, CLIP_LEVEL)
