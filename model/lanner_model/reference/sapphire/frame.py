"""How far each stage of the golden model lies from floating point."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lanner_model.golden import sapphire as golden
from lanner_model.golden.sapphire.normalise import descriptors, roots
from lanner_model.models.embedding import Embedding
from lanner_model.models.mixture import Mixture
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.svm import Svm
from lanner_model.reference.sapphire import fisher, svm
from lanner_model.reference.sapphire.embed import Projection, embed
from lanner_model.reference.sapphire.front import front_errors
from lanner_model.reference.sapphire.normalise import normalise
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.front_formats import POOLED


def gaussians(mixture: Mixture) -> fisher.Gaussians:
    """The real mixture that an integer one stands for."""
    return fisher.Gaussians(mixture.priors, mixture.means.astype(np.float64), mixture.sigmas)


def projection(embedding: Embedding) -> Projection:
    """The real projection that an integer one stands for."""
    steps = 0.5**embedding.shifts
    return Projection(embedding.weights * steps[:, None], embedding.biases * steps - 0.5)


def machine(integers: Svm) -> svm.Machine | svm.RadialMachine:
    """The real machine that an integer one stands for."""
    unit_bits = f.fisher_fraction(integers.length)
    fraction = f.KERNEL.frac + f.SCALE.frac - unit_bits
    vectors = integers.vectors * (integers.scales[:, None] / 2**fraction)
    alphas, bias = integers.alphas / f.SCORE.one, integers.bias / f.SCORE.one
    beta = integers.beta / f.KERNEL.one
    if not integers.is_radial:
        return svm.Machine(vectors, alphas, beta, integers.degree, bias)
    rate = -integers.length_scale / 2 ** (fraction - unit_bits)
    gamma, centres = rate * f.RBF_DEGREE, vectors / (2 * rate)
    unfolded = alphas * (beta + rate * (centres**2).sum(axis=1)) ** f.RBF_DEGREE
    return svm.RadialMachine(centres, unfolded, gamma, bias)


def back_errors(model: SapphireModel, frame: golden.Frame) -> dict[str, float]:
    """Each stage's largest error on the golden model's own input, as a share of full scale.

    Full scale is the clip level for descriptors, 1 for posteriors and scores (the SVM's margin),
    127 for the Fisher vector, and for the sums the largest of them or the count of points.
    """
    settings, mixture = model.normalisation, gaussians(model.mixture)
    unit = model.mixture.fisher_unit
    x, q = frame.descriptors.astype(np.float64), frame.posteriors / f.POSTERIOR.one
    sums = frame.sums / f.SQUARE.one

    pooled: NDArray[np.integer] = frame.front.pooled
    errors = {}
    if settings.root:
        pooled = roots(pooled)
        exact = np.sqrt(frame.front.pooled, dtype=np.float64)
        errors["root"] = _largest(pooled / f.ROOT.one - exact) / 2 ** (POOLED.bits / 2)
    normal = normalise(pooled, settings.clip, settings.passes) * settings.unit
    vector = np.clip(fisher.fisher_vector(mixture, sums) * unit, -f.FISHER.max, f.FISHER.max)
    normalised = descriptors(settings, frame.front)
    if model.embedding:
        projected = embed(projection(model.embedding), normalised)
        errors["embedding"] = _largest(x - projected) / f.CLIP_LEVEL
    deciding = list(model.objects.values())
    if model.polynomial and frame.polynomial_ran:
        deciding = [model.polynomial]
    scores = [svm.score(machine(each), frame.fisher / unit) for each in deciding]
    return errors | {
        "descriptors": _largest(normalised[:, : normal.shape[1]] - normal) / f.CLIP_LEVEL,
        "posteriors": _largest(q - fisher.posteriors(mixture, x)),
        "sums": _largest(sums - fisher.sums(mixture, x, q)) / max(_largest(sums), len(x), 1),
        "fisher": _largest(frame.fisher - vector) / f.FISHER.max,
        "score": _largest(frame.scores / f.SCORE.one - scores),
    }


def stage_errors(model: SapphireModel, images: NDArray[np.uint8]) -> dict[str, float]:
    """The largest error of every stage over [N, H, W, 3] frames, as a share of full scale."""
    largest: dict[str, float] = {}
    for image, frame in zip(images, golden.run(model, images), strict=True):
        for stage, error in (front_errors(model.front, image) | back_errors(model, frame)).items():
            largest[stage] = max(largest.get(stage, 0.0), error)
    return largest


def _largest(errors: ArrayLike) -> float:
    return float(np.abs(errors).max(initial=0))
