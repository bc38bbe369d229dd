"""Nodes whose sums run far from where they start, and so carry through a lane's upper bits.

Random weights cancel, and leave those bits as they were.
"""

from dataclasses import replace

import numpy as np

from lanner_model.kinds.kind import Pixels
from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_model.models.layer import Layer
from lanner_spec.neue import formats
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import Precision
from lanner_spec.store import KIB
from lanner_tb.chance import Random, any_seed, between, in_turn
from lanner_tb.cores.neue import trees

_MOST_WEIGHTS = 32 * KIB
_LINE = 32
_PAIRED_SIZE, _PAIRED_CHANNELS = (4, 2), 16
"""Together, nearly as many inputs as half an accumulator can take."""


def long_sum_tree(build: NeueBuild, seed: int, random: Random) -> tuple[FalconModel, Pixels]:
    """Seeds take turns at whole accumulators and at their halves."""
    return in_turn([_whole_sums, _paired_sums], seed)(build, random)


def _whole_sums(build: NeueBuild, random: Random) -> tuple[FalconModel, Pixels]:
    inputs = min(build.weight_kib * KIB, _MOST_WEIGHTS) // build.lanes
    size = _LINE, max(1, inputs // (3 * _LINE))
    images = trees.random_images(any_seed(random), 2, size, zeros=0.05)
    model = trees.dense_model(any_seed(random), images, (build.lanes,))
    bright = np.concatenate([images, images | 192])
    return model.with_layers(lambda layer: _one_sided(random, layer, Precision.INT8)), bright


def _paired_sums(build: NeueBuild, random: Random) -> tuple[FalconModel, Pixels]:
    images = trees.random_images(any_seed(random), 6, _PAIRED_SIZE)
    make = trees.Maker(any_seed(random), images)
    small = make.conv(PIXELS, 1, _PAIRED_CHANNELS, output_precision=Precision.INT4)
    make.dense(small, 2 * build.lanes, trees.IDENTITY, weight_precision=Precision.INT4)

    def change(layer: Layer) -> Layer:
        if layer.name != small:
            return _one_sided(random, layer, Precision.INT4)
        # In steps of the output, so that most values are large and some saturate.
        lift = between(random, 4, 14) << layer.shift.astype(np.int32)
        return replace(layer, bias=layer.bias + lift // layer.multiplier)

    return make.model([make.node()]).with_layers(change), images


def _one_sided(random: Random, layer: Layer, inputs: Precision) -> Layer:
    """Each output's weights are large and of one sign, and its score shows its sum's upper bits."""
    most = layer.weight_precision.weight_limits[1]
    least = random.integers(most // 2, most + 1, layer.outputs)
    signs = random.permutation(np.resize([-1, 1], layer.outputs))
    weights = signs * random.integers(least, most + 1, layer.weights.shape)
    reach = layer.fan_in * most * inputs.values().max
    return replace(
        layer,
        weights=weights.astype(layer.weights.dtype),
        bias=np.zeros_like(layer.bias),
        multiplier=np.ones_like(layer.multiplier),
        shift=np.full_like(layer.shift, (reach // formats.SCORE.max).bit_length()),
    )
