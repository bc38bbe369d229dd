"""The regression's random detectors, and that of a bundle's testbench."""

from dataclasses import replace

import numpy as np

from lanner_model.kinds.kind import Pixels
from lanner_model.models.sapphire import SapphireModel
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.formats import CUTOFFS, MAX_OBJECTS, RBF_DEGREE
from lanner_spec.sapphire.front import FrontConfig
from lanner_tb.chance import Random, any_seed, in_turn
from lanner_tb.cores.sapphire import detectors
from lanner_tb.regress.case import Case

DetectorCase = Case[SapphireModel, SapphireBuild]

PATTERNS = ("Rect", "S1", "S2", "S3", "S4", "1r8s", "2r8s")
SCALES = (1, 2, 4)


def kernels(build: SapphireBuild) -> list[tuple[str, int]]:
    """The kernels that a build runs, each with a degree."""
    linear = ("linear", 1)
    if not build.polynomial:
        return [linear]
    radial = [("rbf", RBF_DEGREE), ("band", RBF_DEGREE)] * build.rbf
    return [linear, ("polynomial", 2), ("band", 3), ("polynomial", 3), ("band", 2), *radial, linear]


def random_detector(
    build: SapphireBuild, seed: int, random: Random
) -> tuple[SapphireModel, Pixels]:
    scale, cell = in_turn(SCALES, seed), int(random.choice([4, 8]))
    size = int(random.integers(96, 140)), int(random.integers(96, 110))
    pattern = in_turn(PATTERNS, seed)
    front = FrontConfig.design(
        scale=scale,
        sigma=float(random.uniform(0.5, 2)),
        kernel_size=int(random.choice([1, 3, 4, 5])),
        transform=in_turn(build.transforms, seed),
        pattern=pattern,
        cell=cell,
        patch=cell * int(random.integers(4, 8)),
        grid=int(random.integers(2, 4)),
        tile=int(random.choice([32, 48, 64])) // scale,
        colour=in_turn(("rgb", "grey"), seed // 2),
        patch_colour=build.colour and bool(random.integers(3)),
    )
    kernel, degree = in_turn(kernels(build), seed)
    inner = any_seed(random)
    model = detectors.random_model(
        inner,
        size,
        front=front,
        components=int(random.integers(2, 10)),
        passes=in_turn((1, 3), seed // 3),
        position=bool(random.integers(2)),
        root=bool(random.integers(2)),
        embedded=int(random.choice([0, 8, 16])) * bool(build.embedding_bytes),
        objects=int(random.choice([1, 2, 5, MAX_OBJECTS])) if kernel == "linear" else 1,
        kernel=kernel,
        degree=degree,
        vectors=int(random.integers(1, 7)),
        bits=in_turn((2, 4, 8), seed // 2),
    )
    frames = detectors.random_frames(inner, 5, size)
    noise = random.integers(0, 256, frames[:1].shape, np.uint8)
    model = replace(model, notes={"pattern": pattern})
    model = replace(model, mixture=replace(model.mixture, cutoff=int(random.choice(CUTOFFS))))
    return model, np.concatenate([frames[:1], frames[:1] * 0, noise, frames[1:]])


def tiny_detector(seed: int, count: int) -> tuple[SapphireModel, Pixels]:
    return detectors.small_model(seed), detectors.random_frames(seed, count, detectors.SMALLEST)


def self_tests() -> list[tuple[SapphireModel, Pixels]]:
    front = FrontConfig.design(patch=16, grid=2, kernel_size=3, transform="T1a")
    model = detectors.random_model(0, (48, 40), front=front, components=2, vectors=3)
    linear = replace(model, polynomial=None)
    return [(each, detectors.frames_on_both_sides(model)) for each in (model, linear)]
