"""The conv recipe: a cheap convolutional root, and costlier nodes for the doubtful images."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from lanner_model.compiler.neue.plan import fits_default
from lanner_model.golden import falcon as golden
from lanner_model.models.falcon import FalconModel
from lanner_model.models.layer import FloatLayer
from lanner_model.models.node import Node, Route
from lanner_model.train.falcon.conv import shapes
from lanner_model.train.falcon.conv.cascade import Cascade, Layers, Thresholds, blended, cheapest
from lanner_model.train.falcon.conv.course import Course
from lanner_model.train.falcon.conv.lesson import Lesson
from lanner_model.train.falcon.conv.weights import Trained
from lanner_model.train.falcon.notes import validation_notes
from lanner_model.train.falcon.quantise import Quantiser
from lanner_model.train.falcon.requantise import narrowed
from lanner_model.train.falcon.split import split
from lanner_model.train.falcon.trainer import CALIBRATION_IMAGES, Trainer
from lanner_spec.errors import InputError
from lanner_spec.neue.formats import MAX_SIDE
from lanner_spec.progress import Progress, quiet


def train_conv(
    images: np.ndarray,
    labels: np.ndarray,
    classes: Sequence[str],
    *,
    accuracy: float | None = None,
    epochs: int | None = None,
    seed: int = 0,
    held_out: int = 0,
    progress: Progress = quiet,
) -> FalconModel:
    """The cheapest tree that reaches `accuracy` on validation images.

    Those are the last `held_out` images, or else a tenth of each class.
    Nodes that it does not need are left out. If nothing is enough, it is the most accurate.
    """
    course = course_for(images, labels, classes, epochs, seed, held_out, progress)
    candidates, (_, held) = cascades(course, classes), split(labels, seed, held_out)
    progress("Choosing the thresholds", 0, 1)
    tree = cheapest(candidates, images[held], labels[held], accuracy)
    progress("Choosing the thresholds", 1, 1)
    return _noted(tree, course.schedule, seed, images[held], labels[held])


def flat_ladder(
    images: np.ndarray,
    labels: np.ndarray,
    classes: Sequence[str],
    *,
    epochs: int | None = None,
    seed: int = 0,
    held_out: int = 0,
    progress: Progress = quiet,
) -> Iterator[FalconModel]:
    """The flat baselines, smallest first. Three of them are the tree's own towers.

    Each is trained only when it is asked for.
    """
    course = course_for(images, labels, classes, epochs, seed, held_out, progress)
    _, held = split(labels, seed, held_out)
    for rung in course.rungs():
        flat = flat_model(rung, course.lesson.images, classes, seed)
        yield _noted(flat, course.schedule, seed, images[held], labels[held])


def course_for(
    images: np.ndarray,
    labels: np.ndarray,
    classes: Sequence[str],
    epochs: int | None = None,
    seed: int = 0,
    held_out: int = 0,
    progress: Progress = quiet,
) -> Course:
    """The dense recipes' trial decides on flips: a mirror image may belong to another class."""
    ladder, (train, _) = shapes.ladder(_size(images)), split(labels, seed, held_out)
    flips = Trainer(images, labels, classes, seed, held_out=held_out).flips
    schedule = replace(shapes.default_schedule(len(train), epochs), flips=flips)
    lesson = Lesson(images[train], labels[train].astype(np.int64), len(classes))
    return Course(ladder, lesson, schedule, seed, progress)


def cascades(course: Course, classes: Sequence[str]) -> list[Cascade]:
    """One with the middle tower, and one with leaves in its place if the classes are divided.

    Leaves are not trained if it is they that would make the tree outgrow the default build.
    """
    quantiser = _quantiser(course.lesson.images, course.seed)
    root = course.root.layers("root")
    integer_root = _integer(quantiser, root)

    def cascade(towers: Mapping[str, Trained], middle_of: tuple[int, ...]) -> Cascade:
        middles = [blended(tower.layers(name), root[-1]) for name, tower in towers.items()]
        # The deep node can read only what is on every path to it.
        before_deep = middles[0] if len(middles) == 1 else root
        return Cascade(
            size=course.root.size,
            classes=tuple(classes),
            root=integer_root,
            middles=tuple(_integer(quantiser, layers) for layers in middles),
            deep=_integer(quantiser, blended(course.deep.layers("deep"), before_deep[-1])),
            middle_of=middle_of,
        )

    def divided(leaves: Sequence[Trained]) -> Cascade:
        return cascade({f"leaf{n}": leaf for n, leaf in enumerate(leaves)}, course.leaf_of)

    plain, count = cascade({"middle": course.middle}, (0,) * len(classes)), len(set(course.leaf_of))
    if count == 1 or (_fits(plain) and not _fits(divided([course.middle] * count))):
        return [plain]
    return [plain, divided(course.leaves)]


def _fits(cascade: Cascade) -> bool:
    return fits_default(cascade.linked(Thresholds()))


def flat_model(
    network: Trained, images: np.ndarray, classes: Sequence[str], seed: int
) -> FalconModel:
    """A tree of one node, calibrated on some of the images."""
    layers = _integer(_quantiser(images, seed), network.layers("root"))
    node = Node(layers, tuple(map(Route, range(len(classes)))))
    return FalconModel(size=network.size, classes=tuple(classes), groups=((node,),))


def _quantiser(images: np.ndarray, seed: int) -> Quantiser:
    sample = np.random.default_rng(seed).permutation(len(images))[:CALIBRATION_IMAGES]
    return Quantiser(images[sample])


def _integer(quantiser: Quantiser, layers: Sequence[FloatLayer]) -> Layers:
    """The weights on the pixels were not rounded in training. They become narrow here."""
    first, *rest = quantiser.node(layers)
    return narrowed(first, quantiser.tensors), *rest


def _size(images: np.ndarray) -> tuple[int, int]:
    size = images.shape[2], images.shape[1]
    if max(size) > MAX_SIDE or min(size) < shapes.least_side(size):
        raise InputError(
            f"the conv recipe cannot take {size[0]}x{size[1]} images; "
            f"give --size with sides from {shapes.least_side(size)} to {MAX_SIDE}"
        )
    return size


def _noted(
    model: FalconModel, schedule: shapes.Schedule, seed: int, images: np.ndarray, truth: np.ndarray
) -> FalconModel:
    """`model`, with notes on how it was made and how it does on these validation images."""
    made: dict[str, object] = {"recipe": "conv", "epochs": schedule.epochs, "seed": seed}
    answers, _ = golden.predict(model, images)
    return replace(model, notes=made | validation_notes(answers, truth, len(model.classes)))
