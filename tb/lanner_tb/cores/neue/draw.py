"""The regression's random trees, and those of a bundle's testbench."""

import numpy as np

from lanner_model.kinds.kind import Pixels
from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import Activation, Divergence
from lanner_tb.chance import Random, any_seed, between
from lanner_tb.cores.neue import trees
from lanner_tb.cores.neue.blocks import BLOCKS, block_model
from lanner_tb.cores.neue.rough import rough_tree, with_thresholds
from lanner_tb.regress.case import Case

TreeCase = Case[FalconModel, NeueBuild]

FEATURES = ("pooled", "colour", "gabor", "magnitude")
_TINY_SIZE = (8, 8)
_CALIBRATION_IMAGES = 40
_PIXELS_ONLY = 3
_LONG_KERNEL_SIDE = 6


def _feature(random: Random, kind: str = "pooled") -> str:
    """A feature's name. Some do not suit the image's size, and the case is then drawn again."""
    options = [f"grid{random.integers(1, 4)}", random.choice(["", "", "stride2"])]
    if kind in ("gabor", "magnitude"):
        options.insert(1, random.choice(["", "", "level1", "level2"]))
        options += [random.choice(["", "", "redgreen", "blueyellow"])]
        options += [random.choice(["", "", "0deg", "45deg", "90deg", "135deg"])]
    if kind == "gabor":
        options += [random.choice(["", "odd"])]
    if kind == "colour":
        options += [random.choice(["", "", "red"])]
    return "-".join([kind, *filter(None, options)])


def random_tree(build: NeueBuild, seed: int, random: Random) -> tuple[FalconModel, Pixels]:
    size = int(random.integers(8, 20)), int(random.integers(8, 16))
    inner = any_seed(random)
    images = trees.random_images(inner, 24, size, zeros=float(random.choice([0, 0.3, 0.8])))
    if seed % 4 == 2:
        model = trees.conv_model(inner, images, depth=int(random.integers(2, 5)))
    elif seed % 8 == 7:
        # Inputs that lie apart take a pass each, and this many partial sums spill between them.
        widths = (
            build.kept_sums + int(random.integers(1, 20)),
            int(random.integers(1, 40)),
            3,
        )
        hidden, inputs = Activation(int(random.integers(3))), (PIXELS, _feature(random))
        inputs = inputs if build.feature_slots else (PIXELS, PIXELS)
        model = trees.dense_model(inner, images, widths, hidden, inputs=inputs)
    else:
        divergence = Divergence(seed // 4 % 2)
        model = trees.tree_model(
            inner,
            images,
            [_feature(random, kind) for kind in FEATURES if build.feature_slots],
            conv=seed % 4 == 1,
            fallback=seed % 3 != 1,
            divergence=divergence,
        )
    # Black and white lie outside what the model was calibrated on, and so saturate it.
    return model, np.concatenate([images[:1] * 0, images[:1] | 255, images])


def block_tree(build: NeueBuild, seed: int, random: Random) -> tuple[FalconModel, Pixels]:
    """A block of each kind, in any order. Seeds take turns at thresholds and extreme values."""
    size = between(random, 8, 19), between(random, 8, 15)
    images = trees.random_images(any_seed(random), 12, size, zeros=float(random.choice([0, 0.5])))
    kinds = [BLOCKS[number] for number in random.permutation(len(BLOCKS))]
    model = block_model(any_seed(random), images, kinds, depth=len(kinds))
    model = rough_tree(random, model) if seed % 2 else with_thresholds(random, model)
    return model, np.concatenate([images[:1] * 0, images[:1] | 255, images[:4]])


def long_kernel_tree(build: NeueBuild, seed: int, random: Random) -> tuple[FalconModel, Pixels]:
    """Each row of a kernel is longer than the weight FIFO, so it is a pass, and partly held."""
    images = trees.random_images(any_seed(random), 3, (_LONG_KERNEL_SIDE,) * 2)
    make = trees.Maker(any_seed(random), images)
    wide = make.conv(PIXELS, 1, build.weight_fifo_depth // 3 + between(random, 1, 20))
    make.dense(make.conv(wide, 3, between(random, 2, 4)), 3, trees.IDENTITY)
    return make.model([make.node()]), images


def tiny_tree(seed: int, count: int) -> tuple[FalconModel, Pixels]:
    """Some seeds keep to pixels, and so fit a build with no feature unit."""
    images = trees.random_images(seed, max(count, _CALIBRATION_IMAGES), _TINY_SIZE)
    features = () if seed % 4 == _PIXELS_ONLY else trees.FEATURES
    model = trees.tree_model(seed, images[:_CALIBRATION_IMAGES], features, fallback=seed % 3 != 1)
    return model, images[:count]


def self_tests() -> list[tuple[FalconModel, Pixels]]:
    """A whole tree, one for builds with no feature unit, and a node for those with no room."""
    tree, images = tiny_tree(0, _CALIBRATION_IMAGES)
    corners = images[:, :2, :2]
    return [
        (tree, images[:3]),
        tiny_tree(_PIXELS_ONLY, 2),
        (trees.dense_model(0, corners, (4, 3)), corners[:3]),
    ]
