"""Gives a detector the values that training never would: the ends of every range."""

from dataclasses import astuple, replace

import numpy as np

from lanner_model.models.embedding import Embedding
from lanner_model.models.mixture import Mixture
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.svm import Svm
from lanner_spec.sapphire import formats
from lanner_tb.chance import Random, mixed


def rough_detector(
    random: Random, model: SapphireModel, *, loud: bool, sharp: bool
) -> SapphireModel:
    """Some precisions and scales are anything.

    If `loud`, scores saturate too. If `sharp`, the whole mixture is anything, and so lies far from
    every descriptor.
    """

    def rough(svm: Svm) -> Svm:
        bits = formats.ALPHA.bits
        # Some arguments of the kernel then lie just inside its limit, and some past it.
        scales = (svm.scales.astype(np.int64) << random.integers(0, 7, svm.count)).clip(
            0, 2**31 - 1
        )
        svm = replace(svm, scales=mixed(random, 0.5, scales * random.choice([-1, 1]), svm.scales))
        if not loud:
            return svm
        alphas = random.integers(-(1 << bits - 1), 1 << bits - 1, svm.count).astype(np.int32)
        return replace(svm, alphas=alphas, bias=int(random.choice([-1, 1])) * formats.SCORE.max)

    mixture = model.mixture
    wild = random.integers(1, 1 << formats.PRECISION.bits, mixture.dimensions)
    # The same in every component, since otherwise the nearest would take every posterior whole.
    changed = random.random(mixture.dimensions) < 0.1
    precisions = np.where(changed, wild, mixture.precisions).astype(np.uint8)
    mixture = replace(mixture, precisions=precisions)
    if sharp:
        shape, components = mixture.means.shape, mixture.components
        mixture = Mixture(
            random.integers(0, formats.CLIP_LEVEL + 1, shape, np.uint8),
            random.integers(1, 1 << formats.PRECISION.bits, shape, np.uint8),
            random.integers(
                0, 1 << random.integers(formats.OFFSET.bits + 1), components, np.uint32
            ),
            random.integers(1, 1 << formats.WEIGHT.bits, (2, components), np.uint16),
        )
    polynomial = model.polynomial and rough(model.polynomial)
    linear = rough(model.linear)
    # Some objects tie with the first.
    others = {
        name: rough(svm) if random.random() < 0.8 else linear for name, svm in model.others.items()
    }
    return replace(
        model,
        embedding=model.embedding and _rough_embedding(random, model.embedding),
        mixture=replace(mixture, cutoff=int(random.choice(formats.CUTOFFS))),
        linear=linear,
        others=others,
        polynomial=polynomial,
    )


def _rough_embedding(random: Random, embedding: Embedding) -> Embedding:
    """One row is anything, and one has every weight at an end of the range."""
    weights, biases, shifts = astuple(embedding)  # copies
    wild, extreme = random.choice(embedding.outputs, 2, replace=False)
    least, most = formats.EMBEDDING_WEIGHT.limits
    weights[wild] = random.integers(least, most + 1, embedding.inputs)
    weights[extreme] = random.choice([least, 0, most])
    # This bias brings a typical total back into range.
    biases[extreme] = -weights[extreme].sum() * formats.CLIP_LEVEL // 2
    reach = 1 << random.integers(formats.EMBEDDING_BIAS.bits)
    biases[wild] = random.integers(-reach, reach)
    shifts[[wild, extreme]] = random.choice(formats.EMBEDDING_SHIFTS), formats.EMBEDDING_SHIFTS[-1]
    return Embedding(weights, biases, shifts)
