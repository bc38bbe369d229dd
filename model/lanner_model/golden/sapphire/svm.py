"""The SVM: dot products, the kernel (eq. 12), the score (eq. 11) and the decision."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.models.svm import Svm
from lanner_spec.sapphire import formats as f

# This many products of two bytes sum to at most 2^24, which a float32 holds exactly.
_EXACT_RUN = 1024


def dots(svm: Svm, fisher: NDArray[np.int8]) -> NDArray[np.int64]:
    """[..., length] Fisher vectors to [..., count] exact dot products."""
    x = fisher.astype(np.float32)
    result = np.zeros((*x.shape[:-1], svm.count), np.int64)
    for start in range(0, svm.length, _EXACT_RUN):
        run = slice(start, start + _EXACT_RUN)
        result += (x[..., run] @ svm.matrix[:, run].T).astype(np.int64)
    return result


def kernel_sum(svm: Svm, dots: NDArray[np.int64]) -> NDArray[np.int64]:
    """[..., count] dot products to [...] scores. Every product is rounded down."""
    argument = (dots * svm.scales >> f.SCALE.frac) + svm.beta
    power = argument = np.clip(argument, -f.KERNEL.max, f.KERNEL.max)
    for _ in range(svm.degree - 1):
        power = power * argument >> f.KERNEL.frac
    total = (power * svm.alphas >> f.KERNEL.frac).sum(axis=-1) + svm.bias
    return np.clip(total, -f.SCORE.max, f.SCORE.max)


def score(svm: Svm, fisher: NDArray[np.int8]) -> NDArray[np.int64]:
    """[..., length] Fisher vectors to [...] scores, with 16 fraction bits."""
    return kernel_sum(svm, dots(svm, fisher))


def in_band(linear: NDArray[np.int64], threshold: int, band: int) -> NDArray[np.bool_]:
    """Whether a linear score is so near the threshold that the polynomial must decide."""
    return np.abs(linear - threshold) < band
