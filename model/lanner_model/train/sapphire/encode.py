"""Frames to Fisher vectors, by the hardware's own arithmetic. Nothing here depends on labels."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from lanner_model.data import Images, Pixels
from lanner_model.golden.sapphire import fisher
from lanner_model.golden.sapphire.front import front_end
from lanner_model.golden.sapphire.normalise import descriptors
from lanner_model.models.mixture import Mixture
from lanner_model.models.sapphire import Normalisation
from lanner_model.reference.sapphire.fisher import Gaussians
from lanner_model.train.sapphire.settings import FeatureSettings
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.front import FrontConfig
from lanner_spec.sapphire.layout import POSITION_ELEMENTS

MAX_FRAMES = 10_000  # The kernel matrix and its copies take 16 bytes for each pair of frames.
_MIXTURE_SAMPLES = 40_000
_MIXTURE_ROUNDS = 20
_LEAST_SIGMA = 20  # Of 255. Narrower Gaussians fit the noise of the training frames.


@dataclass(frozen=True, eq=False)
class Encoded:
    """A model's stages up to the Fisher vector, and the vectors of the frames that made them."""

    size: tuple[int, int]
    front: FrontConfig
    normalisation: Normalisation
    mixture: Mixture
    gaussians: Gaussians
    """The mixture before rounding."""
    vectors: NDArray[np.int8]

    def unit_vectors(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        return self.vectors[rows] / self.mixture.fisher_unit

    def vectors_of(self, images: Images, progress: Progress = quiet) -> NDArray[np.int8]:
        """The Fisher vectors of other frames."""

        def vector(frame: Pixels) -> np.ndarray:
            described = descriptors(self.normalisation, front_end(self.front, frame))
            return fisher.encode(self.mixture, described)

        vectors = np.empty((len(images), self.mixture.length), np.int8)
        for row, found in enumerate(images.map(vector, self.size)):
            vectors[row] = found
            progress("Encoding validation frames", row + 1, len(images))
        return vectors

    @cached_property
    def gram(self) -> NDArray[np.float32]:
        """Every dot product of two unit vectors. Exact, so alike on every machine."""
        exact = self.vectors.astype(np.float32)
        return exact @ exact.T / np.float32(self.mixture.fisher_unit**2)


def design(settings: FeatureSettings) -> tuple[FrontConfig, Normalisation]:
    """The stages that need no data. Settings that no model can hold raise `InputError`."""
    try:
        front = FrontConfig.design(
            colour=settings.colour,
            scale=settings.scale,
            threshold=settings.corner_threshold,
            tile=settings.tile,
            max_points=settings.max_points,
            sigma=settings.smoothing,
            kernel_size=settings.smoothing_size,
            transform=settings.transform,
            pattern=settings.pattern,
            patch=settings.patch,
            cell=settings.cell,
            grid=settings.grid,
        )
        front.scaled_size(settings.size)
        if not settings.clip > 0:
            raise ValueError(f"clip must be above 0, not {settings.clip}")
        normalisation = Normalisation.design(
            front.dimensions,
            clip=settings.clip,
            passes=settings.passes,
            position=settings.position,
            root=settings.root,
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]} is {first['input']}: {first['msg']}") from None
    except ValueError as error:
        raise InputError(str(error)) from None
    dimensions = front.dimensions + POSITION_ELEMENTS * settings.position
    most = min(f.MAX_COMPONENTS, f.MAX_TERMS // dimensions)
    if not 1 <= settings.components <= most:
        raise InputError(
            f"components must be 1 to {most} for descriptors of {dimensions} values, "
            f"not {settings.components}"
        )
    if not 100 <= settings.max_frames <= MAX_FRAMES:
        raise InputError(f"max-frames must be 100 to {MAX_FRAMES:,}, not {settings.max_frames}")
    return front, normalisation


def encode(
    images: Images,
    settings: FeatureSettings,
    *,
    indices: NDArray[np.intp] | None = None,
    seed: int = 0,
    progress: Progress = quiet,
) -> Encoded:
    """Fit the mixture to the frames' descriptors, and encode each frame with it."""
    front, normalisation = design(settings)
    total = len(images if indices is None else indices)

    def describe(frame: Pixels) -> NDArray[np.uint8]:
        return descriptors(normalisation, front_end(front, frame))

    found = []
    for described in images.map(describe, settings.size, indices):
        found.append(described)
        progress("Describing frames", len(found), total)
    progress("Fitting the mixture", 0, 0)
    gaussians = _fit_mixture(images, found, settings.components, seed)
    mixture = Mixture.quantise(gaussians.priors, gaussians.means, gaussians.sigmas**2)
    vectors = np.empty((total, mixture.length), np.int8)
    for row, described in enumerate(found):
        vectors[row] = fisher.encode(mixture, described)
        progress("Encoding frames", row + 1, total)
    return Encoded(settings.size, front, normalisation, mixture, gaussians, vectors)


def _fit_mixture(
    images: Images, found: list[NDArray[np.uint8]], components: int, seed: int
) -> Gaussians:
    rng, each = np.random.default_rng(seed), -(-_MIXTURE_SAMPLES // len(found))
    samples = np.concatenate([rng.permutation(described)[:each] for described in found])
    if len(samples) < 2 * components:
        raise InputError(
            f"{images.source}: the frames have only {len(samples)} corners in all, too few for "
            f"{components} components; lower --corner-threshold, --scale or --components"
        )
    mixture = GaussianMixture(
        components,
        covariance_type="diag",
        reg_covar=_LEAST_SIGMA**2,
        max_iter=_MIXTURE_ROUNDS,
        random_state=seed,
    )
    # One thread keeps the sums in one order, so that a seed repeats whatever the core count.
    with warnings.catch_warnings(), threadpool_limits(1):
        # The mixture is only a vocabulary: it need not have converged.
        warnings.simplefilter("ignore", ConvergenceWarning)
        mixture.fit(samples.astype(np.float64))
    return Gaussians(mixture.weights_, mixture.means_, np.sqrt(mixture.covariances_))
