"""Detectors that fill their build: its line buffers and ring, its queues, and its sums."""

from dataclasses import replace

import numpy as np

from lanner_model.golden.sapphire.front import front_end
from lanner_model.kinds.kind import Pixels
from lanner_spec.sapphire import formats as back
from lanner_spec.sapphire import front_formats as front
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front import FrontConfig
from lanner_spec.sapphire.front_load import widest_line
from lanner_spec.sapphire.layout import POSITION_VALUES
from lanner_spec.streams import SIZE_BITS
from lanner_tb.chance import Random, any_seed, between, in_turn
from lanner_tb.cores.sapphire import detectors
from lanner_tb.cores.sapphire.edges import tiny_detector
from lanner_tb.cores.sapphire.odd_detectors import Drawn

_WIDE_FRAMES: tuple[tuple[int, int, front.Transform], ...] = (
    (1, front.MIN_CELL, "T3"),
    (2, front.MIN_CELL, "T4"),
    (1, front.MAX_CELL, "T2b"),
    (4, front.MAX_CELL, "T1b"),
)
"""The scale, the cell and the transform."""
_MOST_PIXELS = 300_000
_CALIBRATION_SIZE = (64, 64)
_PATCH_SIDE = 12
"""Of a square of the patchwork, in scaled pixels."""
_FAINT = 24
"""The grey levels of noise whose corners are too weak for the Harris block to drop any bits."""
_SHORT_LINE = 0b111110
"""In scaled pixels. With any one of its bits cleared, it is a limit that the line exceeds."""
_UNSMOOTHED = ((front.TAP.max,),)
_SLOW_DIMENSIONS, _SLOW_COMPONENTS, _SLOW_VECTORS = 128, 8, 64
_BACKLOG_FRAMES = 2


def widest_frame(build: SapphireBuild, seed: int, random: Random) -> Drawn:
    """As wide as the build takes, with colour, and tall enough to go round the ring of cells.

    The back end is slow, so that the longest lines fill the ring.
    """
    scale, cell, transform = in_turn(_WIDE_FRAMES, seed)
    transform = transform if transform in build.transforms else "T1b"
    extras = (front.COLOURS + POSITION_VALUES) * build.colour
    regions = (_SLOW_DIMENSIONS - extras) // (2 * front.TRANSFORM_AXES[transform])
    settings = {
        "scale": scale,
        "kernel": _UNSMOOTHED,
        "transform": transform,
        "cell": cell,
        "pooling": _pooling(random, regions, cells=2, weights=2).tolist(),
        "patch_colour": build.colour,
        "max_points": between(random, front.MAX_POINTS / 2, front.MAX_POINTS),
    }
    config = FrontConfig.model_validate(settings)
    tiles = range(2 * front.MIN_TILE, front.MAX_TILE + 1, 2)
    tiled = (config.model_copy(update={"tile": tile}) for tile in tiles)
    config = max(tiled, key=lambda each: widest_line(each, build))
    width = min(widest_line(config, build), ((1 << SIZE_BITS) - 1) // scale)
    round_the_ring = (build.ring_cells * cell // width + 1) * cell + 2 * config.margin
    height = max(front.MIN_SCALED_SIDE, min(round_the_ring, _MOST_PIXELS // (width * scale**2)))
    model = detectors.random_model(
        any_seed(random),
        _CALIBRATION_SIZE,
        front=config,
        components=_SLOW_COMPONENTS,
        passes=back.MAX_PASSES,
        position=build.colour,
        kernel="linear",
    )
    frames = _patchwork(random, (width, height)).repeat(scale, 1).repeat(scale, 2)
    return replace(model, size=(width * scale, height * scale)), frames


def faintest_line(build: SapphireBuild, seed: int, random: Random) -> Drawn:
    """As wide, with one row of weak corners. A strong corner's response has no low bits."""
    model, _ = widest_frame(build, seed, random)
    scale = model.front.scale
    size = model.size[0], front.MIN_SCALED_SIDE * scale
    # Scaling averages the noise away.
    return replace(model, size=size), _noise(random, 1, size) % (_FAINT * scale)


def short_line(build: SapphireBuild, seed: int, random: Random) -> Drawn:
    """A tiny detector, for a test that moves the limit on its line."""
    model, _ = tiny_detector(build, seed, random)
    size = _SHORT_LINE * model.front.scale, model.size[1]
    return replace(model, size=size), _noise(random, 1, size)


def most_points(build: SapphireBuild, seed: int, random: Random) -> Drawn:
    """Every point that a frame may have, with the longest descriptor, and so a full point FIFO.

    The objects' vectors fill their table.
    """
    regions = min(front.MAX_REGIONS, build.max_dimensions // front.BINS)
    config = _unsmoothed(_pooling(random, regions, cells=2, weights=1), front.MIN_TILE)
    components = 2
    objects = min(back.MAX_OBJECTS, build.linear_bytes // (2 * components * config.dimensions))
    model = detectors.random_model(
        any_seed(random),
        _CALIBRATION_SIZE,
        front=config,
        components=components,
        objects=objects,
        kernel="linear",
    )
    width = _CALIBRATION_SIZE[0] * 2
    height = (front.MAX_POINTS * config.tile // width + 4) * config.tile
    return replace(model, size=(width, height)), _noise(random, 1, (width, height))


def backlog(build: SapphireBuild, seed: int, random: Random) -> Drawn:
    """The E-block waits for the Fisher block, and that for the SVM of the frame before.

    Each row of the embedding has one weight, and so is quick. The Gaussians are equal, so that
    every point updates them all.
    """
    config = _unsmoothed(_pooling(random, 1, cells=2, weights=3), front.MIN_TILE)
    size = between(random, 64, 72), between(random, 48, 56)
    model = detectors.random_model(
        any_seed(random),
        size,
        front=config,
        components=_SLOW_COMPONENTS,
        embedded=_SLOW_DIMENSIONS * bool(build.embedding_bytes),
        kernel="polynomial" if build.polynomial else "linear",
        vectors=_SLOW_VECTORS,
    )
    if embedding := model.embedding:
        strongest = abs(embedding.weights).argmax(axis=1, keepdims=True)
        weights = embedding.weights * (np.arange(embedding.inputs) == strongest)
        model = replace(model, embedding=replace(embedding, weights=weights))
    own, first = model.mixture, [0] * _SLOW_COMPONENTS
    equal = replace(own, means=own.means[first], precisions=own.precisions[first])
    model = replace(model, mixture=replace(equal, offsets=own.offsets[first]))
    return model, _noise(random, _BACKLOG_FRAMES, size)


def largest_sums(build: SapphireBuild, seed: int, random: Random) -> Drawn:
    """A full pooling table of the heaviest weights, on the steepest stripes.

    The threshold lies at the weakest corner or just under it, which is still a strong one.
    """
    weights = front.MAX_REGION_WEIGHT // front.WEIGHT.one
    regions = min(build.pooling_entries // weights, build.max_dimensions // front.BINS)
    pooling = _pooling(random, min(regions, front.MAX_REGIONS), cells=5, weights=weights)
    config, side = _unsmoothed(pooling, tile=20), 46
    model = detectors.random_model(
        any_seed(random), (side, side), front=config, components=1, kernel="linear"
    )
    y, x = np.indices((side, side))
    stripes = (in_turn((x, y, x + y, x - y), seed) // 2 % 2).astype(np.uint8)
    # A checked spot in each tile makes its corner.
    spots = (x % config.tile // 4 == 3) & (y % config.tile // 4 == 3)
    grey = np.where(spots, (x // 2 + y // 2) % 2, stripes).astype(np.uint8) * 255
    frames = grey[None, ..., None].repeat(3, 3)
    weakest = int(front_end(config, frames[0]).corners[:, 2].min())
    config = config.model_copy(update={"threshold": weakest - bool(seed % 3)})
    return replace(model, front=config), frames


def _unsmoothed(pooling: np.ndarray, tile: int) -> FrontConfig:
    settings = {"scale": 1, "kernel": _UNSMOOTHED, "transform": "T2b", "tile": tile}
    return FrontConfig.model_validate(settings | {"pooling": pooling.tolist()})


def _pooling(random: Random, regions: int, *, cells: int, weights: int) -> np.ndarray:
    """Each region has so many `weights`, all the heaviest, anywhere in the patch."""
    chosen = random.random((regions, cells * cells)).argsort() < weights
    return front.WEIGHT.max * chosen.reshape(regions, cells, cells)


def _noise(random: Random, count: int, size: tuple[int, int]) -> Pixels:
    """It has a corner in every tile."""
    return random.integers(0, 256, (count, *size[::-1], 3), np.uint8)


def _patchwork(random: Random, size: tuple[int, int]) -> Pixels:
    """One frame of squares, each with stripes in any direction and in two strong colours."""
    width, height = size
    y, x = np.indices((height, width))
    grid = height // _PATCH_SIDE + 1, width // _PATCH_SIDE + 1
    square = y // _PATCH_SIDE, x // _PATCH_SIDE
    across, down = (random.integers(-1, 2, grid)[square] for _ in range(2))
    colours = random.integers(-255, 512, (*grid, 2, 3)).clip(0, 255).astype(np.uint8)
    colours[random.random(grid) < 0.5] = [[0], [255]]
    return colours[(*square, (across * x + down * y) // 2 % 2)][None]
