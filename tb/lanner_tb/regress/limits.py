"""Draws models that are as large, in one way or another, as their build allows.

They reach the upper bits of counters, addresses and sums, which small models leave at zero.
"""

import math

import numpy as np
from numpy.typing import NDArray

from lanner_model.models.falcon import PIXELS, FalconModel, Route
from lanner_spec.neue import features, formats
from lanner_spec.neue.build import KIB, PARTIAL_BYTES, NeueBuild
from lanner_spec.neue.formats import Activation, Pooling
from lanner_spec.sapphire import formats as back
from lanner_spec.sapphire import front_formats as front
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front import FrontConfig
from lanner_tb.regress.case import Case
from lanner_tb.regress.draw import TRANSFORMS, Drawer, Drawn, fitting_case, in_turn
from lanner_tb.stimulus import detectors, trees
from lanner_tb.stimulus.rough import rough_detector, rough_tree

Random = np.random.Generator
Images = NDArray[np.uint8]

_MOST_WEIGHTS = 64 * KIB
"""More would take too long to load under cocotb."""


def draw_large_case(case: Case) -> Case:
    """A large case for the build and the seed of `case`."""
    drawers: dict[str, Drawer] = {"neue": _tree, "sapphire": _detector}
    return fitting_case(drawers[case.build.core], case.build, case.seed)


def _between(random: Random, low: float, high: float) -> int:
    return int(random.integers(int(low), int(high) + 1))


def _seed(random: Random) -> int:
    return _between(random, 0, 1 << 30)


def _tree(build: NeueBuild, seed: int, random: Random) -> Drawn:
    shapes = [_large_cells, _large_tensors, _many_classes, _many_cells]
    shapes += [_many_layers, _large_windows, _many_weights, _many_cells, _large_cells]
    model, images = in_turn(shapes, seed)(build, random)
    return rough_tree(random, model), images


def _large_size(build: NeueBuild, random: Random, share: float) -> tuple[int, int]:
    """An image that takes up to `share` of the activation memory."""
    pixels = random.uniform(0.7, 1) * share * build.activation_kib * KIB / PARTIAL_BYTES
    width = _between(random, max(8, pixels / formats.MAX_SIDE), min(formats.MAX_SIDE, pixels / 8))
    return width, min(int(pixels / width), formats.MAX_SIDE)


def _large_cells(build: NeueBuild, random: Random) -> tuple[FalconModel, Images]:
    """Each kind of feature over one cell, with nearly all the samples that a cell may hold."""
    share = (PARTIAL_BYTES << features.CELL_BITS) / (build.activation_kib * KIB)
    images = trees.striped_images(_seed(random), 8, _large_size(build, random, min(share, 0.85)))
    names = [f"{kind}-grid1" for kind in features.KINDS]
    return trees.dense_model(_seed(random), images, (3,), inputs=names), images


def _many_cells(build: NeueBuild, random: Random) -> tuple[FalconModel, Images]:
    """Four features of one channel each, with every level among them, and any stride."""
    images = trees.striped_images(_seed(random), 3, _large_size(build, random, 0.75))
    names = []
    for level in range(features.LEVELS):
        kind = str(random.choice(features.KINDS[2 * bool(level) :]))
        texture = kind in ("gabor", "magnitude")
        feature = features.Feature(
            kind,
            grid=_between(random, 1, features.MAX_GRID >> level),
            level=level,
            stride=int(random.choice(features.STRIDES[: features.LEVELS - level])),
            plane=str(random.choice(features.PLANES)) if texture else features.PLANES[0],
            only=str(random.choice(features.ORIENTATIONS if texture else ("red", "green", "blue"))),
        )
        names.append(feature.name)
    return trees.dense_model(_seed(random), images, (3,), inputs=names), images


def _large_windows(build: NeueBuild, random: Random) -> tuple[FalconModel, Images]:
    """Averages over as many positions as a window may have, of values near both limits."""
    side = math.isqrt(formats.MAX_POOL)
    pool = _between(random, side - 8, side), _between(random, side - 8, side)
    size = pool[1] + _between(random, 1, side), pool[0] + _between(random, 0, 4)
    images = trees.random_images(_seed(random), 3, size)
    make = trees.Maker(_seed(random), images)
    activation = Activation(_between(random, Activation.IDENTITY, Activation.RELU))
    wiring = {"pool": pool, "pooling": Pooling.AVERAGE}
    make.dense(make.conv(PIXELS, 1, build.lanes, activation, **wiring), 3)
    flat = random.integers(0, 2, (2, 1, 1, 3), np.uint8) * 255 + images[:2] * 0
    return make.model([make.node()]), np.concatenate([images[:1], flat])


def _large_tensors(build: NeueBuild, random: Random) -> tuple[FalconModel, Images]:
    size = _large_size(build, random, 0.3)
    images = trees.random_images(_seed(random), 2, size, zeros=0.5)
    make = trees.Maker(_seed(random), images)
    activation = Activation(_between(random, Activation.IDENTITY, Activation.RELU))
    wide = make.conv(PIXELS, (1, _between(random, 1, 2)), _between(random, 5, 8), activation)
    stride = _between(random, 1, formats.MAX_STRIDE), _between(random, 2, formats.MAX_STRIDE)
    sides = [side // step - 1 for side, step in zip(make.shape(wide), stride, strict=False)]
    pool = tuple(max(1, min(side // _between(random, 1, 3), 32)) for side in sides)
    pooling = Pooling(_between(random, 0, 1))
    make.dense(make.conv(wide, 1, 3, stride=stride, pool=pool, pooling=pooling), 3)
    return make.model([make.node()]), images


def _many_classes(build: NeueBuild, random: Random) -> tuple[FalconModel, Images]:
    """Each score takes two words of the table: its bias, and its route."""
    images = trees.random_images(_seed(random), 12, (3, 2))
    make = trees.Maker(_seed(random), images)
    count = int(random.uniform(0.7, 0.9) * min(build.table.depth // 2, formats.MAX_CLASSES))
    make.dense(make.dense(PIXELS, 6), count, Activation.IDENTITY)
    labels = random.permutation(formats.MAX_CLASSES)[:count]
    return make.model([make.node([Route(int(label)) for label in labels])]), images


def _many_layers(build: NeueBuild, random: Random) -> tuple[FalconModel, Images]:
    images = trees.random_images(_seed(random), 12, (3, 2))
    widths = random.integers(4, 9, min(build.table.depth // 14, formats.MAX_LAYERS)).tolist()
    seed = _seed(random)
    return trees.dense_model(seed, images, widths, Activation.IDENTITY), images


def _many_weights(build: NeueBuild, random: Random) -> tuple[FalconModel, Images]:
    """One layer with a long sum, and one with many outputs."""
    outputs = int(random.uniform(0.6, 0.8) * min(build.table.depth, formats.MAX_CHANNELS))
    inputs = min(build.weight_kib * KIB, _MOST_WEIGHTS) // build.lanes - 2 * outputs
    width = _between(random, 10, 30)
    size = width, max(1, min(inputs // 3 // width, formats.MAX_SIDE))
    images = trees.random_images(_seed(random), 4, size, zeros=0.1)
    model = trees.dense_model(_seed(random), images, (4, outputs, 3))
    return model, np.concatenate([images, images[:1] | 255])


def _detector(build: SapphireBuild, seed: int, random: Random) -> Drawn:
    """In turn: tall frames, wide ones, many points, many vectors, and long descriptors."""
    shape = in_turn(("tall", "wide", "points", "vectors", "descriptor"), seed)
    scale = int(random.choice([1, 1, 2])) if shape in ("tall", "wide") else 1
    sides = {
        "tall": (_between(random, 16, 30), _between(random, 300, 1200)),
        "wide": (build.max_line - _between(random, 0, 9), _between(random, 16, 50)),
        "points": (_between(random, 100, 144), _between(random, 150, 300)),
    }.get(shape, (_between(random, 30, 60), _between(random, 30, 60)))
    size = sides[0] * scale, sides[1] * scale
    config = _front(build, random, shape, scale)
    most = min(build.max_components, build.max_terms // (config.dimensions + 4))
    inner = _seed(random)
    model = detectors.random_model(
        inner,
        size,
        front=config,
        components=max(most, 1) if shape in ("vectors", "descriptor") else _between(random, 1, 3),
        passes=_between(random, 1, back.MAX_PASSES) if shape != "points" else 1,
        position=bool(random.integers(2)),
        root=bool(random.integers(2)),
        kernel="polynomial",
        degree=_between(random, 1, back.MAX_DEGREE),
        vectors=_between(random, 100, 300) if shape == "vectors" else _between(random, 4, 12),
        bits=int(random.choice(back.VECTOR_BITS)),
    )
    model = rough_detector(random, model, loud=seed % 4 == 3)
    frames = detectors.random_frames(inner, 2, size)
    # Black and white noise has the steepest gradients, and a corner in every tile.
    noise = random.integers(0, 2, (1, size[1] // scale, sides[0], 1), np.uint8) * 255
    noise = noise.repeat(scale, 1).repeat(scale, 2).repeat(3, 3)
    faint = frames[:1] // _between(random, 4, 32)
    return model, np.concatenate([noise, frames[1:], faint])


def _front(build: SapphireBuild, random: Random, shape: str, scale: int) -> FrontConfig:
    """Any tile, and any taps and pooling weights, with none of a real pattern's symmetry."""
    transform = str(random.choice(TRANSFORMS))
    bins = front.BINS if transform.endswith("b") else front.BINS // 2
    most = min(front.MAX_REGIONS, (build.max_dimensions - 4) // bins)
    regions = _between(random, most // 2, most) if shape == "descriptor" else _between(random, 1, 3)
    cells = _between(random, 2, 4 if shape == "points" else front.MAX_PATCH_CELLS)
    weights = random.integers(1, 1 << front.WEIGHT_BITS, (regions, cells * cells))
    weights *= random.permuted(np.arange(cells * cells) + 0 * weights, axis=1) < 16
    side = _between(random, 1, build.g_columns)
    taps = random.multinomial(255, random.dirichlet(np.ones(side * side))).reshape(side, side)
    settings = {
        "scale": scale,
        "threshold": 1 << _between(random, 0, 10),
        "tile": 2 * _between(random, front.MIN_TILE // 2, front.MAX_TILE // 2),
        "kernel": taps.tolist(),
        "transform": transform,
        "cell": int(random.choice([front.MIN_CELL, front.MAX_CELL])),
        "pooling": weights.reshape(regions, cells, cells).tolist(),
    }
    if shape == "points":
        settings |= {"tile": front.MIN_TILE, "max_points": _between(random, 150, 500)}
    return FrontConfig.model_validate(settings)
