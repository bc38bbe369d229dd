"""Convolutions whose residuals or partial sums fill the activation memory.

Each has an address counter of its own, whose upper bits a large input or output leaves at zero.
"""

from lanner_model.kinds.kind import Pixels
from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_spec.neue.build import PARTIAL_BYTES, NeueBuild
from lanner_spec.neue.formats import Pooling
from lanner_tb.chance import Random, any_seed, between
from lanner_tb.cores.neue import trees
from lanner_tb.cores.neue.large_trees import large_size

_CHANNELS = 3, 8
_POOLED_SIDE = 4


def large_residuals(build: NeueBuild, seed: int, random: Random) -> tuple[FalconModel, Pixels]:
    """A layer adds its own input, and pools, so that the residual's address makes every move.

    The largest tensor always begins at the same address, so a larger one comes before that input.
    """
    channels = between(random, *_CHANNELS)
    make = _maker(build, random, bytes_per_pixel=3 * channels)
    below = make.conv(PIXELS, 1, channels + 1, trees.IDENTITY)
    large = make.conv(below, 1, channels, trees.IDENTITY)
    pool = between(random, 2, 4), between(random, 2, 4)
    return _finish(make, make.conv(large, 1, channels, trees.IDENTITY, residual=large, pool=pool))


def many_partial_sums(build: NeueBuild, seed: int, random: Random) -> tuple[FalconModel, Pixels]:
    """A layer of two inputs takes a pass for each, and keeps a sum for every output in between."""
    channels = between(random, *_CHANNELS)
    make = _maker(build, random, bytes_per_pixel=1 + (PARTIAL_BYTES + 1) * channels)
    beside = make.conv(PIXELS, 1, 1, trees.IDENTITY)
    return _finish(make, make.conv([beside, PIXELS], 1, channels, trees.IDENTITY))


def _maker(build: NeueBuild, random: Random, bytes_per_pixel: int) -> trees.Maker:
    """For one image, which leaves the memory room for so many more bytes for each pixel."""
    size = large_size(build, random, PARTIAL_BYTES / (PARTIAL_BYTES + bytes_per_pixel))
    return trees.Maker(any_seed(random), trees.random_images(any_seed(random), 1, size))


def _finish(make: trees.Maker, source: str) -> tuple[FalconModel, Pixels]:
    """Pool the map down, so that the scores need few weights."""
    pool = trees.pair(max(1, side // _POOLED_SIDE) for side in make.shape(source)[:2])
    make.dense(make.conv(source, 1, 1, trees.IDENTITY, pool=pool, pooling=Pooling.MAX), 3)
    return make.model([make.node()]), make.images
