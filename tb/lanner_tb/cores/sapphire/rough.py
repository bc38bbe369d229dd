"""Gives a detector the values that training never would: the ends of every range."""

from dataclasses import replace

import numpy as np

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
    return replace(model, mixture=mixture, linear=rough(model.linear), polynomial=polynomial)
