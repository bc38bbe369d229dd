"""Gabor filters, 3×3, at four orientations."""

import numpy as np
from scipy.ndimage import correlate

from lanner_model.reference.features.colour import Floats
from lanner_spec.neue.features import GABOR_SIGMA, GABOR_WAVELENGTH, ORIENTATIONS


def kernels(orientation: int) -> tuple[Floats, Floats]:
    """The odd and the even kernel, [y, x], each scaled so that its largest tap is 2.

    The even kernel's DC term is taken out in the envelope's shape, so flat areas give zero.
    """
    angle = np.pi * orientation / len(ORIENTATIONS)
    y, x = np.indices((3, 3)) - 1
    envelope = np.exp(-(x * x + y * y) / (2 * GABOR_SIGMA**2))
    phase = 2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / GABOR_WAVELENGTH
    odd, even = envelope * np.sin(phase), envelope * np.cos(phase)
    even -= envelope * even.sum() / envelope.sum()
    return 2 * odd / odd.max(), 2 * even / even.max()


def rectified(planes: Floats) -> Floats:
    """[N, H, W] to [N, H, W, 16]: each response's positive part, then its negative part."""
    parts = []
    for orientation in range(len(ORIENTATIONS)):
        for kernel in kernels(orientation):
            response = correlate(planes, kernel[None], mode="nearest")
            parts += [np.maximum(response, 0), np.maximum(-response, 0)]
    return np.moveaxis(np.stack(parts), 0, -1)
