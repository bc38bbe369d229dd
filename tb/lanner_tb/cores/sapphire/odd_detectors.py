"""Detectors with any taps, tile and pooling weights: small, or as large as their build allows."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.models.sapphire import SapphireModel
from lanner_spec.sapphire import formats as back
from lanner_spec.sapphire import front_formats as front
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front import FrontConfig, widest_kernel
from lanner_spec.sapphire.front_load import widest_line
from lanner_spec.streams import SIZE_BITS
from lanner_tb.chance import Random, any_seed, between, in_turn
from lanner_tb.cores.sapphire import detectors
from lanner_tb.cores.sapphire.rough import rough_detector

Drawn = tuple[SapphireModel, NDArray[np.uint8]]

_LONGEST_SIDE = (1 << SIZE_BITS) - 1
_MOST_EXTRAS = 8
"""Colours, the position and the zeros after them."""
_ROW_BYTES = 8
"""Of a row of the embedding, besides its weights."""
_WEIGHTS_IN_A_REGION = front.MAX_REGION_WEIGHT >> front.WEIGHT.bits


def large_detector(build: SapphireBuild, seed: int, random: Random) -> Drawn:
    """A detector and its frames, which may not fit. The shapes go round with `seed`."""
    shape = in_turn(
        ("tall", "wide", "points", "vectors", "descriptor", "embedding", "objects", "patch"), seed
    )
    return _detector(build, seed, random, shape)


def small_detector(build: SapphireBuild, seed: int, random: Random) -> Drawn:
    return _detector(build, seed, random, "small")


def _detector(build: SapphireBuild, seed: int, random: Random, shape: str) -> Drawn:
    scale = in_turn((2, 1, 1), seed) if shape in ("tall", "wide", "small") else 1
    config = _front(build, seed, random, shape, scale)
    least, longest = front.MIN_SCALED_SIDE, _LONGEST_SIDE // scale
    narrow, widest = between(random, least, least + 8), min(widest_line(config, build), longest)
    sides = {
        "tall": (narrow, between(random, longest / 2, longest)),
        "wide": (between(random, 0.95 * widest, widest), narrow),
        "patch": (config.patch + between(random, 16, 40), config.patch + between(random, 16, 40)),
        "points": (between(random, 100, 144), between(random, 150, 300)),
    }.get(shape, (between(random, 20, 50), between(random, 20, 50)))
    size = sides[0] * scale, sides[1] * scale
    length = config.dimensions + _MOST_EXTRAS
    embedded = _embedded(build, random, shape, length)
    terms = min(build.max_terms, build.linear_bytes // 2)
    most = min(build.max_components, terms // (embedded or length))
    # With many points, these make the Fisher block the slowest, so that every queue fills.
    components = {"points": 8, "vectors": 1, "descriptor": most, "objects": most}
    count = max(1, min(components.get(shape, between(random, 1, 4)), most))
    linear = not build.polynomial or shape == "objects" or (shape == "small" and seed % 4 == 2)
    most_objects = min(back.MAX_OBJECTS, build.linear_bytes // (2 * count * (embedded or length)))
    degrees = [*range(1, back.MAX_DEGREE + 1), *[back.RBF_DEGREE] * build.rbf]
    inner = any_seed(random)
    model = detectors.random_model(
        inner,
        size,
        front=config,
        components=count,
        passes=1 if shape == "points" else between(random, 1, back.MAX_PASSES),
        position=shape in ("tall", "wide") or bool(random.integers(2)),
        root=bool(random.integers(2)),
        embedded=embedded,
        objects=max(1, between(random, most_objects / 2, most_objects)) if linear else 1,
        kernel="linear" if linear else "polynomial",
        degree=1 if shape == "vectors" else int(random.choice(degrees)),
        vectors=_vectors(seed, random, shape),
        bits=int(random.choice(back.VECTOR_BITS)),
    )
    # Black and white noise has the steepest gradients, and a corner in every tile.
    noise = random.integers(0, 2, (1, sides[1], sides[0], 1), np.uint8) * 255
    if shape == "small":  # and stripes under a little of it have the largest sums
        y, x = np.indices(sides[::-1])
        stripes = (between(random, 0, 1) * x + y) // 2 % 2
        specks = random.random(stripes.shape) < 0.02
        noise = np.concatenate([noise, (stripes ^ specks).astype(np.uint8)[None, ..., None] * 255])
    noise = noise.repeat(scale, 1).repeat(scale, 2).repeat(3, 3)
    plain = detectors.random_frames(inner, 1, size) // int(random.choice([1, 1, 4, 16]))
    model = rough_detector(random, model, loud=seed % 4 == 3, sharp=seed % 3 == 2)
    return model, np.concatenate([noise, plain])


def _embedded(build: SapphireBuild, random: Random, shape: str, inputs: int) -> int:
    """The E-block's outputs, or none. The shape "embedding" has as many as its table holds."""
    step = max(back.DIMENSION_STEP, build.fisher_lanes)
    most = min(build.embedding_bytes // (inputs + _ROW_BYTES), build.max_dimensions) // step
    if shape == "embedding":
        return most * step
    return (
        min(between(random, 0, 2), most) * step * (shape != "descriptor" or between(random, 0, 1))
    )


def _vectors(seed: int, random: Random, shape: str) -> int:
    if shape == "vectors":
        return between(random, 2100, 2400)
    if shape == "small" and seed % 4 == 1:  # each bit of the count alone
        return 1 << seed // 4 % (back.MAX_SUPPORT_VECTORS.bit_length() - 1)
    return between(random, 1, 8)


def _front(build: SapphireBuild, seed: int, random: Random, shape: str, scale: int) -> FrontConfig:
    transform = build.transforms[random.integers(len(build.transforms))]
    bins = 2 * front.TRANSFORM_AXES[transform]
    most = min(front.MAX_REGIONS, (build.max_dimensions - back.DIMENSION_STEP) // bins)
    regions = between(random, most / 2, most) if shape == "descriptor" else between(random, 1, 3)
    cells = between(random, 2, 4 if shape in ("points", "wide") else front.MAX_PATCH_CELLS)
    cells = front.MAX_PATCH_CELLS if shape == "patch" else cells
    heaviest = front.WEIGHT.max
    weights = random.integers(
        random.choice([1, heaviest - 9]), heaviest + 1, (regions, cells * cells)
    )
    weights *= random.random(weights.shape).argsort() < _WEIGHTS_IN_A_REGION
    tile = front.MAX_TILE if shape == "tall" or random.random() < 0.3 else 3 * front.MIN_TILE
    settings = {
        "scale": scale,
        "colour": str(random.choice(["rgb", "grey"])),
        "threshold": between(random, 0, 1 << between(random, 0, 16)),
        "tile": 2 * between(random, front.MIN_TILE / 2, tile / 2),
        "kernel": _taps(min(build.g_columns, widest_kernel(transform)), seed, random).tolist(),
        "transform": transform,
        "cell": int(random.choice([front.MIN_CELL, front.MAX_CELL])),
        "pooling": weights.reshape(regions, cells, cells).tolist(),
        "patch_colour": build.colour and shape != "descriptor" and bool(random.integers(2)),
    }
    if shape == "wide":  # large tiles let a long line fit
        cell = in_turn((front.MIN_CELL, front.MAX_CELL), seed)
        settings |= {"tile": front.MAX_TILE - 2 * between(random, 0, 4), "cell": cell}
    if shape == "patch":  # the most samples of colour
        settings |= {"cell": front.MAX_CELL, "tile": 32, "patch_colour": build.colour}
    if shape == "points":
        settings |= {"tile": front.MIN_TILE, "max_points": between(random, 150, 400)}
    return FrontConfig.model_validate(settings)


def _taps(largest: int, seed: int, random: Random) -> NDArray[np.int64]:
    """With an even seed, the largest kernel, in which each tap in turn has most of the weight."""
    side = between(random, 1, largest) if seed % 2 else largest
    shares = np.ones(side * side)
    if not seed % 2:
        shares[seed // 2 % len(shares)] = 4 * len(shares)
    total = front.TAP.max
    return random.multinomial(total, random.dirichlet(shares)).reshape(side, side)
