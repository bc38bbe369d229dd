"""The Fisher vector in floating point: eq. 7–10, with the standard posterior."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from lanner_model.reference.sapphire.normalise import unit_rows

Floats = NDArray[np.float64]


class Gaussians(NamedTuple):
    """A mixture with diagonal covariances: π is [K], μ and σ are [K, D]."""

    priors: Floats
    means: Floats
    sigmas: Floats


def posteriors(mixture: Gaussians, descriptors: Floats) -> Floats:
    """[T, K]. Eq. 7 as printed lacks the weights and the determinants; they are here."""
    z = (descriptors[:, None] - mixture.means) / mixture.sigmas
    with np.errstate(divide="ignore"):
        logs = np.log(mixture.priors) - np.log(mixture.sigmas).sum(axis=1)
    logs = logs - (z * z).sum(axis=2) / 2
    return softmax(logs, axis=1) if len(logs) else logs


def sums(mixture: Gaussians, descriptors: Floats, posteriors: Floats) -> Floats:
    """[2, K, D]: Σ q·z and Σ q·(z² − 1)."""
    z = (descriptors[:, None] - mixture.means) / mixture.sigmas
    return np.einsum("tk,rtkd->rkd", posteriors, np.stack([z, z * z - 1]))


def fisher_vector(mixture: Gaussians, sums: Floats) -> Floats:
    """[2·K·D], after power (α = 0.5) and L2 normalisation, in which the factor 1/T cancels."""
    priors = np.maximum(mixture.priors, np.finfo(np.float64).tiny)
    terms = (sums / np.sqrt([priors, 2 * priors])[:, :, None]).ravel()
    return unit_rows(np.sign(terms) * np.sqrt(np.abs(terms)))


def encode(mixture: Gaussians, descriptors: Floats) -> Floats:
    """One frame's [T, D] descriptors to its unit Fisher vector."""
    return fisher_vector(mixture, sums(mixture, descriptors, posteriors(mixture, descriptors)))
