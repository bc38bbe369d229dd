"""The small node in front of merged trees, which sends each image to one of them.

It learns every class, and not only every tree: a tree's classes seldom look alike, so they are
easier to learn apart. To confuse two classes of one tree costs nothing, since that tree decides.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lanner_model.evaluate.recall import balanced_accuracy
from lanner_model.golden.falcon import predict
from lanner_model.models.falcon import FalconModel
from lanner_model.train.falcon.feature_sets import feature_sets, is_grey
from lanner_model.train.falcon.merge import merge_behind, without_divergence
from lanner_model.train.falcon.trainer import Candidate, Plan, Trainer
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet

CANDIDATES = ((0, 16), (1, 16), (2, 32), (3, 64), (4, 64))
"""A feature set and a count of hidden units, from the cheapest to the costliest."""
LAYERS = 2
TOLERANCE = 0.01
"""The cheapest chooser wins unless the merged tree is less accurate with it by more than this."""


def merge_with_chooser(
    trees: Sequence[FalconModel], trainer: Trainer, progress: Progress = quiet
) -> FalconModel:
    """`trainer.classes` are the trees' `joint_classes`."""
    progress("Running the trees", 0, 0)
    images = trainer.images[trainer.held]
    said = np.array([_answers(tree, images, trainer.classes) for tree in trees])
    owners = _owners(trees, said, trainer)

    def answers(chooser: Candidate) -> NDArray[np.int64]:
        return said[owners[chooser.scores.argmax(axis=1)], np.arange(len(images))]

    sets = feature_sets(trainer.size, is_grey(trainer.images))
    reached: dict[Candidate, float] = {}
    for done, (number, width) in enumerate(CANDIDATES):
        progress("Training choosers", done, len(CANDIDATES))
        candidate = trainer.candidate(Plan(sets[number], (width,)))
        reached[candidate] = balanced_accuracy(answers(candidate), trainer.truth)
    enough = max(reached.values()) - TOLERANCE
    chooser = next(each for each, accuracy in reached.items() if accuracy >= enough)
    merged = merge_behind(trainer.finish(chooser).layers, owners.tolist(), trees)
    return replace(merged, notes=trainer.notes("merge", answers(chooser)) | {"trees": len(trees)})


def _answers(tree: FalconModel, images: np.ndarray, classes: tuple[str, ...]) -> NDArray[np.int64]:
    """What the tree will say behind a chooser, as indices into `classes`."""
    labels, _ = predict(without_divergence(tree), images)
    return np.array([classes.index(name) for name in tree.classes])[labels]


def _owners(
    trees: Sequence[FalconModel], said: NDArray[np.int64], trainer: Trainer
) -> NDArray[np.intp]:
    """Each class's tree: of those that have it, the one that gets most of its images right.

    A tree whose classes all are better served by others takes back the one on which it loses least.
    """
    classes, truth = trainer.classes, trainer.truth
    hits = np.array([np.bincount(truth, each == truth, len(classes)) for each in said])
    hits[~np.array([np.isin(classes, tree.classes) for tree in trees])] = -np.inf
    owners = hits.argmax(axis=0)
    for idle in np.setdiff1d(np.arange(len(trees)), owners):
        spare = np.bincount(owners)[owners] > 1
        loss = np.where(spare, hits.max(axis=0) - hits[idle], np.inf)
        if np.isinf(loss.min()):
            raise InputError(f"tree {idle + 1} has no class that the others lack; leave it out")
        owners[loss.argmin()] = idle
    return owners
