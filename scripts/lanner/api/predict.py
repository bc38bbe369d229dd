"""Label images with the golden model."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from lanner_model import kinds
from lanner_model.data import Images
from lanner_model.files import StrPath
from lanner_model.models.file import load_model

NOT_FOUND = "NOT FOUND"
"""The label of an image that a tree with no fallback is unsure of."""


@dataclass(frozen=True)
class Prediction:
    path: str
    label: str
    score: float


def predict(model: StrPath | Any, images: Iterable[StrPath] | StrPath) -> list[Prediction]:
    """What the hardware answers for each image file, given a model or a model file."""
    model = model if hasattr(model, "kind") else load_model(model)
    paths = [str(path) for path in ([images] if isinstance(images, str | PathLike) else images)]
    if not paths:
        return []
    answers: list[tuple[int, float]] = []
    for batch in Images(Path(paths[0]), [Path(path) for path in paths]).batches(model.size):
        labels, scores = kinds.golden(model).predict(model, batch)
        answers += zip(labels.tolist(), scores.tolist(), strict=True)
    return [
        Prediction(path, NOT_FOUND if label < 0 else model.classes[label], score)
        for path, (label, score) in zip(paths, answers, strict=True)
    ]
