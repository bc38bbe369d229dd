"""Gives a tree the values that calibration and training never would: the ends of every range."""

from dataclasses import replace

from lanner_model.models.falcon import FalconModel
from lanner_model.models.layer import Layer
from lanner_spec.neue import formats
from lanner_tb.chance import Random, any_size, mixed


def rough_tree(random: Random, model: FalconModel) -> FalconModel:
    """A few weights are -128 or 127, and a few outputs have any bias, multiplier and shift."""

    def rough(layer: Layer) -> Layer:
        count = layer.outputs
        ends = random.choice([-128, 127], layer.weights.shape)
        multipliers = random.integers(1 << formats.MULTIPLIER.bits, size=count)
        shifts = random.integers(1 << formats.SHIFT.bits, size=count)
        return replace(
            layer,
            weights=mixed(random, 0.03, ends, layer.weights),
            bias=mixed(random, 0.1, any_size(random, formats.BIAS.bits, count), layer.bias),
            multiplier=mixed(random, 0.1, multipliers, layer.multiplier),
            shift=mixed(random, 0.1, shifts, layer.shift),
        )

    groups = tuple(
        tuple(replace(node, layers=tuple(map(rough, node.layers))) for node in group)
        for group in model.groups
    )
    return replace(model, groups=groups)
