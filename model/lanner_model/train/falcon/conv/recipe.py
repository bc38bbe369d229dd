"""The conv recipe: a cheap convolutional root, and two deeper nodes for the doubtful images."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lanner_model.golden import falcon as golden
from lanner_model.models.falcon import FalconModel
from lanner_model.train.falcon.conv import shapes
from lanner_model.train.falcon.conv.cascade import blended, cascade, cheapest
from lanner_model.train.falcon.conv.weights import trained_towers
from lanner_model.train.falcon.notes import validation_notes
from lanner_model.train.falcon.quantise import Quantiser
from lanner_model.train.falcon.requantise import requantise_convolutions
from lanner_model.train.falcon.split import split
from lanner_model.train.falcon.trainer import CALIBRATION_IMAGES, Trainer
from lanner_spec.errors import InputError
from lanner_spec.neue.formats import MAX_MARGIN, MAX_SIDE, Precision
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
    shape = shapes.tree_shape(_size(images))
    train, held = split(labels, seed, held_out)
    schedule = _schedule(images, labels, classes, epochs, seed, held_out)
    tree = train_shape(shape, images[train], labels[train], classes, schedule, seed, progress)
    progress("Choosing δ", 0, 1)
    tree = cheapest(tree, images[held], labels[held], accuracy)
    progress("Choosing δ", 1, 1)
    return _noted(tree, schedule, seed, images[held], labels[held])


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
    """The flat baselines, smallest first, with the tree's split, augmentation and epochs.

    Each is trained only when it is asked for.
    """
    train, held = split(labels, seed, held_out)
    schedule = _schedule(images, labels, classes, epochs, seed, held_out)
    for widths in shapes.LADDER:
        shape = shapes.flat_shape(_size(images), widths)
        flat = train_shape(shape, images[train], labels[train], classes, schedule, seed, progress)
        flat = _noted(flat, schedule, seed, images[held], labels[held])
        yield replace(flat, notes={**flat.notes, "widths": list(widths)})


def train_shape(
    shape: shapes.Shape,
    images: np.ndarray,
    labels: np.ndarray,
    classes: Sequence[str],
    schedule: shapes.Schedule,
    seed: int,
    progress: Progress = quiet,
) -> FalconModel:
    """Train and quantise a shape. Every image goes on to its last tower."""
    widths = "-".join(str(conv.channels) for conv in shape[-1].convs)
    task = "Training the tree" if len(shape) > 1 else f"Training the flat network {widths}"
    towers = trained_towers(shape, images, labels, len(classes), schedule, seed, progress, task)
    sample = np.random.default_rng(seed).permutation(len(images))[:CALIBRATION_IMAGES]
    quantiser = Quantiser(images[sample])
    nodes = [quantiser.node(layers) for layers in blended(towers)]
    tree = cascade(_size(images), classes, nodes, [MAX_MARGIN] * (len(nodes) - 1))
    narrow = shape[0].precision is Precision.INT4
    return requantise_convolutions(tree, images[sample], on_pixels=narrow)


def _schedule(
    images: np.ndarray,
    labels: np.ndarray,
    classes: Sequence[str],
    epochs: int | None,
    seed: int,
    held_out: int,
) -> shapes.Schedule:
    """The dense recipes' trial decides on flips: a mirror image may belong to another class."""
    usual = shapes.default_schedule(len(split(labels, seed, held_out)[0]), epochs)
    return replace(usual, flips=Trainer(images, labels, classes, seed, held_out=held_out).flips)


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
