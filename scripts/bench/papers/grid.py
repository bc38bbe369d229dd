"""SAPPHIRE's Fig. 11: scale, T-block, pooling, E-block and kernel, on frames of objects13."""

import functools
import itertools
from typing import Any

import numpy as np

from bench.common import Bench, heading, row
from lanner.exploring.detectors import GRID, with_room
from lanner_model.data import Images
from lanner_model.evaluate.detection import choose_frames
from lanner_model.train.sapphire.encode import encode
from lanner_model.train.sapphire.fit import Shown, fit, shown_in
from lanner_model.train.sapphire.settings import (
    DEFAULT_FEATURES,
    FeatureSettings,
    Kernel,
    SvmSettings,
)

FRAMES = 320
OBJECTS = ("laptop", "watch", "chair")
KERNELS: tuple[Kernel, ...] = ("linear", "polynomial", "rbf")
AXES = {**GRID, "kernel": KERNELS, "object": OBJECTS}


def sent_at_90(images: Images, shown: Shown, settings: FeatureSettings) -> list[list[float]]:
    """For each kernel and object, by cross-validation. The frames are encoded once for them all."""
    encoded = encode(images, with_room(settings))

    def sent(kernel: Kernel, name: str) -> float:
        detector = fit(encoded, {name: shown[name]}, SvmSettings(kernel=kernel))
        return detector.validation.frames_transmitted_at_90

    return [[sent(kernel, name) for name in OBJECTS] for kernel in KERNELS]


def grid(bench: Bench) -> None:
    """The whole grid, of which the paper tries a part. Scale 4 runs with no E-block too."""
    data = bench.open("objects13", "train")
    data = data.subset(choose_frames(np.stack([*map(data.positives, OBJECTS)]), FRAMES, seed=0))
    images, shown = Images(data.source, data.load(DEFAULT_FEATURES.size)), shown_in(data, OBJECTS)

    def measure(front_end: tuple[Any, ...], embedding: int) -> list[list[float]]:
        scale, transform, pattern = front_end
        settings = FeatureSettings(
            scale=scale, transform=transform, pattern=pattern, embedding=embedding, position=True
        )
        name = f"grid-{scale}-{transform}-{pattern}-{embedding}"
        found = bench.kept(name, functools.partial(sent_at_90, images, shown, settings))
        print(scale, transform, pattern, embedding, *np.round(found, 3), flush=True)
        return list(found)

    front_ends, embedding = list(itertools.product(*GRID.values())), DEFAULT_FEATURES.embedding
    table = np.reshape(
        [measure(each, embedding) for each in front_ends], [*map(len, AXES.values())]
    )
    coarsest = GRID["scale"][-1]
    plain = [measure(each, 0) for each in front_ends if each[0] == coarsest]
    heading("Choice", "Frames sent at 90% coverage", table="means")
    for axis, (name, values) in enumerate(AXES.items()):
        means = np.moveaxis(table, axis, 0).reshape(len(values), -1).mean(axis=1)
        row(name, "; ".join(f"{v}: {mean:.2f}" for v, mean in zip(values, means, strict=True)))
    row(
        f"E-block, at scale {coarsest}",
        f"with: {table[-1].mean():.2f}; without: {np.mean(plain):.2f}",
    )
