"""Gives a model the values that calibration and training never would: the ends of every range."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lanner_model.models.falcon import FalconModel
from lanner_model.models.layer import Layer
from lanner_model.models.mixture import Mixture
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.svm import Svm
from lanner_spec.neue import formats as neue
from lanner_spec.sapphire import formats as sapphire


def _any_size(random: np.random.Generator, bits: int, count: int) -> NDArray[np.int64]:
    """Signed values of up to `bits` bits, in which every length is as likely as any other."""
    half = 1 << bits - 1
    return random.integers(-half, half, count) >> random.integers(0, bits, count)


def _mixed(random: np.random.Generator, share: float, rough: object, own: np.ndarray) -> np.ndarray:
    return np.where(random.random(own.shape) < share, np.asarray(rough), own).astype(own.dtype)


def rough_tree(random: np.random.Generator, model: FalconModel) -> FalconModel:
    """A few weights are -128 or 127, and a few outputs have any bias, multiplier and shift."""

    def rough(layer: Layer) -> Layer:
        count = layer.outputs
        ends = random.choice([-128, 127], layer.weights.shape)
        multipliers = random.integers(1 << neue.MULTIPLIER_BITS, size=count)
        shifts = random.integers(1 << neue.SHIFT_BITS, size=count)
        return replace(
            layer,
            weights=_mixed(random, 0.03, ends, layer.weights),
            bias=_mixed(random, 0.1, _any_size(random, neue.BIAS_BITS, count), layer.bias),
            multiplier=_mixed(random, 0.1, multipliers, layer.multiplier),
            shift=_mixed(random, 0.1, shifts, layer.shift),
        )

    groups = tuple(
        tuple(replace(node, layers=tuple(map(rough, node.layers))) for node in group)
        for group in model.groups
    )
    return replace(model, groups=groups)


def rough_detector(
    random: np.random.Generator, model: SapphireModel, *, loud: bool, sharp: bool
) -> SapphireModel:
    """Some precisions and scales are anything.

    If `loud`, scores saturate too. If `sharp`, the whole mixture is anything, and so lies far from
    every descriptor.
    """

    def rough(svm: Svm) -> Svm:
        bits = sapphire.COEFFICIENT_BITS
        # Some arguments of the kernel then lie just inside its limit, and some past it.
        scales = (svm.scales.astype(np.int64) << random.integers(0, 7, svm.count)).clip(
            0, 2**31 - 1
        )
        svm = replace(svm, scales=_mixed(random, 0.5, scales * random.choice([-1, 1]), svm.scales))
        if not loud:
            return svm
        alphas = random.integers(-(1 << bits - 1), 1 << bits - 1, svm.count).astype(np.int32)
        return replace(svm, alphas=alphas, bias=int(random.choice([-1, 1])) * sapphire.SCORE_LIMIT)

    mixture = model.mixture
    wild = random.integers(1, 1 << sapphire.PRECISION_BITS, mixture.dimensions)
    # The same in every component, since otherwise the nearest would take every posterior whole.
    changed = random.random(mixture.dimensions) < 0.1
    precisions = np.where(changed, wild, mixture.precisions).astype(np.uint8)
    mixture = replace(mixture, precisions=precisions)
    if sharp:
        shape, components = mixture.means.shape, mixture.components
        mixture = Mixture(
            random.integers(0, sapphire.CLIP_LEVEL + 1, shape, np.uint8),
            random.integers(1, 1 << sapphire.PRECISION_BITS, shape, np.uint8),
            random.integers(
                0, 1 << random.integers(sapphire.OFFSET_BITS + 1), components, np.uint32
            ),
            random.integers(1, 1 << sapphire.WEIGHT_BITS, (2, components), np.uint16),
        )
    polynomial = model.polynomial and rough(model.polynomial)
    return replace(model, mixture=mixture, linear=rough(model.linear), polynomial=polynomial)
