"""Add classes to a FALCON tree."""

import time
from dataclasses import replace
from pathlib import Path

from lanner.results.classes import ClassesFound, class_results
from lanner.results.train_falcon import Extension
from lanner_model.data import data_files, seen_in
from lanner_model.io.files import StrPath, check_writable
from lanner_model.models.file import load_model, save_model
from lanner_model.ops.threads import one_blas_thread
from lanner_model.train.data import TrainingData
from lanner_model.train.falcon import extend as growing
from lanner_model.train.falcon.nodes import without_floats
from lanner_model.train.falcon.split import MIN_IMAGES
from lanner_model.train.falcon.thresholds import check_no_threshold
from lanner_model.train.falcon.trainer import Trainer
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet


@one_blas_thread
def extend(
    model: StrPath,
    data: StrPath,
    output: StrPath,
    *,
    seed: int = 0,
    progress: Progress = quiet,
    found: ClassesFound | None = None,
) -> Extension:
    """Write `model` with the new classes of `data`, which must hold the old classes too."""
    started = time.perf_counter()
    check_writable(output, [model, data_files(data)])
    tree = load_model(model, "falcon")
    check_no_threshold(tree, model)
    parts = TrainingData.open(data).shrunk_for(tree)
    parts.train.check_trainable(MIN_IMAGES)
    parts.check_holds(tree.classes, MIN_IMAGES, "the old classes too")
    if not (new := parts.others(tree.classes)):
        raise InputError(f"{data}: has no class that the model lacks")

    classes = (*tree.classes, *new)
    counts = parts.counts(classes)
    if found:
        found(counts)
    progress("Reading images", 0, 0)
    images, labels, held_out = parts.load(tree.size, classes)
    trainer = Trainer(images, labels, classes, seed, held_out=held_out)
    grown, options = growing.extend(tree, trainer, progress)
    grown = replace(grown, seen=tree.seen | seen_in(parts.train), shrink=tree.shrink)
    save_model(grown if tree.has_float_weights else without_floats(grown), output)
    return Extension(
        path=Path(output),
        new_classes=new,
        options=options,
        reused_nodes=[node.name for node in grown.nodes if node in tree.nodes],
        trained_nodes=[node.name for node in grown.nodes if node not in tree.nodes],
        val_images=held_out,
        classes=class_results(counts, grown.notes["validation_recalls"]),
        validation_accuracy=grown.notes["validation_accuracy"],
        seconds=time.perf_counter() - started,
    )
