"""Frames to Fisher vectors, by the hardware's own arithmetic. Nothing here depends on labels."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from lanner_model.data import Images, Pixels
from lanner_model.golden.sapphire import fisher
from lanner_model.golden.sapphire.embed import embed
from lanner_model.golden.sapphire.front import front_end
from lanner_model.golden.sapphire.normalise import descriptors
from lanner_model.models.embedding import Embedding
from lanner_model.models.mixture import SIGMA_FLOOR, Mixture
from lanner_model.models.sapphire import Normalisation
from lanner_model.reference.sapphire.embed import Projection
from lanner_model.reference.sapphire.fisher import Gaussians
from lanner_model.train.sapphire.design import design
from lanner_model.train.sapphire.projection import fit_projection
from lanner_model.train.sapphire.settings import FeatureSettings
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet
from lanner_spec.sapphire.front import FrontConfig

_MIXTURE_SAMPLES = 40_000
_MIXTURE_ROUNDS = 3  # From k-means. More rounds validate no better.
_CUTOFF = 5  # Dropping the posteriors under 2^-5 halves the updates, and validates as well.
# Of 255, with an E-block and without. Narrower Gaussians fit the noise of the training frames.
_LEAST_EMBEDDED_SIGMA, _LEAST_SIGMA = 6, 20

Descriptors = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Encoder:
    """A model's stages up to the Fisher vector."""

    size: tuple[int, int]
    front: FrontConfig
    normalisation: Normalisation
    embedding: Embedding | None
    mixture: Mixture
    projection: Projection | None
    """The embedding before rounding."""
    gaussians: Gaussians
    """The mixture before rounding."""

    def vector(self, described: Descriptors) -> NDArray[np.int8]:
        """A frame's Fisher vector. Its descriptors may have a position that this does not use."""
        own = _as_described_by(self.normalisation, self.front, described)
        return fisher.encode(self.mixture, embed(self.embedding, own))


@dataclass(frozen=True, eq=False)
class Encoded:
    """An encoder, and the Fisher vectors that it gives."""

    encoder: Encoder
    vectors: NDArray[np.int8]
    """Of the frames that it was fitted to."""
    held_out: NDArray[np.int8] | None
    """Of the data's own validation frames."""


def encode(
    images: Images,
    settings: FeatureSettings,
    *,
    held_out: Images | None = None,
    seed: int = 0,
    progress: Progress = quiet,
) -> list[Encoded]:
    """Fit the embedding and the mixture to the frames' descriptors, and encode each frame.

    If the settings leave `position` open, there are two results: with it, and without.
    """
    front, normalisation = design(settings)

    def describe(frame: Pixels) -> Descriptors:
        return descriptors(normalisation, front_end(front, frame))

    found, total = [], len(images) + len(held_out or ())
    for part in filter(None, (images, held_out)):
        for described in part.map(describe, settings.size):
            found.append(described)
            progress("Describing frames", len(found), total)
    samples = _sample(found[: len(images)], seed)
    if len(samples) < 2 * settings.components:
        raise InputError(
            f"{images.source}: the frames have only {len(samples)} corners in all, too few for "
            f"{settings.components} components; lower --corner-threshold, --scale or --components"
        )
    results = []
    for position in (True, False) if settings.position is None else (settings.position,):
        progress("Fitting the mixture", 0, 0)
        variant = replace(normalisation, position=position)
        # One thread keeps the sums in one order, so that a seed repeats whatever the core count.
        with threadpool_limits(1):
            encoder = _fit_encoder(samples, settings, front, variant, seed)
        vectors = np.empty((total, encoder.mixture.length), np.int8)
        for row, described in enumerate(found):
            vectors[row] = encoder.vector(described)
            progress("Encoding frames", row + 1, total)
        own, others = np.split(vectors, [len(images)])
        results.append(Encoded(encoder, own, others if held_out else None))
    return results


def _sample(found: list[Descriptors], seed: int) -> Descriptors:
    rng, each = np.random.default_rng(seed), -(-_MIXTURE_SAMPLES // len(found))
    return np.concatenate([rng.permutation(described)[:each] for described in found])


def _as_described_by(
    normalisation: Normalisation, front: FrontConfig, described: Descriptors
) -> Descriptors:
    """Descriptors without the position, which comes last, unless `normalisation` has it."""
    values = normalisation.values(front)
    return np.pad(described[:, :values], ((0, 0), (0, normalisation.length(front) - values)))


def _fit_encoder(
    samples: Descriptors,
    settings: FeatureSettings,
    front: FrontConfig,
    normalisation: Normalisation,
    seed: int,
) -> Encoder:
    samples = _as_described_by(normalisation, front, samples)
    projection, embedding = None, None
    if settings.embedding:
        projection = fit_projection(samples, front, normalisation.values(front), settings.embedding)
        embedding = Embedding.quantise(*projection)
    fitted = GaussianMixture(
        settings.components,
        covariance_type="diag",
        reg_covar=(_LEAST_EMBEDDED_SIGMA if embedding else _LEAST_SIGMA) ** 2,
        max_iter=_MIXTURE_ROUNDS,
        random_state=seed,
    )
    with warnings.catch_warnings():
        # The mixture is only a vocabulary: it need not have converged.
        warnings.simplefilter("ignore", ConvergenceWarning)
        fitted.fit(embed(embedding, samples).astype(np.float64))
    mixture = replace(Mixture.from_sklearn(fitted), cutoff=_CUTOFF)
    sigmas = np.maximum(np.sqrt(fitted.covariances_), SIGMA_FLOOR)
    gaussians = Gaussians(fitted.weights_, fitted.means_, sigmas)
    return Encoder(settings.size, front, normalisation, embedding, mixture, projection, gaussians)
