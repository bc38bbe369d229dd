"""Tiny detectors that set one bit at a time of what the back end compares or saturates."""

from dataclasses import replace

import numpy as np

from lanner_model.models.embedding import Embedding
from lanner_model.models.mixture import Mixture
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.svm import Svm
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_tb.chance import Random, any_seed
from lanner_tb.cores.sapphire import detectors
from lanner_tb.cores.sapphire.odd_detectors import Drawn


def tiny_detector(build: SapphireBuild, seed: int, random: Random) -> Drawn:
    """With a polynomial machine, if the build has the unit."""
    inner = any_seed(random)
    model = detectors.small_model(inner)
    frames = detectors.random_frames(inner, 2, detectors.SMALLEST)
    return model if build.polynomial else replace(model, polynomial=None), frames


def close_objects(build: SapphireBuild, seed: int, random: Random) -> Drawn:
    """Sixteen objects with one vector, whose biases each differ in a bit from an earlier one's."""
    model, frames = tiny_detector(build, seed, random)
    biases = [int(random.integers(-f.SCORE.max, f.SCORE.max) >> random.integers(f.SCORE.bits))]
    for bit in np.sort(random.integers(f.SCORE.bits - 1, size=f.MAX_OBJECTS - 1)).tolist():
        biases.append(max(max(biases) ^ 1 << bit, -f.SCORE.max))
    first, *rest = (replace(model.linear, bias=bias) for bias in biases)
    others = {f"object {n}": machine for n, machine in enumerate(rest, 2)}
    return replace(model, linear=first, others=others, polynomial=None), frames


def close_components(build: SapphireBuild, seed: int, random: Random) -> Drawn:
    """Equal Gaussians, whose offsets each differ in a bit from the first's."""
    model, frames = tiny_detector(build, seed, random)
    count, one = min(build.max_components, f.OFFSET.bits), model.mixture
    first = random.integers(f.OFFSET.max) >> random.integers(f.OFFSET.bits)
    offsets = first ^ 1 << random.choice(f.OFFSET.bits, count, replace=False)
    offsets[random.integers(count)] = first
    mixture = Mixture(
        one.means[:1].repeat(count, 0),
        one.precisions[:1].repeat(count, 0),
        offsets.astype(np.uint32),
        (1 << random.integers(f.WEIGHT.bits, size=(2, count))).astype(np.uint16),
        int(random.choice(f.CUTOFFS)),
    )
    return _with_mixture(random, model, mixture), frames


def one_bit_biases(build: SapphireBuild, seed: int, random: Random) -> Drawn:
    """An embedding in which each row adds one input to a bias of one bit."""
    model, frames = tiny_detector(build, seed, random)
    if not build.embedding_bytes:
        return model, frames
    rows, inputs = f.EMBEDDING_BIAS.bits, model.mixture.dimensions
    weights = np.zeros((rows, inputs), np.int8)
    weights[np.arange(rows), random.integers(inputs, size=rows)] = 1
    biases = 1 << np.arange(rows, dtype=np.int32)
    biases[-1] = f.EMBEDDING_BIAS.min
    shifts = random.choice(f.EMBEDDING_SHIFTS, rows).astype(np.uint8)
    mixture = detectors.random_mixture(
        random, random.integers(256, size=(8, rows), dtype=np.uint8), 1
    )
    return _with_mixture(random, model, mixture, Embedding(weights, biases, shifts)), frames


def one_bit_arguments(build: SapphireBuild, seed: int, random: Random) -> Drawn:
    """Support vectors whose scales double, so that their kernels pass every limit in turn."""
    model, frames = tiny_detector(build, seed, random)
    if not (machine := model.polynomial):
        return model, frames
    powers = 1 << np.arange(f.SCALE.bits - 1, dtype=np.int32)
    vectors = random.integers(-128, 128, (2 * len(powers), machine.length), dtype=np.int8)
    alphas = random.integers(-f.ALPHA.one, f.ALPHA.one, len(vectors), dtype=np.int32)
    beta = int(random.integers(-f.KERNEL.max, f.KERNEL.max))
    alphas <<= int(random.integers(f.ALPHA.frac - 1))
    loud = Svm(vectors, np.concatenate([powers, -powers]), alphas, f.LINEAR.bits, 1, beta, 0)
    linear = replace(
        model.linear, scales=random.choice(powers, 1) * np.int32(random.choice([-1, 1]))
    )
    return replace(model, linear=linear, polynomial=loud, band=f.BAND_EVERYWHERE), frames


def _with_mixture(
    random: Random, model: SapphireModel, mixture: Mixture, embedding: Embedding | None = None
) -> SapphireModel:
    linear = Svm.linear(random.normal(size=mixture.length), 0)
    return replace(model, embedding=embedding, mixture=mixture, linear=linear, polynomial=None)


EDGE_DETECTORS = (close_objects, close_components, one_bit_biases, one_bit_arguments)
