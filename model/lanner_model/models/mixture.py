"""The Gaussian mixture behind SAPPHIRE's Fisher vectors, in the hardware's formats."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lanner_model.models.checks import check_array, check_integer
from lanner_spec.sapphire import formats as f

if TYPE_CHECKING:
    from sklearn.mixture import GaussianMixture

SIGMA_FLOOR = f.PRECISION.one / f.PRECISION.max


@dataclass(frozen=True, eq=False)
class Mixture:
    """K diagonal Gaussians over descriptors of D elements. Every array holds integers."""

    means: NDArray[np.uint8]
    """[K, D], in descriptor units."""
    precisions: NDArray[np.uint8]
    """[K, D]: 1/σ."""
    offsets: NDArray[np.uint32]
    """[K]: −2 ln π + 2 Σ ln σ, less the least of them."""
    weights: NDArray[np.uint16]
    """[2, K]: 1/√π for the mean terms and 1/√(2π) for the variance terms, up to a factor."""
    cutoff: int = f.CUTOFFS[-1]
    """Posteriors under 2^−cutoff count as zero, so at most 2^cutoff components share a point."""

    def __post_init__(self) -> None:
        check_array("means", self.means, np.uint8, (None, None))
        components, dimensions = self.means.shape
        if not 1 <= components <= f.MAX_COMPONENTS:
            raise ValueError(f"a mixture has 1 to {f.MAX_COMPONENTS} components, not {components}")
        if not 1 <= dimensions <= f.MAX_DIMENSIONS or dimensions % f.DIMENSION_STEP:
            raise ValueError(
                f"a descriptor's length is a multiple of {f.DIMENSION_STEP} up to "
                f"{f.MAX_DIMENSIONS}, not {dimensions}"
            )
        if self.means.size > f.MAX_TERMS:
            raise ValueError(f"components × dimensions is {self.means.size}, over {f.MAX_TERMS}")
        check_array("precisions", self.precisions, np.uint8, self.means.shape, low=1)
        check_array("offsets", self.offsets, np.uint32, (components,), high=f.OFFSET.max)
        check_array("weights", self.weights, np.uint16, (2, components), low=1, high=f.WEIGHT.max)
        check_integer("cutoff", self.cutoff, f.CUTOFFS[0], f.CUTOFFS[-1])

    @classmethod
    def quantise(cls, priors: ArrayLike, means: ArrayLike, variances: ArrayLike) -> Self:
        """Round a mixture given in descriptor units. A σ below `SIGMA_FLOOR` is raised to it."""
        prior = np.maximum(np.asarray(priors, np.float64), np.finfo(np.float64).tiny)
        sigma = np.maximum(np.sqrt(np.asarray(variances, np.float64)), SIGMA_FLOOR)
        precisions = np.maximum(np.rint(f.PRECISION.one / sigma), 1)
        # The determinants come from the rounded σ, so that the result is a true mixture.
        offsets = -2 * (np.log(prior) + np.log(precisions).sum(axis=1))
        offsets = np.rint((offsets - offsets.min()) * f.OFFSET.one)
        weights = np.sqrt(prior.min() / np.stack([prior, 2 * prior])) * f.WEIGHT.max
        return cls(
            np.rint(np.clip(np.asarray(means), 0, f.CLIP_LEVEL)).astype(np.uint8),
            precisions.astype(np.uint8),
            np.minimum(offsets, f.OFFSET.max).astype(np.uint32),
            np.maximum(np.rint(weights), 1).astype(np.uint16),
        )

    @classmethod
    def from_sklearn(cls, fitted: "GaussianMixture") -> Self:
        """Round a `GaussianMixture` with diagonal covariances, fitted to integer descriptors."""
        if fitted.covariance_type != "diag":
            raise ValueError(f"the mixture's covariances are {fitted.covariance_type}, not diag")
        return cls.quantise(fitted.weights_, fitted.means_, fitted.covariances_)

    @property
    def components(self) -> int:
        return int(self.means.shape[0])

    @property
    def dimensions(self) -> int:
        return int(self.means.shape[1])

    @property
    def length(self) -> int:
        """Elements in a Fisher vector."""
        return 2 * self.means.size

    @property
    def fisher_unit(self) -> int:
        """The length of an integer Fisher vector: divide by it for a unit vector."""
        return 1 << f.fisher_fraction(self.length)

    @cached_property
    def sigmas(self) -> NDArray[np.float64]:
        """[K, D]: the standard deviations that `precisions` stands for."""
        return f.PRECISION.one / self.precisions.astype(np.float64)

    @cached_property
    def priors(self) -> NDArray[np.float64]:
        """[K]: the mixture weights π that `offsets` stands for."""
        logs = np.log(self.sigmas).sum(axis=1) - self.offsets / (2 * f.OFFSET.one)
        priors = np.exp(logs - logs.max())
        return priors / priors.sum()
