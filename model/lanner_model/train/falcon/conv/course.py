"""The order in which towers learn: the deep one from the labels, and the others from it too."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from lanner_model.train.falcon.conv.leaves import leaf_lessons, leaf_of_each_class
from lanner_model.train.falcon.conv.lesson import Lesson
from lanner_model.train.falcon.conv.shapes import Ladder, Schedule, Tower
from lanner_model.train.falcon.conv.weights import Trained, trained
from lanner_spec.progress import Progress

_ROOT_EPOCHS = 2
"""As a multiple of the schedule's. The root is too small to learn images by heart."""
_LEAF_EPOCHS, _LEAF_RATE = 2 / 3, 0.5
"""Fewer and shorter steps, so that what the middle tower knows is not washed out."""


@dataclass(frozen=True, eq=False)
class Course:
    """Trains each tower when it is first asked for. A tree and its baselines share them."""

    ladder: Ladder
    lesson: Lesson
    schedule: Schedule
    seed: int
    progress: Progress

    @cached_property
    def deep(self) -> Trained:
        return self._trained(self.ladder.deep, self.lesson, self.schedule)

    @cached_property
    def large(self) -> Trained:
        return self._trained(self.ladder.large, self._taught, self.schedule)

    @cached_property
    def middle(self) -> Trained:
        return self._trained(self.ladder.middle, self._taught, self.schedule)

    @cached_property
    def root(self) -> Trained:
        schedule = replace(self.schedule, epochs=self.schedule.epochs * _ROOT_EPOCHS)
        return self._trained(self.ladder.root, self._taught, schedule)

    @cached_property
    def leaf_of(self) -> tuple[int, ...]:
        """For each class."""
        return leaf_of_each_class(self.root, self.lesson, self.seed)

    @cached_property
    def leaves(self) -> list[Trained]:
        lessons = leaf_lessons(self.root, self.middle, self._taught, self.leaf_of)
        epochs = math.ceil(self.schedule.epochs * _LEAF_EPOCHS)
        schedule = replace(self.schedule, epochs=epochs, rate=self.schedule.rate * _LEAF_RATE)
        return [self._trained(self.ladder.middle, lesson, schedule) for lesson in lessons]

    def rungs(self) -> Iterator[Trained]:
        """Of the ladder, smallest first."""
        yield self.root
        yield self.middle
        yield self.large
        yield self.deep

    @property
    def _taught(self) -> Lesson:
        return replace(self.lesson, teacher=self.deep.logits)

    def _trained(self, tower: Tower, lesson: Lesson, schedule: Schedule) -> Trained:
        return trained(tower, lesson, schedule, self.seed, self.progress)
