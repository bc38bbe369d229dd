"""Weights in arrays and in the weight memory. All of it follows from `formats.WEIGHT`."""

import numpy as np
from numpy.typing import NDArray

from lanner_spec.neue.formats import HALF_SUM, HALF_SUM_START, NARROW_MAGNITUDE, WEIGHT, Precision

Weights = NDArray[np.signedinteger]
WEIGHT_DTYPE = np.min_scalar_type(WEIGHT.min)
"""The type of a layer's array of weights."""
PAIRED_MAGNITUDE_BITS = Precision.INT4.value - 1


def is_narrow(weights: Weights) -> bool:
    """Whether the lanes can leave the upper bits of these weights unclocked."""
    return bool(-NARROW_MAGNITUDE.max <= weights.min() and weights.max() <= NARROW_MAGNITUDE.max)


def can_pair(weights: Weights) -> bool:
    """Whether these weights, outputs last, fit half a byte, and their sums half an accumulator."""
    least, most = Precision.INT4.weight_limits
    if weights.min() < least or weights.max() > most:
        return False
    terms = weights.reshape(-1, weights.shape[-1]).astype(np.int32) * Precision.INT4.values().max
    lowest, highest = np.minimum(terms, 0).sum(0).min(), np.maximum(terms, 0).sum(0).max()
    return bool(lowest >= -HALF_SUM_START and highest <= HALF_SUM.max - HALF_SUM_START)


def paired_weights(first: Weights, second: Weights) -> NDArray[np.unsignedinteger]:
    """Two 4-bit weights in a byte: the second's sign and magnitude fill the first's unused bits."""
    between = (np.abs(second) << 1 | (second < 0)) << PAIRED_MAGNITUDE_BITS
    stored = stored_weights(first)
    return stored | between.astype(stored.dtype)


def stored_weights(weights: Weights) -> NDArray[np.unsignedinteger]:
    """Weights as the memory holds them: a sign above a magnitude. -0 stands for `WEIGHT.min`."""
    sign = (weights < 0) * -WEIGHT.min
    magnitude = np.abs(weights) & WEIGHT.max
    return (sign | magnitude).astype(np.min_scalar_type(WEIGHT.max - WEIGHT.min))
