"""SAPPHIRE's Fig. 11: scale, T-block, pooling and kernel, on a subset of the training frames."""

import functools
import itertools
from typing import Any

import numpy as np
from _papers import Places, row

from lanner_model.data import Dataset, open_data
from lanner_model.train.sapphire.encode import encode
from lanner_model.train.sapphire.fit import fit
from lanner_model.train.sapphire.settings import FeatureSettings, Kernel, SvmSettings

OBJECTS = ("laptop", "watch", "chair")
EACH, OTHERS, COMPONENTS = 30, 90, 8
TRANSFORMS = {"T1a": "T14", "T2a": "T24", "T1b": "T18", "T2b": "T28"}
KERNELS: tuple[Kernel, ...] = ("linear", "polynomial")
# As in the paper: every T-block at every scale, and every pooling at one scale.
GRID = [
    (2, "T1b", "S1"),
    *itertools.product((2, 4, 1), TRANSFORMS, ["Rect"]),
    *itertools.product([2], TRANSFORMS, ("1r8s", "2r8s")),
]


@functools.cache
def frames(places: Places) -> Dataset:
    data, rng = open_data(places.data("objects13"), "train"), np.random.default_rng(0)
    shown = [data.positives(label) for label in OBJECTS]
    picks = [rng.permutation(np.flatnonzero(each))[:EACH] for each in shown]
    picks.append(rng.permutation(np.flatnonzero(~np.any(shown, axis=0)))[:OTHERS])
    rows = np.sort(np.concatenate(picks))
    pixels = data.load(FeatureSettings().size, rows)
    return Dataset(data.source, pixels, data.classes, data.labels[rows])


def sent_at_90(places: Places, settings: FeatureSettings) -> list[list[float]]:
    """For each kernel and object, by cross-validation."""
    data = frames(places)
    encoded = encode(data, settings)

    def sent(kernel: Kernel, label: str) -> float:
        detector = fit(encoded, data.positives(label), label, SvmSettings(kernel=kernel))
        return detector.validation.frames_transmitted_at_90

    return [[sent(kernel, label) for label in OBJECTS] for kernel in KERNELS]


def grid(places: Places) -> None:
    row("Scale", "T-block", "Pooling", "Linear, mean", "Cubic, mean", *OBJECTS)
    for scale, transform, pattern in GRID:
        choices: dict[str, Any] = {"scale": scale, "transform": transform, "pattern": pattern}
        settings = FeatureSettings(components=COMPONENTS, **choices)
        make = functools.partial(sent_at_90, places, settings)
        linear, cubic = places.kept(f"grid-{scale}-{transform}-{pattern}", make)
        figures = (f"{sent:.2f}" for sent in (np.mean(linear), np.mean(cubic), *cubic))
        row(scale, f"{transform} ({TRANSFORMS[transform]})", pattern, *figures)
