"""SAPPHIRE's Fig. 11: scale, T-block, pooling and kernel, on every training frame of objects13."""

import functools
import itertools
from typing import Any

import numpy as np

from bench.common import Bench, heading, row
from lanner.exploring.detectors import GRID, with_room
from lanner_model.train.sapphire.encode import encode
from lanner_model.train.sapphire.fit import fit
from lanner_model.train.sapphire.settings import FeatureSettings, Kernel, SvmSettings
from lanner_spec.build import Setting

TILE = 16
OBJECTS = ("laptop", "watch", "chair")
TRANSFORMS = {"T1a": "T14", "T2a": "T24", "T1b": "T18", "T2b": "T28"}
KERNELS: tuple[Kernel, ...] = ("linear", "polynomial")
FRONT_ENDS = [(2, "T1b", "S1"), *itertools.product(*GRID.values())]
"""Our default, then the whole grid, of which the paper tries a part."""


def sent_at_90(bench: Bench, settings: FeatureSettings) -> list[list[float]]:
    """For each kernel and object, by cross-validation. The frames are encoded once for them all."""
    data = bench.open("objects13", "train")
    encoded = encode(data, settings)

    def sent(kernel: Kernel, label: str) -> float:
        detector = fit(encoded, data.positives(label), label, SvmSettings(kernel=kernel))
        return detector.validation.frames_transmitted_at_90

    return [[sent(kernel, label) for label in OBJECTS] for kernel in KERNELS]


def grid(bench: Bench) -> None:
    found: dict[tuple[Setting, ...], list[list[float]]] = {}
    components = {}
    for scale, transform, pattern in FRONT_ENDS:
        choices: dict[str, Any] = {"scale": scale, "transform": transform, "pattern": pattern}
        settings = with_room(FeatureSettings(tile=TILE, **choices))
        make = functools.partial(sent_at_90, bench, settings)
        found[scale, transform, pattern] = bench.kept(f"grid-{scale}-{transform}-{pattern}", make)
        components[transform, pattern] = settings.components
        print(scale, transform, pattern, *np.round(found[scale, transform, pattern], 3))

    heading("T-block", "Pooling", "K", *(f"Scale {scale}" for scale in GRID["scale"]))
    for (transform, pattern), count in components.items():
        cells = (
            " / ".join(
                f"{np.mean(each):.2f}" for each in found.get((scale, transform, pattern), [])
            )
            for scale in GRID["scale"]
        )
        row(f"{transform} ({TRANSFORMS[str(transform)]})", pattern, count, *cells)
    table = np.reshape([found[key] for key in FRONT_ENDS[1:]], [*map(len, GRID.values()), 2, -1])
    heading("Choice", "Frames sent at 90% coverage", table="means")
    for axis, (name, values) in enumerate(
        [*GRID.items(), ("kernel", KERNELS), ("object", OBJECTS)]
    ):
        means_by_value = np.moveaxis(table, axis, 0).reshape(len(values), -1).mean(axis=1)
        pairs = zip(values, means_by_value, strict=True)
        row(name, "; ".join(f"{value}: {mean:.2f}" for value, mean in pairs))
    wins = np.diff(table.mean(axis=-1)) < 0
    print(f"The cubic beats the linear in {wins.sum()} of {wins.size}")
