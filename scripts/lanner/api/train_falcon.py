"""Train a FALCON tree on labelled images."""

import time
from dataclasses import replace
from pathlib import Path

from lanner.results.classes import ClassesFound, class_results
from lanner.results.train_falcon import FalconTraining
from lanner_model.data import Dataset, Size, data_files, seen_in
from lanner_model.io.files import StrPath, check_writable
from lanner_model.models.file import save_model
from lanner_model.ops.threads import one_blas_thread
from lanner_model.train.data import TrainingData
from lanner_model.train.falcon.conv.detector import DetectorRecipe, size_for
from lanner_model.train.falcon.nodes import without_floats
from lanner_model.train.falcon.recipes import Options, default_for_filter
from lanner_model.train.falcon.tasks import ClassifierTask, FilterTask
from lanner_model.train.falcon.thresholds import wanted_coverage
from lanner_spec.errors import InputError
from lanner_spec.neue.formats import MAX_FAN_IN, MAX_SIDE, Divergence
from lanner_spec.progress import Progress, quiet

DEFAULT_SIZE = (75, 50)
MIN_SIDE = 4


@one_blas_thread
def train_falcon(
    data: StrPath,
    output: StrPath,
    *,
    recipe: str | None = None,
    positive: str | None = None,
    none_of_these: bool = False,
    coverage: float | None = None,
    size: tuple[int, int] | None = None,
    accuracy: float | None = None,
    seed: int = 0,
    epochs: int | None = None,
    budget: int | None = None,
    feature_threshold: float | None = None,
    divergence: str | None = None,
    fallback: bool = True,
    float_weights: bool = True,
    progress: Progress = quiet,
    found: ClassesFound | None = None,
) -> FalconTraining:
    """Train on the training part of `data`, and write the model file `output`.

    Every class weighs the same, so `accuracy` is the mean of their recalls.
    `size` is (width, height). `budget` counts the `efficient` recipe's candidates.
    `feature_threshold` (the paper's Delta), `divergence` and `fallback` are the `paper` recipe's.
    If `accuracy` cannot be reached, the most accurate tree is written.

    With `positive`, the tree is a filter that passes the share `coverage` (0.9) of the frames with
    that label. With `none_of_these`, it names that share of the images of its classes, and answers
    "none of these" where it is less sure. A coverage that the data cannot support is refused.
    The default `recipe` is `efficient`, but for a filter `conv` if PyTorch is installed.
    """
    started = time.perf_counter()
    if recipe is None:
        recipe = default_for_filter() if positive and budget is None else "efficient"
    options = Options(
        recipe=recipe,
        accuracy=accuracy,
        seed=seed,
        epochs=epochs,
        budget=budget,
        feature_threshold=feature_threshold,
        divergence=divergence,
        fallback=fallback,
        progress=progress,
    )
    share = wanted_coverage(positive, none_of_these, coverage)
    if positive is not None and accuracy is not None:
        raise InputError("a filter is set by --coverage; leave out --accuracy")
    if options.test is Divergence.SPREAD and (positive is not None or none_of_these):
        raise InputError("a tree with a threshold needs --divergence margin")
    for side in size or ():
        if not MIN_SIDE <= side <= MAX_SIDE:
            raise InputError(f"--size must be from {MIN_SIDE} to {MAX_SIDE}, not {side}")
    check_writable(output, data_files(data))

    parts = TrainingData.open(data)
    dataset, detects = parts.train, recipe == "conv" and positive is not None
    task: FilterTask | ClassifierTask
    if positive is None:
        task = ClassifierTask.of(parts, share if none_of_these else None)
    else:
        task = FilterTask.of(parts, positive, share, convolves=detects)
    size = size or (size_for(_own_size(dataset)) if detects else _own_size(dataset) or DEFAULT_SIZE)
    if recipe == "paper" and size[0] * size[1] * 3 > MAX_FAN_IN:
        raise InputError(
            f"the paper's root reads every pixel, and at most {MAX_FAN_IN // 3:,} fit; "
            "choose a smaller --size"
        )
    counts = parts.counts(dataset.classes)
    if found:
        found(counts)
    progress("Reading images", 0, 0)
    learn = DetectorRecipe(epochs, seed, progress) if detects else options.train
    trained = task.train(learn, size)
    model = trained.model if float_weights else without_floats(trained.model)
    seen = seen_in(dataset, detector=positive is not None)
    save_model(replace(model, seen=seen), output)
    return FalconTraining(
        path=Path(output),
        recipe=recipe,
        images=len(dataset),
        val_images=len(parts.validation or ()),
        classes=class_results(counts, trained.recalls),
        validation_accuracy=trained.accuracy,
        asked_accuracy=accuracy,
        positive=model.positive,
        validation=trained.filtering,
        none_of_these_share=trained.none_of_these_share,
        seconds=time.perf_counter() - started,
        tree=model.describe(),
    )


def _own_size(dataset: Dataset) -> Size | None:
    """The images' size if they share one that every recipe can take."""
    size = dataset.uniform_size()
    small = size and MIN_SIDE <= min(size) <= max(size) <= MAX_SIDE
    return size if size and small and size[0] * size[1] * 3 <= MAX_FAN_IN else None
