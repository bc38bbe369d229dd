"""What a recipe is trained for: what it learns from, and which images set its threshold.

Making a task checks the data, before any picture is read.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lanner_model.data import Dataset, Size
from lanner_model.evaluate.coverage import check_supported
from lanner_model.evaluate.detection import Validation
from lanner_model.evaluate.recall import balanced_accuracy, recalls
from lanner_model.evaluate.truth import both_kinds, known_labels, share_right
from lanner_model.models.falcon import FalconModel
from lanner_model.models.sapphire import NEGATIVE
from lanner_model.train.data import Examples, TrainingData
from lanner_model.train.falcon import thresholds
from lanner_model.train.falcon.notes import validation_notes
from lanner_model.train.falcon.split import MIN_IMAGES, SMALL, deal_runs, hold_out
from lanner_spec.errors import InputError

Recipe = Callable[[Examples, tuple[str, ...]], FalconModel]
"""Trains a tree on examples of the named classes."""

_FOLDS = 3
_LEAST_OF_A_CLASS = 10
"""A rarer class of negatives is not worth an output of its own."""
_MOST_CLASSES = 64


class Trained(NamedTuple):
    model: FalconModel
    accuracy: float
    """On validation images, with each of the tree's classes weighing the same."""
    recalls: list[float | None]
    """Of each of the data's classes."""
    filtering: Validation | None = None
    none_of_these_share: float | None = None


@dataclass(frozen=True)
class ClassifierTask:
    """A tree that names the data's classes."""

    parts: TrainingData
    coverage: float | None = None
    """With one, the tree can answer "none of these", and names this share of its own classes."""
    held: NDArray[np.bool_] | None = None
    """The training images that are kept back for that threshold, if there is no val part."""

    @classmethod
    def of(cls, parts: TrainingData, coverage: float | None) -> Self:
        train = parts.train
        holds_out = coverage is not None and parts.validation is None
        train.check_trainable(2 * MIN_IMAGES if holds_out else MIN_IMAGES)
        if coverage is None:
            return cls(parts)
        if parts.validation:
            check_supported(coverage, len(parts.validation), parts.validation.source)
            return cls(parts, coverage)
        every = np.ones(len(train), bool)
        return cls(parts, coverage, hold_out(train.labels, every, coverage, train.source))

    def train(self, recipe: Recipe, size: Size) -> Trained:
        classes = self.parts.train.classes
        images, labels, held_out = examples = self.parts.load(size, classes)
        if (held := self.held) is not None:
            examples = Examples(images[~held], labels[~held], 0)
        tree = recipe(examples, classes)
        if self.coverage is None:
            return Trained(
                tree, tree.notes["validation_accuracy"], tree.notes["validation_recalls"]
            )
        rows = slice(-held_out, None) if held is None else held
        tree, answers = thresholds.with_none_of_these(tree, images[rows], self.coverage)
        truth, count = labels[rows], len(classes)
        return Trained(
            replace(tree, notes={**tree.notes, **validation_notes(answers, truth, count + 1)}),
            balanced_accuracy(answers, truth),
            recalls(answers, truth, count),
            none_of_these_share=float(np.mean(answers == count)),
        )


@dataclass(frozen=True)
class FilterTask:
    """A tree that passes the share `coverage` of the frames that show `positive`."""

    learning: Dataset
    validating: Dataset
    """The frames that set the threshold. If they are `learning`, it is cross-validated."""
    positive: str
    coverage: float
    convolves: bool

    @classmethod
    def of(cls, parts: TrainingData, positive: str, coverage: float, convolves: bool) -> Self:
        """Only a recipe that `convolves` always makes the same tree, as cross-validation needs."""
        learning, validating = parts.train, parts.validation or parts.train
        positive = learning.classes[learning.class_index(positive)]
        shown = learning.positives(positive)
        check_supported(coverage, int(both_kinds(validating, positive).sum()), validating.source)
        if min(shown.sum(), (~shown).sum()) < 2 * MIN_IMAGES:
            raise InputError(
                f"{learning.source}: has {shown.sum()} image(s) of {positive!r} and "
                f"{(~shown).sum()} without; training needs at least {2 * MIN_IMAGES} of each"
            )
        if parts.validation is None and (not convolves or len(learning) >= SMALL):
            held = hold_out(shown, shown, coverage, learning.source)
            learning, validating = learning.subset(~held), learning.subset(held)
        return cls(learning, validating, positive, coverage, convolves)

    def train(self, recipe: Recipe, size: Size) -> Trained:
        images = self.learning.load(size)
        labels, classes = (_by_class if self.convolves else _yes_or_no)(
            self.learning, self.positive
        )

        def learn(rows: NDArray[np.bool_]) -> FalconModel:
            tree = recipe(Examples(images[rows], labels[rows], 0), classes)
            return thresholds.as_filter(tree, classes.index(self.positive), self.positive)

        model = learn(np.ones(len(images), bool))
        if self.validating is self.learning:
            folds, scores = deal_runs(labels, _FOLDS), np.zeros((1, len(images)), np.int64)
            for unseen in (folds == fold for fold in range(_FOLDS)):
                scores[:, unseen] = thresholds.node_scores(learn(~unseen), images[unseen])
        else:
            scores = thresholds.node_scores(model, self.validating.load(size))
        shown = self.validating.positives(self.positive)
        model, validation, sent = thresholds.with_threshold(model, scores, shown, self.coverage)
        return Trained(
            model,
            balanced_accuracy(sent.astype(np.int64), shown.astype(np.int64)),
            [share_right(self.validating, name, sent == shown) for name in self.learning.classes],
            validation,
        )


def _yes_or_no(frames: Dataset, positive: str) -> tuple[NDArray[np.int64], tuple[str, ...]]:
    return frames.positives(positive).astype(np.int64), (NEGATIVE, positive)


def _by_class(frames: Dataset, positive: str) -> tuple[NDArray[np.int64], tuple[str, ...]]:
    """Labels among the commonest classes and `positive`. All the rest count as `NEGATIVE`.

    Telling the negatives apart teaches convolutions more than a yes or no does.
    """
    labels = known_labels(frames, frames.classes)
    if (labels < 0).any():  # A table with a column for each object.
        return _yes_or_no(frames, positive)
    counts = np.bincount(labels, minlength=len(frames.classes))
    commonest = np.argsort(-counts, kind="stable")[:_MOST_CLASSES]
    own = {frames.classes[n] for n in commonest if counts[n] >= _LEAST_OF_A_CLASS} | {positive}
    names = np.array([name if name in own else NEGATIVE for name in frames.classes])
    classes, labels = np.unique(names[labels], return_inverse=True)
    return labels, tuple(classes.tolist())
