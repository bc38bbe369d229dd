"""Train a frame filter for one object."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from lanner_model.data import data_files, open_data, seen_in
from lanner_model.evaluate.detection import choose_frames
from lanner_model.io.files import StrPath, check_writable
from lanner_model.models.file import save_model
from lanner_model.models.sapphire import NEGATIVE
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


@dataclass(frozen=True)
class SapphireTraining:
    """What was trained. `images_used` is below `images` when `max_frames` held it down."""

    model: Path
    positive: str
    images: int
    images_used: int
    positives: int
    kernel: str
    support_vectors: int
    validation: fit.Validation


def train_sapphire(
    data: StrPath,
    positive: str,
    output: StrPath,
    *,
    features: FeatureSettings = DEFAULT_FEATURES,
    svm: SvmSettings = DEFAULT_SVM,
    seed: int = 0,
    progress: Progress = quiet,
) -> SapphireTraining:
    """Train on `data`'s train part to pass the share `svm.coverage` of frames with `positive`."""
    design(features)
    fit.check(svm)
    check_writable(output, data_files(data))
    frames = open_data(data, "train")
    label = frames.classes[frames.class_index(positive)]
    if label == NEGATIVE:
        raise InputError(f"--positive {label}: that is the name of the frames that are not passed")
    shown = frames.positives(label)
    if min(shown.sum(), (~shown).sum()) < fit.MIN_FRAMES:
        raise InputError(
            f"{frames.source}: has {shown.sum()} image(s) of {label!r} and {(~shown).sum()} "
            f"without; training needs at least {fit.MIN_FRAMES} of each"
        )
    used = choose_frames(shown, features.max_frames, seed)
    encoded = encode(frames, features, indices=used, seed=seed, progress=progress)
    detector = fit.fit(encoded, shown[used], label, svm, progress)
    notes = {
        "seed": seed,
        "coverage": float(svm.coverage),
        "validation": asdict(detector.validation),
    }
    model = replace(detector.model, notes=notes, seen=seen_in(frames, detector=True))
    save_model(model, output)
    return SapphireTraining(
        model=Path(output),
        positive=label,
        images=len(frames),
        images_used=len(used),
        positives=int(shown[used].sum()),
        kernel=model.kernel,
        support_vectors=model.polynomial.count if model.polynomial else 0,
        validation=detector.validation,
    )
