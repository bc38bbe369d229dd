"""Sums over the grid's cells, and the one place where a feature drops bits."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden.features.colour import Plane
from lanner_spec.neue.features import (
    COLOUR_MEAN,
    RESPONSE,
    TEXTURE_MEAN,
    Feature,
    Geometry,
)

_FITS_INT16 = 1 << 15 - RESPONSE.bits


def cell_sums(plane: Plane, at: Geometry) -> NDArray[np.int32]:
    """[y, x, image] to [grid y, grid x, image]."""
    rows, samples = (
        np.int16 if n <= _FITS_INT16 else np.int32 for n in (at.cell_height, at.samples)
    )
    bands = np.add.reduce(plane.reshape(at.grid_y, at.cell_height, *plane.shape[1:]), 1, rows)
    cells = bands.reshape(at.grid_y, at.grid_x, at.cell_width, -1)
    return np.add.reduce(cells, 2, samples).astype(np.int32)


def narrow(sums: NDArray[np.int32], feature: Feature, at: Geometry) -> NDArray[np.uint8]:
    """The mean for pooled pixels; else the floor of the mean's square root, which saturates."""
    if feature.kind == "pooled":
        return (sums >> at.shift).astype(np.uint8)
    fraction = (TEXTURE_MEAN if feature.texture else COLOUR_MEAN).frac
    mean = (sums << fraction >> at.shift).astype(np.float32)
    return np.sqrt(np.minimum(mean, COLOUR_MEAN.max, out=mean), out=mean).astype(np.uint8)
