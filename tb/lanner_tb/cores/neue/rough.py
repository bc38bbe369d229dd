"""Gives a tree the values that calibration and training never would: the ends of every range."""

from dataclasses import replace

import numpy as np

from lanner_model.models.falcon import FalconModel
from lanner_model.models.layer import Layer
from lanner_spec.neue import formats
from lanner_tb.chance import Random, any_size, between, mixed


def rough_tree(random: Random, model: FalconModel) -> FalconModel:
    """A few weights and knots are at a limit; a few outputs have any bias, multiplier and shift."""

    def rough(layer: Layer) -> Layer:
        if not layer.geometry.weighted:
            return layer
        count, knots = layer.outputs, layer.knots
        ends = random.choice(layer.weight_precision.weight_limits, layer.weights.shape)
        if knots is not None:
            limits = layer.output_precision.values(layer.signed).limits
            ragged = mixed(random, 0.2, random.choice(limits, knots.shape), knots)
            knots = np.where(knots < 0, np.minimum(ragged, knots), ragged)  # The sign stays.
        multipliers = random.integers(1 << formats.MULTIPLIER.bits, size=count)
        shifts = random.integers(1 << formats.SHIFT.bits, size=count)
        return replace(
            layer,
            weights=mixed(random, 0.03, ends, layer.weights),
            bias=mixed(random, 0.1, any_size(random, formats.BIAS.bits, count), layer.bias),
            multiplier=mixed(random, 0.1, multipliers, layer.multiplier),
            shift=mixed(random, 0.1, shifts, layer.shift),
            knots=knots,
        )

    return model.with_layers(rough)


def with_thresholds(random: Random, model: FalconModel) -> FalconModel:
    """Every ReLU that can have a threshold has any."""

    def draw(layer: Layer) -> Layer:
        hidden = layer.geometry.weighted and not model.tensors[layer.name].scores
        if hidden and layer.activation is formats.Activation.RELU:
            return replace(layer, threshold=between(random, 0, formats.THRESHOLD.max))
        return layer

    return model.with_layers(draw)
