"""Train a frame filter for one object, or for several at once."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lanner.results.classes import ClassesFound, class_results
from lanner.results.train_sapphire import ObjectTraining, SapphireTraining
from lanner_model.data import Dataset, data_files, seen_in
from lanner_model.evaluate.coverage import mean_interval
from lanner_model.evaluate.detection import choose_frames
from lanner_model.evaluate.truth import share_right
from lanner_model.io.files import StrPath, check_writable
from lanner_model.models.file import save_model
from lanner_model.models.sapphire import NEGATIVE
from lanner_model.train.data import TrainingData
from lanner_model.train.sapphire import machines
from lanner_model.train.sapphire.design import design
from lanner_model.train.sapphire.encode import encode
from lanner_model.train.sapphire.fit import check_enough, fit, shown_in
from lanner_model.train.sapphire.settings import (
    DEFAULT_FEATURES,
    DEFAULT_SVM,
    FeatureSettings,
    SvmSettings,
)
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet


def train_sapphire(
    data: StrPath,
    positive: str | Sequence[str],
    output: StrPath,
    *,
    features: FeatureSettings = DEFAULT_FEATURES,
    svm: SvmSettings = DEFAULT_SVM,
    seed: int = 0,
    progress: Progress = quiet,
    found: ClassesFound | None = None,
) -> SapphireTraining:
    """Train on `data`'s train part to pass the share `svm.coverage` of frames with `positive`.

    Up to 16 labels share one Fisher vector, and each gets its own machine and threshold.
    A coverage that the count of positive frames cannot support is refused.
    """
    asked = [positive] if isinstance(positive, str) else list(positive)
    design(features)
    machines.check(svm, len(asked))
    check_writable(output, data_files(data))
    parts = TrainingData.open(data)
    objects = _objects(parts.train, asked)
    frames = _sample(parts.train, objects, features.max_frames, seed)
    held = parts.validation and _sample(parts.validation, objects, features.max_frames, seed)
    validating = held or frames
    check_enough(frames, validating, objects, svm.coverage)
    counts = parts.counts(parts.train.classes)
    if found:
        found(counts)

    shown, truth = shown_in(frames, objects), shown_in(validating, objects)
    encodings = encode(frames, features, held_out=held, seed=seed, progress=progress)
    detector = fit(encodings, shown, svm, progress, truth if held else None)
    model = replace(detector.noted(svm, seed), seen=seen_in(parts.train, detector=True))
    save_model(model, output)

    validated = {name: int(flags.sum()) for name, flags in truth.items()}
    right = np.any([*detector.fired.values()], axis=0) == np.any([*truth.values()], axis=0)
    return SapphireTraining(
        positives=int(np.any([*shown.values()], axis=0).sum()),
        validation=detector.validation,
        coverage_interval=mean_interval(detector.validation.coverage, [*validated.values()]),
        model=Path(output),
        positive=", ".join(objects),
        objects={
            name: ObjectTraining(
                int(shown[name].sum()), own, mean_interval(own.coverage, [validated[name]])
            )
            for name, own in detector.objects.items()
        },
        images=len(parts.train),
        images_used=len(frames),
        val_images=len(held or ()),
        classes=class_results(counts, [share_right(validating, name, right) for name in counts]),
        position=model.normalisation.position,
        kernel=model.kernel,
        support_vectors=model.polynomial.count if model.polynomial else 0,
    )


def _objects(frames: Dataset, asked: Sequence[str]) -> list[str]:
    """The labels as the data spells them."""
    objects = [frames.classes[frames.class_index(label)] for label in asked]
    for name in objects:
        if name == NEGATIVE:
            raise InputError(
                f"--positive {name}: that is the name of the frames that are not passed"
            )
        if objects.count(name) > 1:
            raise InputError(f"--positive {name}: is given twice")
    return objects


def _sample(frames: Dataset, objects: Sequence[str], most: int, seed: int) -> Dataset:
    shown = np.stack([frames.positives(name) for name in objects])
    return frames.subset(choose_frames(shown, most, seed))
