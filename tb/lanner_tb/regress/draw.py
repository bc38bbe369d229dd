"""Draws the build, the model and the images of a case from its seed."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanner_model import kinds
from lanner_model.models.falcon import PIXELS
from lanner_model.models.system import SystemModel
from lanner_spec.build import Build
from lanner_spec.cores import build_class
from lanner_spec.errors import CheckError, InputError
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import Activation, Divergence
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front import FrontConfig
from lanner_spec.sapphire.front_formats import TRANSFORMS
from lanner_spec.system import SystemBuild
from lanner_tb.chance import any_seed, in_turn
from lanner_tb.cores.neue import trees
from lanner_tb.cores.neue.large_trees import large_tree
from lanner_tb.cores.sapphire import detectors
from lanner_tb.cores.sapphire.odd_detectors import large_detector, small_detector
from lanner_tb.regress.case import Case

Drawn = tuple[Any, NDArray[np.uint8]]
Drawer = Callable[[Any, int, np.random.Generator], Drawn]

SEEDS_PER_BUILD = 8
"""A build takes longer to compile than a seed to run. The first build is `default`."""
_TRIES = 50
_REMEMBERED = 128
"""Cases. A seed's tests share them, and so do runs with seeded faults."""
_PARAMETERS: dict[str, dict[str, Sequence[int]]] = {
    "neue": {
        "lanes": (4, 8, 16, 32),
        "weight_kib": (48, 77, 128),
        "activation_kib": (12, 19, 32),
        "table_kib": (3, 4, 8),
        "bank_kib": (16, 32, 64),
        "input_fifo_depth": (4, 5, 16),
        "weight_fifo_depth": (2, 16, 100),
        "t_buffer_depth": (1, 2, 4),
    },
    "sapphire": {
        "max_line": (160, 256, 328),
        "g_rows": (1, 2, 3, 5),
        "g_columns": (5, 6, 8),
        "s_lanes": (1, 2, 4, 8),
        "point_fifo": (128, 256),
        "fisher_lanes": (1, 2, 4, 8),
        "svm_lanes": (1, 2, 4, 8),
        "queue_bytes": (1024, 2048),
    },
}
PATTERNS = ("Rect", "S1", "S2", "S3", "S4", "1r8s", "2r8s")
KERNELS = (("linear", 3), ("polynomial", 2), ("band", 3), ("polynomial", 3), ("band", 2))
FEATURES = ("pooled", "colour", "gabor", "magnitude")
SCALES = (1, 2, 4)


@functools.cache
def draw_build(core: str, seed: int) -> Build:
    number, build = seed // SEEDS_PER_BUILD, build_class(core).preset(trace=True)
    if not number:
        return build
    random = np.random.default_rng(number)
    cores = {f"{name}.": name for name in _PARAMETERS} if core == "system" else {"": core}
    return build.changed(
        {
            prefix + name: int(random.choice(values))
            for prefix, inner in cores.items()
            for name, values in _PARAMETERS[inner].items()
        }
    )


@functools.lru_cache(_REMEMBERED)
def draw_case(build: Build, seed: int) -> Case:
    """A case for `build`."""
    drawers: dict[str, Drawer] = {"neue": _tree, "sapphire": _detector, "system": _system}
    return _fitting(drawers[build.core], build, seed)


@functools.lru_cache(_REMEMBERED)
def draw_large_case(build: Build, seed: int) -> Case:
    drawers: dict[str, Drawer] = {"neue": large_tree, "sapphire": large_detector}
    return _fitting(drawers[build.core], build, seed)


@functools.lru_cache(_REMEMBERED)
def draw_odd_detector(build: Build, seed: int) -> Case:
    return _fitting(small_detector, build, seed)


def draw_small_case(build: Build, seed: int, count: int) -> Case:
    """`count` frames of the least size, for a one-node tree or a detector."""
    model: Any
    if build.core == "neue":
        images = trees.random_images(seed, count, (4, 3))
        model = trees.dense_model(seed, images, (5, 3))
    else:
        images = detectors.random_frames(seed, count, detectors.SMALLEST)
        model = detectors.small_model(seed)
    return Case(seed, build, model, images)


def _fitting(draw: Drawer, build: Build, seed: int) -> Case:
    """The first that `draw` gives which is a legal model, and fits the build."""
    random = np.random.default_rng(seed)
    for _ in range(_TRIES):
        try:
            model, images = draw(build, seed, random)
            kinds.compile_model(model, build)
        except (InputError, ValueError) as error:
            cause = error
        else:
            return Case(seed, build, model, images)
    raise CheckError(f"no model of seed {seed} fits the build: {cause}")


def _feature(random: np.random.Generator, kind: str = "pooled") -> str:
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


def _tree(build: NeueBuild, seed: int, random: np.random.Generator) -> Drawn:
    size = int(random.integers(8, 20)), int(random.integers(8, 16))
    inner = any_seed(random)
    images = trees.random_images(inner, 24, size, zeros=float(random.choice([0, 0.3, 0.8])))
    if seed % 4 == 2:
        model = trees.conv_model(inner, images, depth=int(random.integers(2, 5)))
    elif seed % 8 == 7:
        # Inputs that lie apart take a pass each, and this many partial sums spill between them.
        widths = (
            build.t_buffer.depth + int(random.integers(1, 20)),
            int(random.integers(1, 40)),
            3,
        )
        hidden, inputs = Activation(int(random.integers(3))), (PIXELS, _feature(random))
        model = trees.dense_model(inner, images, widths, hidden, inputs=inputs)
    else:
        divergence = Divergence(seed // 4 % 2)
        model = trees.tree_model(
            inner,
            images,
            [_feature(random, kind) for kind in FEATURES],
            conv=seed % 4 == 1,
            fallback=seed % 3 != 1,
            divergence=divergence,
        )
    # Black and white lie outside what the model was calibrated on, and so saturate it.
    return model, np.concatenate([images[:1] * 0, images[:1] | 255, images])


def _detector(build: SapphireBuild, seed: int, random: np.random.Generator) -> Drawn:
    scale, cell = in_turn(SCALES, seed), int(random.choice([4, 8]))
    size = int(random.integers(96, 140)), int(random.integers(96, 110))
    pattern = in_turn(PATTERNS, seed)
    front = FrontConfig.design(
        scale=scale,
        sigma=float(random.uniform(0.5, 2)),
        kernel_size=int(random.choice([1, 3, 4, 5])),
        transform=in_turn(TRANSFORMS, seed),
        pattern=pattern,
        cell=cell,
        patch=cell * int(random.integers(4, 8)),
        grid=int(random.integers(2, 4)),
        tile=int(random.choice([32, 48, 64])) // scale,
        colour=in_turn(("rgb", "grey"), seed // 2),
    )
    kernel, degree = in_turn(KERNELS, seed)
    inner = any_seed(random)
    model = detectors.random_model(
        inner,
        size,
        front=front,
        components=int(random.integers(2, 10)),
        passes=in_turn((1, 3), seed // 3),
        position=bool(random.integers(2)),
        root=bool(random.integers(2)),
        kernel=kernel,
        degree=degree,
        vectors=int(random.integers(1, 7)),
        bits=in_turn((2, 4, 8), seed // 2),
    )
    frames = detectors.random_frames(inner, 5, size)
    noise = random.integers(0, 256, frames[:1].shape, np.uint8)
    model = replace(model, notes={"pattern": pattern})
    return model, np.concatenate([frames[:1], frames[:1] * 0, noise, frames[1:]])


def _system(build: SystemBuild, seed: int, random: np.random.Generator) -> Drawn:
    detector, frames = _detector(build.sapphire, seed, random)
    return SystemModel(detector, _tree(build.neue, seed, random)[0]), frames
