"""Weights in arrays and in the weight memory. All of it follows from `formats.WEIGHT`."""

import numpy as np
from numpy.typing import NDArray

from lanner_spec.neue.formats import NARROW_MAGNITUDE, WEIGHT

Weights = NDArray[np.signedinteger]
WEIGHT_DTYPE = np.min_scalar_type(WEIGHT.min)
"""The type of a layer's array of weights."""


def is_narrow(weights: Weights) -> bool:
    """Whether the lanes can leave the upper bits of these weights unclocked."""
    return bool(-NARROW_MAGNITUDE.max <= weights.min() and weights.max() <= NARROW_MAGNITUDE.max)


def stored_weights(weights: Weights) -> NDArray[np.unsignedinteger]:
    """Weights as the memory holds them: a sign above a magnitude. -0 stands for `WEIGHT.min`."""
    sign = (weights < 0) * -WEIGHT.min
    magnitude = np.abs(weights) & WEIGHT.max
    return (sign | magnitude).astype(np.min_scalar_type(WEIGHT.max - WEIGHT.min))
