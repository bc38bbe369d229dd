"""Join trained models, whose own nodes are not retrained."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path

from lanner.results.classes import ClassesFound, class_results
from lanner.results.train_falcon import ChooserTraining, Merger
from lanner_model.data import data_files, seen_in
from lanner_model.io.files import StrPath, check_writable
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import load_model, save_model
from lanner_model.models.model import Model
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.system import SystemModel
from lanner_model.ops.threads import one_blas_thread
from lanner_model.train.falcon.merge import check_mergeable, joint_classes, merge_roots
from lanner_model.train.falcon.nodes import without_floats
from lanner_model.train.falcon.split import MIN_IMAGES
from lanner_model.train.falcon.thresholds import check_no_threshold
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet

RECIPES = ("chooser", "paper")


def merge(
    models: Sequence[StrPath],
    output: StrPath,
    *,
    data: StrPath | None = None,
    recipe: str = "chooser",
    seed: int = 0,
    progress: Progress = quiet,
) -> Model:
    """Write and return one model made of several.

    FALCON trees become one tree, behind a small chooser that learns from `data`. The recipe `paper`
    needs no data and is far less accurate. With a SAPPHIRE model among them, the result is a system
    model, whose tree labels the frames that the filter keeps.
    """
    return merge_models(
        models, output, data=data, recipe=recipe, seed=seed, progress=progress
    ).model


def merge_models(
    models: Sequence[StrPath],
    output: StrPath,
    *,
    data: StrPath | None,
    recipe: str,
    seed: int,
    progress: Progress,
    found: ClassesFound | None = None,
) -> Merger:
    """As `merge`, with an account of the chooser's training."""
    if len(models) < 2:
        raise InputError("merging needs two models or more")
    if recipe not in RECIPES:
        raise InputError(f"there is no recipe {recipe!r}; choose {' or '.join(RECIPES)}")
    if recipe == "paper" and data is not None:
        raise InputError("--recipe paper trains nothing; give it or --data, not both")
    check_writable(output, [*models, data and data_files(data)])
    trees, detector = _load(models)

    if len(trees) == 1:
        tree, chooser = trees[0], None
    elif recipe == "paper":
        tree, chooser = merge_roots(trees), None
    elif data is not None:
        tree, chooser = _train_chooser(trees, data, seed, progress, found)
    else:
        raise InputError(
            "merging trees needs --data DATA, with all their classes, to train a chooser; "
            "--recipe paper needs none, but is far less accurate"
        )
    seen = reduce(or_, (each.seen for each in (*trees, tree)))
    tree = replace(tree, seen=seen, shrink=trees[0].shrink)
    merged = tree if detector is None else _system(detector, tree)
    save_model(merged, output)
    return Merger(Path(output), merged, chooser)


def _load(models: Sequence[StrPath]) -> tuple[list[FalconModel], SapphireModel | None]:
    """The trees among `models`, and the one detector if there is any."""
    loaded = [load_model(source, ("falcon", "sapphire")) for source in models]
    trees = [model for model in loaded if isinstance(model, FalconModel)]
    detectors = [model for model in loaded if isinstance(model, SapphireModel)]
    if len(detectors) > 1:
        named = [str(s) for s, model in zip(models, loaded, strict=True) if model.kind != "falcon"]
        raise InputError(f"{' and '.join(named)}: are SAPPHIRE models; a system takes one")
    for source, model in zip(models, loaded, strict=True):
        if len(trees) > 1 and isinstance(model, FalconModel):
            check_no_threshold(model, source)
    for detector in detectors:
        _system(detector, trees[0])  # Refuses sizes that do not suit each other before training.
    return trees, detectors[0] if detectors else None


def _system(detector: SapphireModel, tree: FalconModel) -> SystemModel:
    try:
        return SystemModel(detector, tree)
    except ValueError as error:
        raise InputError(f"these models make no system: {error}") from None


@one_blas_thread
def _train_chooser(
    trees: list[FalconModel],
    data: StrPath,
    seed: int,
    progress: Progress,
    found: ClassesFound | None,
) -> tuple[FalconModel, ChooserTraining]:
    # Only a chooser needs the trainer, whose scikit-learn is slow to import.
    from lanner_model.train.data import TrainingData
    from lanner_model.train.falcon.chooser import LAYERS, merge_with_chooser
    from lanner_model.train.falcon.trainer import Trainer

    check_mergeable(trees, LAYERS)
    classes, parts = joint_classes(trees), TrainingData.open(data).shrunk_for(trees[0])
    parts.check_holds(classes, MIN_IMAGES, "all the trees' classes")
    counts = parts.counts(classes)
    if found:
        found(counts)
    progress("Reading images", 0, 0)
    images, labels, held_out = parts.load(trees[0].size, classes)
    trainer = Trainer(images, labels, classes, seed, held_out=held_out)
    merged = replace(merge_with_chooser(trees, trainer, progress), seen=seen_in(parts.train))
    training = ChooserTraining(
        val_images=held_out,
        classes=class_results(counts, merged.notes["validation_recalls"]),
        validation_accuracy=merged.notes["validation_accuracy"],
        unused_classes=parts.others(classes),
    )
    keep_floats = any(tree.has_float_weights for tree in trees)
    return merged if keep_floats else without_floats(merged), training
