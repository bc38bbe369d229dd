"""Leaves: copies of the middle tower, each of which learns on from one group of classes."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from lanner_model.train.falcon.conv.lesson import Lesson
from lanner_model.train.falcon.conv.weights import Trained
from lanner_model.train.falcon.efficient import confusion_groups
from lanner_model.train.falcon.split import SMALL
from lanner_spec.neue.formats import SCORE_ONE

_LEAVES = 2
"""As many as the default build holds beside the root and the deep node."""
_LEAST_CLASSES = 2 * _LEAVES
_LEAST_BELIEF = 0.1
"""A leaf learns from an image if the root gives the leaf's classes this much of its belief."""


def leaf_of_each_class(root: Trained, lesson: Lesson, seed: int) -> tuple[int, ...]:
    """Classes that the root confuses share a leaf. Few images or classes are not divided."""
    if len(lesson.labels) < SMALL or lesson.classes < _LEAST_CLASSES:
        return (0,) * lesson.classes
    return tuple(confusion_groups(root.logits * SCORE_ONE, lesson.labels, _LEAVES, seed).tolist())


def leaf_lessons(
    root: Trained, middle: Trained, lesson: Lesson, leaf_of: tuple[int, ...]
) -> list[Lesson]:
    """A leaf learns its own classes, and the strays that the root might send it."""
    beliefs, lessons = softmax(root.logits, axis=1), []
    for leaf in range(max(leaf_of) + 1):
        own = np.array(leaf_of) == leaf
        rows = np.flatnonzero(own[lesson.labels] | (beliefs[:, own].sum(axis=1) >= _LEAST_BELIEF))
        lessons.append(replace(lesson, rows=rows, resumed=middle.arrays))
    return lessons
