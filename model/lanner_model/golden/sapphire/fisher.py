"""The Fisher vector: posteriors (eq. 7), sums (eq. 8–9), then power and L2 normalisation."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden.sapphire.normalise import floor_sqrt
from lanner_model.models.mixture import Mixture
from lanner_spec.sapphire import formats as f

_OCTAVE = np.array(f.octave_table(f.EXCESS.frac, f.LIKELIHOOD.frac))
_DROPPED = f.PRECISION.frac - f.DEVIATION.frac
# Elements worked on at once: few enough to stay in the processor's cache.
_CHUNK = 1 << 16


def _deviations(
    x: NDArray[np.uint8], means: NDArray[np.uint8], precisions: NDArray[np.uint8]
) -> NDArray[np.uint16]:
    """|x − μ|/σ, rounded to nearest. The product and its half step fit 16 bits."""
    size = (np.maximum(x, means) - np.minimum(x, means)).astype(np.uint16)
    size *= precisions
    size += 1 << _DROPPED - 1
    size >>= _DROPPED
    return size


def _squares(deviations: NDArray[np.uint16]) -> NDArray[np.int32]:
    squares = deviations.astype(np.int32)
    squares *= squares
    squares += f.SQUARE.one // 2
    squares >>= f.SQUARE.frac
    return squares


def distances(mixture: Mixture, descriptors: NDArray[np.uint8]) -> NDArray[np.int64]:
    """[T, K]: −2 ln(π·N(x; μ, σ)), up to a constant."""
    result = np.empty((len(descriptors), mixture.components), np.int64)
    step = max(1, _CHUNK // mixture.means.size)
    for start in range(0, len(descriptors), step):
        x = descriptors[start : start + step, None]
        squares = _squares(_deviations(x, mixture.means, mixture.precisions))
        result[start : start + step] = squares.sum(axis=2, dtype=np.int32)
    return result + mixture.offsets


def posteriors(distances: NDArray[np.int64], cutoff: int = f.CUTOFFS[-1]) -> NDArray[np.int64]:
    """[T, K], rounded to nearest. The nearest component weighs 1, so the total is never zero."""
    excess = np.minimum(distances - distances.min(axis=1, keepdims=True), f.EXCESS.max)
    octaves = excess * f.OCTAVES_PER_DISTANCE >> f.OCTAVE_RATE.frac
    likelihood = _OCTAVE[octaves % len(_OCTAVE)] >> (octaves >> f.EXCESS.frac)
    total = likelihood.sum(axis=1, keepdims=True)
    doubled = (likelihood << f.POSTERIOR.frac + 1) // total
    return np.where(likelihood << cutoff < total, 0, (doubled + 1) >> 1)


def sums(
    mixture: Mixture, descriptors: NDArray[np.uint8], posteriors: NDArray[np.int64]
) -> NDArray[np.int64]:
    """[2, K, D]: Σ q·z and Σ q·(z² − 1), each term rounded. A zero posterior adds nothing."""
    result = np.zeros((2, *mixture.means.shape), np.int64)
    half = f.POSTERIOR.one // 2
    for k, column in enumerate(posteriors.T):
        near = np.flatnonzero(column)
        x, q = descriptors[near], column[near, None].astype(np.int32)
        size = _deviations(x, mixture.means[k], mixture.precisions[k])
        z = size * (1 - 2 * (x < mixture.means[k]).astype(np.int32))
        for row, term in enumerate((z, _squares(size) - f.SQUARE.one)):
            result[row, k] = ((term * q + half) >> f.POSTERIOR.frac).sum(axis=0)
    return result


def fisher_vector(mixture: Mixture, sums: NDArray[np.int64]) -> NDArray[np.int8]:
    """[2·K·D]: sign(w)·√(|w| / Σ|w|), where w is the weighted sums. Zeros stay zeros.

    That is power normalisation with α = 0.5 and L2 normalisation in one step. The factor 1/T of
    eq. 8–9 cancels.
    """
    weighted = (np.abs(sums) * mixture.weights[:, :, None]).ravel()
    total = int(weighted.sum())
    leading = (total << f.TOTAL.bits) >> total.bit_length()
    reciprocal = ((1 << 2 * f.TOTAL.bits - 1) - 1) // max(leading, 1)
    # The root is taken with one more fraction bit than is kept, for rounding.
    shift = 2 * (f.fisher_fraction(mixture.length) + 1) + 1 - total.bit_length()
    aligned = weighted << shift if shift > 0 else weighted >> -shift
    doubled = floor_sqrt(aligned * reciprocal >> f.TOTAL.bits)
    size = np.minimum((doubled + 1) >> 1, f.FISHER.max)
    return (np.sign(sums).ravel() * size).astype(np.int8)


def encode(mixture: Mixture, descriptors: NDArray[np.uint8]) -> NDArray[np.int8]:
    """One frame's [T, D] descriptors to its Fisher vector, of length `mixture.fisher_unit`."""
    weights = posteriors(distances(mixture, descriptors), mixture.cutoff)
    return fisher_vector(mixture, sums(mixture, descriptors, weights))
