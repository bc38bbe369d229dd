"""The N-block: scale each descriptor to a set length, clip, and perhaps repeat."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden.sapphire.front import FrontResult
from lanner_model.models.sapphire import Normalisation
from lanner_spec.sapphire import formats as f


def floor_sqrt(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """Exact below 2^52, since a double's square root is correctly rounded."""
    return np.sqrt(values).astype(np.int64)


def roots(pooled: NDArray[np.integer]) -> NDArray[np.int64]:
    """Square roots, rounded down to quarters."""
    return floor_sqrt(pooled.astype(np.int64) << 2 * f.ROOT.frac)


def normalise(settings: Normalisation, pooled: NDArray[np.integer]) -> NDArray[np.uint8]:
    """[T, D] pooled sums to descriptors of length `unit`, clipped at 255. Zeros stay zeros."""
    values = roots(pooled) if settings.root else pooled.astype(np.int64)
    for _ in range(settings.passes):
        bit_length = np.frexp(values.max(axis=1, keepdims=True))[1]
        mantissas = (values << f.MANTISSA.bits) >> bit_length
        length = floor_sqrt((mantissas * mantissas).sum(axis=1, keepdims=True))
        gain = (settings.unit << f.GAIN.frac) // np.maximum(length, 1)
        scaled = (mantissas * gain + f.GAIN.one // 2) >> f.GAIN.frac
        values = np.minimum(scaled, f.CLIP_LEVEL)
    return values.astype(np.uint8)


def descriptors(settings: Normalisation, front: FrontResult) -> NDArray[np.uint8]:
    """Each point's normalised values, any colours, perhaps its position, and zeros to fill up."""
    parts = [normalise(settings, front.pooled), front.colours]
    values = np.hstack(parts + [front.positions] * settings.position)
    return np.pad(values, ((0, 0), (0, -values.shape[1] % f.DIMENSION_STEP)))
