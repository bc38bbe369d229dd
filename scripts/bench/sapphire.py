"""What SAPPHIRE's detectors catch and send, for every object.

Each detector is the one that `lanner train sapphire` writes, and its figures are those of
`lanner evaluate`. What does not depend on the object is computed once per data set.
"""

import functools
import resource
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import lanner
from bench.common import EXAMPLES, Bench, cpu_seconds, heading, main, row
from bench.filtering import show_means
from lanner_model.data import Dataset, Pixels
from lanner_model.evaluate.detection import at_coverage, operating_point
from lanner_model.golden.sapphire import svm as golden_svm
from lanner_model.models.file import load_model
from lanner_model.models.sapphire import NEGATIVE, SapphireModel
from lanner_model.reference.sapphire import colour, fisher, front, normalise, svm
from lanner_model.reference.sapphire.embed import embed
from lanner_model.train.sapphire.encode import Encoder, encode
from lanner_model.train.sapphire.fit import fit, shown_in
from lanner_model.train.sapphire.settings import (
    DEFAULT_FEATURES,
    DEFAULT_SVM,
    FeatureSettings,
    Kernel,
    SvmSettings,
)

CHIP = FeatureSettings(
    scale=2,
    tile=16,
    patch=48,
    cell=4,
    clip=2.5,
    position=True,
    components=56,
    patch_colour=False,
    embedding=0,
)
"""The best that validation found with only the blocks of the paper's chip."""
CHIP_SVM = SvmSettings(kernel="band", penalty=10)
UNSEEN = ("camera", "menorah", "soccer_ball", "strawberry")
"""The classes of caltech12 that had no part in choosing the defaults."""
WITH_POSITION: dict[str, Any] = {"position": True}
"""Validation keeps the position on objects13, so a run that tries both is not needed."""
CHANGES: dict[str, dict[str, Any]] = {
    "The defaults": {},
    "`--no-patch-colour`": {"patch_colour": False},
    "`--embedding 0`": {"embedding": 0},
    "`--no-position`": {"position": False},
    "`--transform T2b`": {"transform": "T2b"},
    "`--transform T3`": {"transform": "T3"},
    "`--transform T4`": {"transform": "T4"},
    "`--colour grey`": {"colour": "grey"},
    "`--size 320x240`": {"size": (320, 240)},
    "`--size 32x32`": {"size": (32, 32)},
}
KERNELS: tuple[Kernel, ...] = ("polynomial", "rbf")


def objects_in(data: Dataset) -> list[str]:
    return [name for name in data.classes if name != NEGATIVE]


def every_object(bench: Bench, task: str) -> SapphireModel:
    """One detector for all the objects of a data set, with every default."""
    train = functools.partial(lanner.train_sapphire, bench.data(task), objects_in(bench.open(task)))
    return load_model(bench.made(f"{task}-every-object", train), "sapphire")


def one_by_one(
    bench: Bench, task: str, features: FeatureSettings, machine: SvmSettings
) -> dict[str, list[float]]:
    """Each object's own detector on the test frames: coverage, frames sent, and the same at 90."""
    train, test = bench.open(task, "train"), bench.open(task)
    encodings = encode(train, features, held_out=test)
    test_vectors = {each.encoder: each.held_out for each in encodings}
    # The test frames were only encoded along with the others. They must set no threshold.
    encodings, figures = [replace(each, held_out=None) for each in encodings], {}
    for name in objects_in(train):
        detector = fit(encodings, shown_in(train, [name]), machine)
        model, vectors = detector.model, test_vectors[detector.encoder]
        assert vectors is not None
        scores, shown = golden_svm.score(model.linear, vectors), test.positives(name)
        if model.polynomial:
            near = golden_svm.in_band(scores, model.threshold, model.band)
            scores = np.where(near, golden_svm.score(model.polynomial, vectors), scores)
        own, at_90 = (
            operating_point(scores, shown, model.threshold),
            at_coverage(scores, shown, 0.9),
        )
        figures[name] = [own.coverage, own.frames_transmitted, at_90.frames_transmitted]
        row(name, *shares(figures[name]), "position" if model.normalisation.position else "")
    return figures


def shares(values: Sequence[float]) -> list[str]:
    return [f"{value:.3f}" for value in values]


def measure(bench: Bench, task: str) -> None:
    heading(task, "Coverage", "Sent", "Sent at 90", "")
    figures = one_by_one(bench, task, DEFAULT_FEATURES, DEFAULT_SVM)
    show_means(f"SAPPHIRE, `{task}`", *np.transpose([*figures.values()]))


def unseen(bench: Bench) -> None:
    """The gain over the chip's blocks, on other objects."""
    found = {
        "The chip's blocks": one_by_one(bench, "caltech12", CHIP, CHIP_SVM),
        "The defaults": one_by_one(bench, "caltech12", DEFAULT_FEATURES, DEFAULT_SVM),
    }
    titles = "Coverage", "Sent", "Sent at 90", "The same, on four unseen"
    heading("`caltech12`", *titles, table="other objects")
    for title, figures in found.items():
        never_seen = float(np.mean([figures[name][-1] for name in UNSEEN]))
        row(title, *shares([*np.mean([*figures.values()], axis=0), never_seen]))


def at_once(bench: Bench) -> None:
    """All of objects13 in one detector, beside a detector of one object."""
    task, data = "objects13", bench.data("objects13")
    heading("Objects", "Coverage", "Sent", "Sent at 90", "µJ", "Training, CPU s", "Peak GB")
    for objects in ([EXAMPLES[task]], objects_in(bench.open(task))):
        path, began = bench.path(f"{task}-{len(objects)}-at-once"), cpu_seconds()
        lanner.train_sapphire(data, objects, path)
        seconds = cpu_seconds() - began
        gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        found = lanner.evaluate_sapphire(path, data)
        own = shares([found.coverage, found.frames_transmitted, found.frames_transmitted_at_90])
        title = f"All {len(objects)}" if objects[1:] else f"`{objects[0]}` alone"
        row(title, *own, f"{found.energy_uj:.2f}", f"{seconds:.0f}", f"{gigabytes:.1f}")
    camera = found.any_object
    assert camera
    own = shares([camera.coverage, camera.frames_transmitted, camera.frames_transmitted_at_90])
    row("Any of them", *own, "", "", "")


def choices(bench: Bench) -> None:
    """What each default is worth, by cross-validation on the training frames of objects13."""
    train = bench.open("objects13", "train")
    shown = shown_in(train, objects_in(train))
    heading("Settings", "Sent at 90, in validation")
    for title, changes in CHANGES.items():
        encoded = encode(train, FeatureSettings(**(WITH_POSITION | changes)))
        row(title, *shares([fit(encoded, shown, DEFAULT_SVM).validation.frames_transmitted_at_90]))
        for kernel in () if changes else KERNELS:
            machine = SvmSettings(kernel=kernel)
            each = [fit(encoded, {name: shown[name]}, machine).validation for name in shown]
            sent = np.mean([own.frames_transmitted_at_90 for own in each])
            row(f"`--kernel {kernel}`", f"{sent:.3f}")


def float_vector(encoder: Encoder, image: Pixels) -> NDArray[np.float64]:
    """A frame's Fisher vector with no rounding anywhere, under the unrounded parameters."""
    (corners, pooled, positions), n = front.front_end(encoder.front, image), encoder.normalisation
    normal = normalise.normalise(pooled, n.clip, n.passes, root=n.root) * n.unit
    colours = colour.colours(encoder.front, image, corners.astype(np.int32))
    values = np.hstack([normal, colours, *[positions] * n.position])
    values = np.pad(values, ((0, 0), (0, n.length(encoder.front) - values.shape[1])))
    assert encoder.projection
    return fisher.encode(encoder.gaussians, embed(encoder.projection, values))


def rounding(bench: Bench) -> None:
    """What the integers cost: the float reference's share sent, on the test frames of objects13."""
    train, test = bench.open("objects13", "train"), bench.open("objects13")
    detector = fit(encode(train, DEFAULT_FEATURES), shown_in(train, objects_in(train)), DEFAULT_SVM)
    encoder = detector.encoder
    vectors = np.stack(list(test.map(functools.partial(float_vector, encoder), encoder.size)))
    sent = [
        at_coverage(svm.score(machine, vectors), test.positives(name), 0.9).frames_transmitted
        for name, machine in detector.linear.items()
    ]
    print(f"In floating point, {np.mean(sent):.3f} of the frames are sent at 90% coverage.")


if __name__ == "__main__":
    tasks = {task: functools.partial(measure, task=task) for task in EXAMPLES}
    main(unseen, at_once, choices, rounding, **tasks)
