"""The SVM: dot products, the kernel (eq. 12), the score (eq. 11) and the decision."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.models.svm import Svm
from lanner_spec.sapphire import formats as f

# This many products of two bytes sum to at most 2^24, which a float32 holds exactly.
_EXACT_RUN = 1024


def dots(svm: Svm, fisher: NDArray[np.int8]) -> NDArray[np.int64]:
    """[..., length] Fisher vectors to [..., count] exact dot products.

    For an RBF machine, each vector's product with itself comes before those.
    """
    x = fisher.astype(np.float32)
    result = np.zeros((*x.shape[:-1], svm.count), np.int64)
    for start in range(0, svm.length, _EXACT_RUN):
        run = slice(start, start + _EXACT_RUN)
        result += (x[..., run] @ svm.matrix[:, run].T).astype(np.int64)
    if not svm.is_radial:
        return result
    squared_length = np.square(fisher, dtype=np.int64).sum(axis=-1, keepdims=True)
    return np.concatenate([squared_length, result], axis=-1)


def _argument(scaled: NDArray[np.int64], beta: NDArray[np.int64] | int) -> NDArray[np.int64]:
    return np.clip((scaled >> f.SCALE.frac) + beta, -f.KERNEL.max, f.KERNEL.max)


def kernels(svm: Svm, dots: NDArray[np.int64]) -> NDArray[np.int64]:
    """[..., count]: the kernel's value for each vector."""
    if svm.is_radial:
        beta = _argument(dots[..., :1] * svm.length_scale, svm.beta)
        power = _argument(dots[..., 1:] * svm.scales, beta)
        for _ in range(f.RBF_SQUARINGS):
            power = power * power >> f.KERNEL.frac
        return power
    power = argument = _argument(dots * svm.scales, svm.beta)
    for _ in range(svm.degree - 1):
        power = power * argument >> f.KERNEL.frac
    return power


def kernel_sum(svm: Svm, dots: NDArray[np.int64]) -> NDArray[np.int64]:
    """What `dots` gives, to [...] scores. Every product is rounded down."""
    total = (kernels(svm, dots) * svm.alphas >> f.KERNEL.frac).sum(axis=-1) + svm.bias
    return np.clip(total, -f.SCORE.max, f.SCORE.max)


def score(svm: Svm, fisher: NDArray[np.int8]) -> NDArray[np.int64]:
    """[..., length] Fisher vectors to [...] scores, with 16 fraction bits."""
    return kernel_sum(svm, dots(svm, fisher))


def in_band(linear: NDArray[np.int64], threshold: int, band: int) -> NDArray[np.bool_]:
    """Whether a linear score is so near the threshold that the polynomial must decide."""
    return np.abs(linear - threshold) < band
