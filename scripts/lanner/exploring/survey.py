"""The models to try, made and judged on training or validation images, and never on test images."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, cast

from lanner.exploring import detectors, trees
from lanner.exploring.family import Family, M, R, Variant
from lanner.exploring.resume import Runner, model_digest, pixels_digest
from lanner.exploring.systems import system_family
from lanner.results.explore import describe
from lanner_model.cost.runs import DetectorRun, Run, SystemRun, TreeRun
from lanner_model.data import Dataset, Pixels, open_data, open_validation
from lanner_model.data.held_out import without_copies
from lanner_model.data.reading import absolute
from lanner_model.evaluate.detection import INTERESTING, choose_frames
from lanner_model.evaluate.truth import both_kinds, objects_shown
from lanner_model.io.files import StrPath
from lanner_model.models.falcon import NONE_OF_THESE, FalconModel
from lanner_model.models.model import Model
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.system import SystemModel
from lanner_model.train.sapphire import machines
from lanner_model.train.sapphire.fit import check_enough
from lanner_model.train.sapphire.settings import Kernel
from lanner_spec.build import Setting
from lanner_spec.errors import InputError

IMAGES = 5000
"""The most that judge accuracy, unless the user says otherwise."""
_RTL_IMAGES, _RTL_FRAMES = 10, 4

Keyed = tuple[object, Family[M, R]]
"""A family, after its key in the cache."""


@dataclass(frozen=True)
class Survey(Generic[M, R]):
    families: Sequence[Keyed[M, R]]
    """The very first variant has the model's own settings."""
    images: int
    sample: Pixels
    """The images for the RTL."""
    notes: list[str]


@dataclass(frozen=True)
class Request:
    data: StrPath
    validation: StrPath | None
    asked: dict[str, list[Setting]] | None
    """The values to try for each choice of algorithm. With None, the model stays as it is."""
    most_images: int
    runner: Runner


def survey(model: Model, request: Request) -> Survey[Model, Run]:
    match model:
        case FalconModel(positive=str(positive)):
            return survey_filter_tree(model, positive, request)
        case FalconModel():
            return survey_tree(model, request)
        case SapphireModel():
            return survey_detector(model, request)
        case SystemModel():
            return survey_system(model, request)


def survey_tree(model: FalconModel, request: Request) -> Survey[FalconModel, TreeRun]:
    asked, runner = request.asked, request.runner
    if request.validation is None:
        validation = open_validation(request.data)
    else:
        validation = without_copies(open_data(request.validation, "train"), model.seen.fingerprints)
    dataset = (validation or open_data(request.data, "train")).shrunk_for(model)
    held = None if validation else trees.unseen_rows(model, dataset)
    unseen = validation is not None or held is not None
    rows = trees.spread(len(dataset if held is None else held), request.most_images)
    rows = rows if held is None else held[rows]
    truth, images = dataset.labels_for(model.classes)[rows], dataset.load(model.size, rows)
    deltas = [] if asked is None else asked.get("delta")
    if NONE_OF_THESE in model.classes:  # That threshold holds only with the tree's own delta.
        deltas = deltas or []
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


def survey_filter_tree(
    model: FalconModel, positive: str, request: Request
) -> Survey[FalconModel, TreeRun]:
    """The tree as it is, since its threshold holds only with its own delta."""
    if request.validation is not None or request.asked:
        raise InputError("a filter keeps its delta; leave out --validation and --sweep delta")
    dataset = open_data(request.data, "train").shrunk_for(model)
    shown = both_kinds(dataset, positive)
    rows = choose_frames(shown, min(request.most_images, trees.COST_IMAGES), seed=0)
    images, shown = dataset.load(model.size, rows), shown[rows]
    sent = detectors.validated(model, "frames_transmitted_at_90")
    variant = Variant({}, model, None if sent is None else 1 - sent, dear_share=INTERESTING)
    family = Family([variant], TreeRun.on(model, images[~shown]), TreeRun.on(model, images[shown]))
    key = model_digest(model), pixels_digest(dataset, model.size, rows), shown.tolist()
    return Survey([(key, family)], len(rows), images[choose_frames(shown, _RTL_IMAGES, 0)], [])


def survey_detector(model: SapphireModel, request: Request) -> Survey[SapphireModel, DetectorRun]:
    validation, asked, runner = request.validation, request.asked, request.runner
    if validation is not None:
        raise InputError("--validation is for trees; a detector is cross-validated on DATA")
    # Workers have other working folders.
    dataset = open_data(absolute(request.data), "train")
    shown = objects_shown(dataset, model.positives)
    seed = seed if type(seed := model.notes.get("seed")) is int and seed >= 0 else 0
    rows = choose_frames(shown, request.most_images, seed)
    sample = dataset.load(model.size, rows[choose_frames(shown[:, rows], _RTL_FRAMES, seed)])
    if asked is None:
        family = detectors.kept_family(model, dataset.shrunk_for(model), rows)
        fronts = [step.front.checksums for step in family.cheap.frames]
        key = model_digest(model), fronts, family.cheap.shares.tolist()
        notes = [
            "The model records no validation figures. The polynomial's share was measured on "
            "training frames, so energies lean low."
        ] * (family.variants[0].accuracy is None and model.kernel == "band")
        return Survey([(key, family)], len(fronts), sample, notes)
    families, notes = _retrained(model, dataset, rows, asked, seed, runner)
    if len(rows) < min(len(dataset), IMAGES):
        notes.append(
            f"Each detector was trained on {len(rows):,} of the {len(dataset):,} frames. "
            "Train the chosen settings on them all with `lanner train sapphire`."
        )
    return Survey(families, len(rows), sample, notes)


def survey_system(model: SystemModel, request: Request) -> Survey[SystemModel, SystemRun]:
    """The detector's survey, with the tree as it is behind each detector."""
    alone = survey_detector(model.sapphire, request)
    tree = model_digest(model.falcon), hashlib.sha256(alone.sample.tobytes()).hexdigest()
    families = [
        ((key, tree), system_family(family, model.falcon, alone.sample))
        for key, family in alone.families
    ]
    return Survey(families, alone.images, alone.sample, alone.notes)


def _retrained(
    model: SapphireModel,
    dataset: Dataset,
    rows: detectors.Rows,
    asked: dict[str, list[Setting]],
    seed: int,
    runner: Runner,
) -> tuple[list[Keyed[SapphireModel, DetectorRun]], list[str]]:
    features, svm = detectors.settings_of(model)
    frames, objects = dataset.subset(rows), model.positives
    try:
        check_enough(frames, frames, objects, svm.coverage)
    except InputError as error:
        raise InputError(f"{error}; --keep-model trains nothing") from None
    usual = detectors.KERNELS if len(objects) == 1 else [svm.kernel]
    kernels = cast(Sequence[Kernel], asked.get("kernel", usual))
    for kernel in kernels:
        machines.check(replace(svm, kernel=kernel), len(objects))
    choices = detectors.feature_choices(features, {k: v for k, v in asked.items() if k != "kernel"})
    runner.progress("Reading frames", 0, 0)
    pixels = pixels_digest(dataset, model.size, rows)
    shown = objects_shown(frames, objects).tolist()
    jobs = []
    for changes in choices:
        wanted = dict.fromkeys([svm.kernel, *kernels] if changes is choices[0] else kernels)
        what = pixels, objects, features, changes, [replace(svm, kernel=k) for k in wanted]
        jobs.append(((what, seed, shown), (dataset, rows, *what, seed)))
    results = runner.run("Training detectors", detectors.detector_families, jobs)
    if isinstance(results[0], str):
        raise InputError(results[0])
    families: list[Keyed[SapphireModel, DetectorRun]] = []
    notes = []
    for (key, _), changes, result in zip(jobs, choices, results, strict=True):
        if isinstance(result, str):
            notes.append(f"Left out {describe(changes)}: {result}.")
        else:
            families += [((key, number), family) for number, family in enumerate(result)]
    return families, notes
