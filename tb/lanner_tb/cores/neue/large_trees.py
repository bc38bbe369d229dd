"""Trees that are as large, in one way or another, as their build allows.

They reach the upper bits of counters, addresses and sums, which small models leave at zero.
"""

import math

import numpy as np
from numpy.typing import NDArray

from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_model.models.node import Route
from lanner_spec.neue import features, formats, layout
from lanner_spec.neue.build import PARTIAL_BYTES, NeueBuild
from lanner_spec.neue.formats import Activation, Pooling
from lanner_spec.store import KIB
from lanner_tb.chance import Random, any_seed, between, in_turn
from lanner_tb.cores.neue import trees
from lanner_tb.cores.neue.rough import rough_tree

Images = NDArray[np.uint8]

_MOST_WEIGHTS = 64 * KIB
"""More would take too long to load under cocotb."""
_MOST_NEURONS = 3


def large_tree(build: NeueBuild, seed: int, random: Random) -> tuple[FalconModel, Images]:
    """A tree and its images, which may not fit. The shapes go round with `seed`."""
    shapes = [_large_cells, _large_tensors, _many_classes, _many_cells]
    shapes += [_many_layers, _large_windows, _many_weights, _many_cells, _large_cells]
    shapes += [_many_channels]
    if not build.feature_slots:
        shapes = [_large_tensors if s in (_large_cells, _many_cells) else s for s in shapes]
    model, images = in_turn(shapes, seed)(build, random)
    return rough_tree(random, model), images


def large_size(build: NeueBuild, random: Random, share: float) -> tuple[int, int]:
    """An image that takes up to `share` of the activation memory."""
    pixels = random.uniform(0.7, 1) * share * build.activation_kib * KIB / PARTIAL_BYTES
    width = between(random, max(8, pixels / formats.MAX_SIDE), min(formats.MAX_SIDE, pixels / 8))
    return width, min(int(pixels / width), formats.MAX_SIDE)


def _large_cells(build: NeueBuild, random: Random) -> tuple[FalconModel, Images]:
    """Each kind of feature over one cell, with nearly all the samples that a cell may hold."""
    share = (PARTIAL_BYTES << features.CELL_BITS) / (build.activation_kib * KIB)
    images = trees.striped_images(any_seed(random), 8, large_size(build, random, min(share, 0.85)))
    names = [f"{kind}-grid1" for kind in features.KINDS]
    return trees.dense_model(any_seed(random), images, (3,), inputs=names), images


def _many_cells(build: NeueBuild, random: Random) -> tuple[FalconModel, Images]:
    """Four features of one channel each, with every level among them, and any stride."""
    images = trees.striped_images(any_seed(random), 3, large_size(build, random, 0.75))
    names = []
    for level in range(features.LEVELS):
        kind = str(random.choice(features.KINDS[2 * bool(level) :]))
        texture = kind in ("gabor", "magnitude")
        feature = features.Feature(
            kind,
            grid=between(random, 1, features.MAX_GRID >> level),
            level=level,
            stride=int(random.choice(features.STRIDES[: features.LEVELS - level])),
            plane=str(random.choice(features.PLANES)) if texture else features.PLANES[0],
            only=str(random.choice(features.ORIENTATIONS if texture else ("red", "green", "blue"))),
        )
        names.append(feature.name)
    return trees.dense_model(any_seed(random), images, (3,), inputs=names), images


def _large_windows(build: NeueBuild, random: Random) -> tuple[FalconModel, Images]:
    """Averages over as many positions as a window may have, of values near both limits."""
    side = math.isqrt(formats.MAX_POOL)
    pool = between(random, side - 8, side), between(random, side - 8, side)
    size = pool[1] + between(random, 1, side), pool[0] + between(random, 0, 4)
    images = trees.random_images(any_seed(random), 3, size)
    make = trees.Maker(any_seed(random), images)
    activation = Activation(between(random, Activation.IDENTITY, Activation.RELU))
    wiring: trees.Wiring = {"pool": pool, "pooling": Pooling.AVERAGE}
    make.dense(make.conv(PIXELS, 1, build.lanes, activation, **wiring), 3)
    flat = random.integers(0, 2, (2, 1, 1, 3), np.uint8) * 255 + images[:2] * 0
    return make.model([make.node()]), np.concatenate([images[:1], flat])


def _large_tensors(build: NeueBuild, random: Random) -> tuple[FalconModel, Images]:
    """A tensor that takes most of what the image leaves of the activation memory."""
    size = large_size(build, random, random.uniform(0.02, 0.2))
    channels = int(0.95 * build.activation_kib * KIB / (size[0] * size[1])) - PARTIAL_BYTES
    images = trees.random_images(any_seed(random), 2, size, zeros=0.5)
    make = trees.Maker(any_seed(random), images)
    activation = Activation(between(random, Activation.IDENTITY, Activation.RELU))
    wide = make.conv(PIXELS, (1, between(random, 1, 2)), channels, activation)
    stride = between(random, 1, formats.MAX_STRIDE), between(random, 1, formats.MAX_STRIDE)
    sides = [side // step - 1 for side, step in zip(make.shape(wide), stride, strict=False)]
    pool = trees.pair(max(1, min(side // between(random, 1, 3), 32)) for side in sides)
    pooling = Pooling(between(random, 0, 1))
    make.dense(make.conv(wide, 1, 3, stride=stride, pool=pool, pooling=pooling), 3)
    return make.model([make.node()]), images


def _many_classes(build: NeueBuild, random: Random) -> tuple[FalconModel, Images]:
    """Each score takes two words of the table: its bias, and its route."""
    images = trees.random_images(any_seed(random), 12, (3, 2))
    make = trees.Maker(any_seed(random), images)
    count = int(random.uniform(0.7, 0.9) * min(build.table.depth // 2, formats.MAX_CLASSES))
    make.dense(make.dense(PIXELS, 6), count, Activation.IDENTITY)
    labels = random.permutation(formats.MAX_CLASSES)[:count]
    return make.model([make.node([Route(int(label)) for label in labels])]), images


def _many_layers(build: NeueBuild, random: Random) -> tuple[FalconModel, Images]:
    """With few neurons each, so that the program reaches far into the table."""
    images = trees.random_images(any_seed(random), 12, (3, 2))
    words = layout.layer_pass(build).words + _MOST_NEURONS
    count = min(build.table.depth // words - 1, formats.MAX_LAYERS)
    widths = random.integers(2, _MOST_NEURONS + 1, count).tolist()
    seed = any_seed(random)
    return trees.dense_model(seed, images, widths, Activation.IDENTITY), images


def _many_channels(build: NeueBuild, random: Random) -> tuple[FalconModel, Images]:
    """A depthwise layer whose columns lie far apart."""
    images = trees.random_images(any_seed(random), 3, (3, 2))
    make = trees.Maker(any_seed(random), images)
    channels = int(random.uniform(0.25, 0.45) * build.table.depth)
    wide = make.conv(PIXELS, 1, min(channels, formats.MAX_CHANNELS), Activation.IDENTITY)
    make.dense(make.depthwise(wide, 2, padding=(0, 1, 0, 0)), 3)
    return make.model([make.node()]), images


def _many_weights(build: NeueBuild, random: Random) -> tuple[FalconModel, Images]:
    """One layer with a long sum, and one with many outputs."""
    outputs = int(random.uniform(0.6, 0.8) * min(build.table.depth, formats.MAX_CHANNELS))
    inputs = min(build.weight_kib * KIB, _MOST_WEIGHTS) // build.lanes - 2 * outputs
    width = between(random, 10, 30)
    size = width, max(1, min(inputs // 3 // width, formats.MAX_SIDE))
    images = trees.random_images(any_seed(random), 4, size, zeros=0.1)
    model = trees.dense_model(any_seed(random), images, (4, outputs, 3))
    return model, np.concatenate([images, images[:1] | 255])
