"""Label images with the golden model."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from lanner_model import kinds
from lanner_model.data import Images
from lanner_model.io.files import StrPath
from lanner_model.models.file import as_model
from lanner_model.models.model import Model

NOT_FOUND = "NOT FOUND"
"""The label of an image that a tree with no fallback is unsure of."""


@dataclass(frozen=True)
class Prediction:
    path: str
    label: str
    score: float


def predict(model: StrPath | Model, images: Iterable[StrPath] | StrPath) -> list[Prediction]:
    """What the hardware answers for each image file, given a model or a model file."""
    loaded = as_model(model)
    paths = [str(path) for path in ([images] if isinstance(images, str | PathLike) else images)]
    if not paths:
        return []
    answers: list[tuple[int, float]] = []
    for batch in Images(Path(paths[0]), [Path(path) for path in paths]).batches(loaded.size):
        labels, scores = kinds.kind_of(loaded).predict(loaded, batch)
        answers += zip(labels.tolist(), scores.tolist(), strict=True)
    return [
        Prediction(path, NOT_FOUND if label < 0 else loaded.classes[label], score)
        for path, (label, score) in zip(paths, answers, strict=True)
    ]
