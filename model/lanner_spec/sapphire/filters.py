"""The fixed filters of the transforms T3 and T4, as integer taps [axis, row, column]."""

import numpy as np
from numpy.typing import NDArray

from lanner_spec.sapphire.front_formats import FILTER_TAP, FILTER_WINDOW

#: Scales in scaled pixels, on top of the G-block's smoothing. They are the widest that fit.
STEERABLE_SIGMA = 0.8
DOG_SIGMAS = (0.6, 0.96)
#: It brings the responses to about the size of a gradient.
GAIN = 2

# Freeman and Adelson's G2, the second derivative of a Gaussian, and H2, the cubic that best fits
# its Hilbert transform. Each is a polynomial in u times exp(-u²), from the constant up.
_G2, _H2 = 0.9213 * np.array([-1, 0, 2]), 0.978 * np.array([0, -2.254, 0, 1])
_PLACES = np.arange(FILTER_WINDOW) - FILTER_WINDOW // 2

Floats = NDArray[np.float64]


def quadrature_pairs() -> Floats:
    """T3: the even and the odd filter along x, and then along y."""
    u = _PLACES / (STEERABLE_SIGMA * np.sqrt(2))
    lines = [np.polynomial.polynomial.polyval(u, each) * np.exp(-(u**2)) for each in (_G2, _H2)]
    along_x = np.stack([np.outer(_gaussian(STEERABLE_SIGMA), line) for line in lines])
    return np.concatenate([along_x, along_x.swapaxes(1, 2)])


def differences_of_gaussians() -> Floats:
    """T4: the smoothed pixel less a blur of it, and that blur less a wider one."""
    lines = [(_PLACES == 0).astype(float), *map(_gaussian, DOG_SIGMAS)]
    return -np.diff([np.outer(line, line) for line in lines], axis=0)


def _gaussian(sigma: float) -> Floats:
    line = np.exp(-0.5 * (_PLACES / sigma) ** 2)
    return line / line.sum()


def _rounded(filters: Floats) -> NDArray[np.int64]:
    """The middle tap takes up what is left over, so that a flat image gives zero."""
    taps = np.round(filters * GAIN * FILTER_TAP.one).astype(np.int64)
    taps[:, FILTER_WINDOW // 2, FILTER_WINDOW // 2] -= taps.sum((1, 2))
    return taps


FILTERS = {"T3": _rounded(quadrature_pairs()), "T4": _rounded(differences_of_gaussians())}
