"""Add classes to a FALCON tree."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

from lanner_model.data import data_files, open_data, seen_in
from lanner_model.data.dataset import find_name, listing
from lanner_model.io.files import StrPath, check_writable
from lanner_model.models.file import load_model, save_model
from lanner_model.ops.threads import one_blas_thread
from lanner_model.train.falcon import extend as growing
from lanner_model.train.falcon.nodes import without_floats
from lanner_model.train.falcon.split import MIN_IMAGES
from lanner_model.train.falcon.trainer import Trainer
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet


@dataclass(frozen=True)
class Extension:
    path: Path
    new_classes: list[str]
    options: list[growing.Option]
    """What was measured for each group that the new classes reach."""
    reused_nodes: list[str]
    trained_nodes: list[str]
    validation_accuracy: float
    """On the high side: the reused nodes may have been trained on the validation images."""
    seconds: float


@one_blas_thread
def extend(
    model: StrPath, data: StrPath, output: StrPath, *, seed: int = 0, progress: Progress = quiet
) -> Extension:
    """Write `model` with the new classes of `data`, which must hold the old classes too."""
    started = time.perf_counter()
    check_writable(output, [model, data_files(data)])
    tree, dataset = load_model(model, "falcon"), open_data(data, "train")
    dataset.check_trainable(MIN_IMAGES)
    places = {name: find_name(name, tree.classes) for name in dataset.classes}
    new = [name for name, place in places.items() if place is None]
    absent = [name for place, name in enumerate(tree.classes) if place not in places.values()]
    if absent:
        raise InputError(f"{data}: must hold the old classes too, and lacks {listing(absent)}")
    if not new:
        raise InputError(f"{data}: has no class that the model lacks")

    progress("Reading images", 0, 0)
    classes = (*tree.classes, *new)
    trainer = Trainer(dataset.load(tree.size), dataset.labels_for(classes), classes, seed)
    grown, options = growing.extend(tree, trainer, progress)
    grown = replace(grown, seen=tree.seen | seen_in(dataset))
    save_model(grown if tree.has_float_weights else without_floats(grown), output)
    return Extension(
        path=Path(output),
        new_classes=new,
        options=options,
        reused_nodes=[node.name for node in grown.nodes if node in tree.nodes],
        trained_nodes=[node.name for node in grown.nodes if node not in tree.nodes],
        validation_accuracy=grown.notes["validation_accuracy"],
        seconds=time.perf_counter() - started,
    )
