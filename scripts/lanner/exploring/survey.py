"""The models to try, made and judged on training or validation images, and never on test images."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lanner.api.evaluate_sapphire import both_kinds
from lanner.exploring import detectors, trees
from lanner.exploring.family import Family
from lanner.exploring.points import describe
from lanner.exploring.resume import Runner, model_digest, pixels_digest
from lanner.exploring.systems import system_family
from lanner_model.data import Dataset, Pixels, open_data
from lanner_model.evaluate.detection import choose_frames
from lanner_model.io.files import StrPath
from lanner_model.models.falcon import FalconModel
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.system import SystemModel
from lanner_model.train.sapphire import fit
from lanner_spec.errors import InputError

IMAGES = 5000
"""The most that judge accuracy, unless the user says otherwise."""
_RTL_IMAGES, _RTL_FRAMES = 10, 4


@dataclass(frozen=True)
class Survey:
    families: list[tuple[object, Family]]
    """Each with its key in the cache. The very first variant has the model's own settings."""
    images: int
    sample: Pixels
    """The images for the RTL."""
    notes: list[str]


def survey_tree(
    model: FalconModel,
    data: StrPath,
    validation: StrPath | None,
    asked: dict[str, list[Any]] | None,
    most: int,
    runner: Runner,
) -> Survey:
    """With `asked` None, the model stays as it is."""
    dataset = open_data(validation or data, "train")
    held = None if validation else trees.unseen_rows(model, dataset)
    unseen = validation is not None or held is not None
    rows = trees.spread(len(dataset if held is None else held), most)
    rows = rows if held is None else held[rows]
    truth, images = dataset.labels_for(model.classes)[rows], dataset.load(model.size, rows)
    deltas = [] if asked is None else asked.get("delta")
    key = model_digest(model), pixels_digest(dataset, model.size, rows), truth.tolist()
    job = (key, deltas, unseen), (model, images, truth, deltas, unseen)
    (family,) = runner.run("Trying values of delta", trees.tree_family, [job])
    notes = [
        "The tree may have been trained on these images, so accuracies lean high and its own delta "
        "is kept. To choose delta, give --validation with images that it has not seen."
    ] * (not unseen)
    return Survey(
        [(job[0], family)], len(rows), images[trees.spread(len(rows), _RTL_IMAGES)], notes
    )


def survey_detector(
    model: SapphireModel,
    data: StrPath,
    validation: StrPath | None,
    asked: dict[str, list[Any]] | None,
    most: int,
    runner: Runner,
) -> Survey:
    """With `asked` None, the model stays as it is."""
    if validation is not None:
        raise InputError("--validation is for trees; a detector is cross-validated on DATA")
    dataset = open_data(Path(data).absolute(), "train")  # Workers have other working folders.
    shown = both_kinds(dataset, model.positive)
    seed = seed if type(seed := model.notes.get("seed")) is int and seed >= 0 else 0
    rows = choose_frames(shown, most, seed)
    sample = dataset.load(model.size, rows[choose_frames(shown[rows], _RTL_FRAMES, seed)])
    if asked is None:
        family = detectors.kept_family(model, dataset, rows)
        fronts = [step.front.checksums for step in family.cheap.steps]
        key = model_digest(model), fronts, family.cheap.shares.tolist()
        notes = [
            "The model records no validation figures. The polynomial's share was measured on "
            "training frames, so energies lean low."
        ] * (family.variants[0].accuracy is None and model.kernel == "band")
        return Survey([(key, family)], len(fronts), sample, notes)
    if min(shown[rows].sum(), (~shown[rows]).sum()) < fit.MIN_FRAMES:
        raise InputError(
            f"{dataset.source}: training needs {fit.MIN_FRAMES} images with {model.positive!r} and "
            f"{fit.MIN_FRAMES} without; --keep-model trains nothing"
        )
    families, notes = _retrained(model, dataset, rows, asked, seed, runner)
    if len(rows) < min(len(dataset), IMAGES):
        notes.append(
            f"Each detector was trained on {len(rows):,} of the {len(dataset):,} frames. "
            "Train the chosen settings on them all with `lanner train sapphire`."
        )
    return Survey(families, len(rows), sample, notes)


def survey_system(
    model: SystemModel,
    data: StrPath,
    validation: StrPath | None,
    asked: dict[str, list[Any]] | None,
    most: int,
    runner: Runner,
) -> Survey:
    """The detector's survey, with the tree as it is behind each detector."""
    survey = survey_detector(model.sapphire, data, validation, asked, most, runner)
    tree = model_digest(model.falcon), hashlib.sha256(survey.sample.tobytes()).hexdigest()
    families: list[tuple[object, Family]] = [
        ((key, tree), system_family(family, model.falcon, survey.sample))
        for key, family in survey.families
    ]
    return replace(survey, families=families)


def _retrained(
    model: SapphireModel,
    dataset: Dataset,
    rows: Any,
    asked: dict[str, list[Any]],
    seed: int,
    runner: Runner,
) -> tuple[list[tuple[object, Family]], list[str]]:
    features, svm = detectors.settings_of(model)
    kernels = asked.get("kernel", detectors.KERNELS)
    choices = detectors.feature_choices(features, {k: v for k, v in asked.items() if k != "kernel"})
    runner.progress("Reading frames", 0, 0)
    pixels, shown = pixels_digest(dataset, model.size, rows), dataset.positives(model.positive)
    jobs = []
    for changes in choices:
        wanted = dict.fromkeys([svm.kernel, *kernels] if changes is choices[0] else kernels)
        what = pixels, model.positive, features, changes, [replace(svm, kernel=k) for k in wanted]
        jobs.append(((what, seed, shown[rows].tolist()), (dataset, rows, *what, seed)))
    results = runner.run("Training detectors", detectors.detector_family, jobs)
    if isinstance(results[0], str):
        raise InputError(results[0])
    families: list[tuple[object, Family]] = []
    notes = []
    for (key, _), changes, result in zip(jobs, choices, results, strict=True):
        if isinstance(result, str):
            notes.append(f"Left out {describe(changes)}: {result}.")
        else:
            families.append((key, result))
    return families, notes
