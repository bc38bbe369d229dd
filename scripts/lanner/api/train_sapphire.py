"""Train a frame filter for one object."""

from dataclasses import asdict, replace
from pathlib import Path

from lanner.results.classes import ClassesFound, class_results
from lanner.results.train_sapphire import SapphireTraining
from lanner_model.data import Dataset, data_files, seen_in
from lanner_model.evaluate.coverage import check_supported, coverage_interval
from lanner_model.evaluate.detection import choose_frames
from lanner_model.evaluate.truth import both_kinds, share_right
from lanner_model.io.files import StrPath, check_writable
from lanner_model.models.file import save_model
from lanner_model.models.sapphire import NEGATIVE
from lanner_model.train.data import TrainingData
from lanner_model.train.sapphire import fit
from lanner_model.train.sapphire.encode import design, encode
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
    positive: str,
    output: StrPath,
    *,
    features: FeatureSettings = DEFAULT_FEATURES,
    svm: SvmSettings = DEFAULT_SVM,
    seed: int = 0,
    progress: Progress = quiet,
    found: ClassesFound | None = None,
) -> SapphireTraining:
    """Train on `data`'s train part to pass the share `svm.coverage` of frames with `positive`.

    A coverage that the count of positive frames cannot support is refused.
    """
    design(features)
    fit.check(svm)
    check_writable(output, data_files(data))
    parts = TrainingData.open(data)
    label = parts.train.classes[parts.train.class_index(positive)]
    if label == NEGATIVE:
        raise InputError(f"--positive {label}: that is the name of the frames that are not passed")
    frames = _sample(parts.train, label, features.max_frames, seed)
    held = parts.validation and _sample(parts.validation, label, features.max_frames, seed)
    validating = held or frames
    shown, truth = frames.positives(label), both_kinds(validating, label)
    check_supported(svm.coverage, int(truth.sum()), validating.source)
    if min(shown.sum(), (~shown).sum()) < fit.MIN_FRAMES:
        raise InputError(
            f"{frames.source}: has {shown.sum()} image(s) of {label!r} and {(~shown).sum()} "
            f"without; training needs at least {fit.MIN_FRAMES} of each"
        )
    counts = parts.counts(parts.train.classes)
    if found:
        found(counts)

    encoded = encode(frames, features, seed=seed, progress=progress)
    held_out = fit.HeldOut(encoded.vectors_of(held, progress), truth) if held else None
    detector = fit.fit(encoded, shown, label, svm, progress, held_out)
    notes = {"seed": seed, **svm.notes, "validation": asdict(detector.validation)}
    model = replace(detector.model, notes=notes, seen=seen_in(parts.train, detector=True))
    save_model(model, output)
    right = detector.sent == truth
    return SapphireTraining(
        model=Path(output),
        positive=label,
        images=len(parts.train),
        images_used=len(frames),
        positives=int(shown.sum()),
        val_images=len(held or ()),
        classes=class_results(counts, [share_right(validating, name, right) for name in counts]),
        kernel=model.kernel,
        support_vectors=model.polynomial.count if model.polynomial else 0,
        validation=detector.validation,
        coverage_interval=coverage_interval(int(detector.sent[truth].sum()), int(truth.sum())),
    )


def _sample(frames: Dataset, label: str, most: int, seed: int) -> Dataset:
    return frames.subset(choose_frames(frames.positives(label), most, seed))
