"""The pictures behind a page's figures. Their number and size are bounded, whatever the data."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lanner.reporting.page import data_url
from lanner_model.data import Images, Pixels, Size
from lanner_model.models.model import Model, label_name

MOST_MISTAKES = 240
_MOST_OF_A_CLASS = 8
_MISTAKE_SIDE, _FRAME_SIDE = 112, 320
_LOSSLESS_PIXELS = 48 * 48
"""A smaller picture is shown enlarged, which would show JPEG's blocks."""


@dataclass(frozen=True)
class Picture:
    name: str
    url: str
    score: float
    label: str
    """The model's answer, or the object that a filter's score is for."""
    points: list[list[float]] = field(default_factory=list)
    """SAPPHIRE's interest points, in the frame's pixels."""


@dataclass(frozen=True)
class Gallery:
    """The first few of `count` images, out of `among`."""

    title: str
    count: int
    among: int
    rows: NDArray[np.intp]
    pictures: list[Picture]


def thumbnail_size(size: Size, side: int) -> Size:
    shrink = max(1, max(size) / side)
    return max(1, round(size[0] / shrink)), max(1, round(size[1] / shrink))


def thumbnail_url(pixels: Pixels, side: int) -> str:
    image = Image.fromarray(pixels)
    image.thumbnail((side, side))
    return data_url(image, "png" if image.width * image.height <= _LOSSLESS_PIXELS else "jpeg")


def worst_mistakes(
    model: Model,
    images: Images,
    truth: NDArray[np.int64],
    labels: NDArray[np.int64],
    scores: NDArray[np.float64],
) -> list[Gallery]:
    """For each class, the least accurate first: the wrong answers that scored highest.

    `truth` is -1 for an image of no class that the model has, and `labels` for no answer.
    """
    wrong = np.flatnonzero((truth >= 0) & (labels != truth))
    wrong = wrong[np.lexsort((-scores[wrong], labels[wrong] < 0))]
    classes, counts = np.unique(truth[wrong], return_counts=True)
    sizes = np.bincount(truth[truth >= 0])[classes]
    each = np.clip(MOST_MISTAKES // max(1, len(classes)), 1, _MOST_OF_A_CLASS)
    galleries = []
    for place in np.argsort(-counts / sizes, kind="stable")[:MOST_MISTAKES]:
        rows = wrong[truth[wrong] == classes[place]][:each]
        answers = [label_name(model, label) for label in labels[rows]]
        pictures = _pictures(images.subset(rows), model.size, _MISTAKE_SIDE, scores[rows], answers)
        title = model.classes[classes[place]]
        galleries.append(Gallery(title, int(counts[place]), int(sizes[place]), rows, pictures))
    return galleries


def filter_outcomes(
    size: Size,
    images: Images,
    objects: Sequence[str],
    shown: NDArray[np.bool_],
    margins: NDArray[np.float64],
) -> list[Gallery]:
    """For each outcome, the frames furthest from the threshold. Mistakes come first.

    `shown` and `margins` are [objects, frames]; a frame is sent for a margin of 0 or more.
    """
    sent = margins >= 0
    dull = ~shown.any(axis=0)
    outcomes = (
        ("Worst misses", shown & ~sent, ~dull, 8),
        ("Worst false alarms", dull & sent, dull, 8),
        ("Caught", shown & sent, ~dull, 4),
        ("Dropped rightly", dull & ~sent.any(axis=0) & (margins == margins.max(axis=0)), dull, 4),
    )
    galleries = []
    for title, pairs, among, most in outcomes:
        distances = np.where(pairs, np.abs(margins), -1)
        count = int(pairs.any(axis=0).sum())
        rows = np.argsort(-distances.max(axis=0), kind="stable")[: min(count, most)]
        chosen = distances[:, rows].argmax(axis=0)
        names = [objects[number] for number in chosen]
        pictures = _pictures(images.subset(rows), size, _FRAME_SIDE, margins[chosen, rows], names)
        galleries.append(Gallery(title, count, int(among.sum()), rows, pictures))
    return galleries


def _pictures(
    images: Images, size: Size, side: int, scores: NDArray[np.float64], labels: Sequence[str]
) -> list[Picture]:
    """The images as a model of that `size` sees them, under their names within the data."""
    names = (name.removeprefix(str(images.source.parent)).lstrip("/\\") for name in images.names)
    urls = images.map(lambda pixels: thumbnail_url(pixels, side), size)
    return list(map(Picture, names, urls, scores.tolist(), labels))
