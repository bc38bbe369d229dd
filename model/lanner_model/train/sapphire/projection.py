"""The E-block's projection: principal components of the pooled values, then colours and position.

A diagonal Gaussian suits values that do not correlate, which is what the components are. The gains
then set how much each kind of value counts when the mixture divides the descriptors.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from sklearn.decomposition import PCA

from lanner_model.models.embedding import CENTRE
from lanner_model.reference.sapphire.embed import Projection
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.front import FrontConfig

_SPREAD = 34
"""Of 255: the RMS of the principal components. The position's is 74, so it counts for more."""
_MOST_GAIN = 2.0
"""Descriptors that hardly differ are not stretched to `_SPREAD`: that would magnify noise."""
_COLOUR_GAIN = 0.3
_LEAST_COLOUR_SPREAD = 1.0
"""A grey camera's opponent colours are constant. Principal components take their places."""


def fit_projection(
    samples: NDArray[np.uint8], front: FrontConfig, values: int, outputs: int
) -> Projection:
    """From descriptors whose first `values` are in use, to at most `outputs` dimensions."""
    pooled, first_position = front.dimensions, front.dimensions + front.colours
    spreads = samples.std(axis=0)
    gains = {
        column: _COLOUR_GAIN
        for column in range(pooled, first_position)
        if spreads[column] >= _LEAST_COLOUR_SPREAD
    }
    gains |= dict.fromkeys(range(first_position, values), 1.0)
    passed = (np.eye(samples.shape[1])[list(gains)].T * list(gains.values())).T[:, pooled:]
    components, mean = _principal(samples[:, :pooled], min(outputs - len(gains), pooled))
    matrix = block_diag(components, passed)
    matrix = np.pad(matrix, ((0, -len(matrix) % f.DIMENSION_STEP), (0, 0)))
    centre = np.pad(mean, (0, samples.shape[1] - pooled), constant_values=CENTRE)
    return Projection(matrix, CENTRE - matrix @ centre)


def _principal(
    samples: NDArray[np.uint8], count: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The first `count` principal axes, scaled to `_SPREAD`, and the samples' mean."""
    with np.errstate(invalid="ignore"):  # Samples that are all alike have no variance to explain.
        pca = PCA(min(count, len(samples)), svd_solver="covariance_eigh")
        pca.fit(samples.astype(np.float64))
    spread = np.sqrt(pca.explained_variance_.mean())
    return pca.components_ * _SPREAD / max(spread, _SPREAD / _MOST_GAIN), pca.mean_
