"""The conv recipe for a filter: one small network, which learns from few pictures of an object.

It starts from the convolutions of a shipped CIFAR-10 model, which know edges and textures already.
"""

from dataclasses import dataclass, replace

import numpy as np

from lanner_model.data import Size
from lanner_model.models.falcon import FalconModel
from lanner_model.train.data import Examples
from lanner_model.train.falcon.conv import shapes
from lanner_model.train.falcon.conv.lesson import Lesson
from lanner_model.train.falcon.conv.recipe import flat_model
from lanner_model.train.falcon.conv.weights import trained
from lanner_model.train.falcon.thresholds import raised
from lanner_model.train.falcon.trainer import Trainer
from lanner_spec.errors import InputError
from lanner_spec.neue.formats import SCORE_ONE, Pooling
from lanner_spec.progress import Progress, quiet

SIZE = (48, 48)
_START = "cifar10-small"
_SPARSITY = 0.05
_RATE = 0.01
"""A third of the usual, so that what the convolutions know is not washed out."""
_PRIOR_SHARE = 0.5
"""Training takes each class's log count out of its logit. This share goes back in, since a frame
is likelier to be a common kind of negative than a rare one."""
_EPOCHS, _LEAST_STEPS, _MOST_VIEWS = 60, 400, 400_000


def size_for(own: Size | None) -> Size:
    """The images' `own` size, if they share one that the network takes at no greater cost."""
    suits = own and min(own) >= shapes.least_side(own) and own[0] * own[1] <= SIZE[0] * SIZE[1]
    return own if own and suits else SIZE


@dataclass
class DetectorRecipe:
    """Makes the same network of any examples, so that the scores of its folds can be pooled."""

    epochs: int | None = None
    seed: int = 0
    progress: Progress = quiet
    _schedule: shapes.Schedule | None = None

    def __call__(self, examples: Examples, classes: tuple[str, ...]) -> FalconModel:
        """The first examples decide the schedule for all."""
        images, labels, _ = examples
        size = images.shape[2], images.shape[1]
        if min(size) < shapes.least_side(size):
            raise InputError(f"give --size with sides of at least {shapes.least_side(size)}")
        if self._schedule is None:
            flips = Trainer(images, labels, classes, self.seed).flips
            self._schedule = replace(_schedule(len(images), self.epochs), flips=flips)
        schedule = self._schedule
        lesson = Lesson(images, labels.astype(np.int64), len(classes))
        network = trained(_tower(), lesson, schedule, self.seed, self.progress)
        tree = flat_model(network, images, classes, self.seed)
        counts = np.bincount(labels, minlength=len(classes)).clip(min=1)
        prior = _PRIOR_SHARE * np.log(counts / counts.min()) * SCORE_ONE
        node = raised(tree.nodes[0], np.rint(prior).astype(np.int64))
        notes = {"recipe": "conv", "epochs": schedule.epochs, "seed": self.seed}
        return replace(tree, groups=((node,),), notes=notes)


def _tower() -> shapes.Tower:
    convs = tuple(
        shapes.Conv(
            layer.outputs,
            stride=layer.stride[0],
            pool=layer.pool != (1, 1) and layer.pooling is Pooling.MAX,
            kernel=layer.kernel[0],
        )
        for layer in shapes.shipped_convolutions(_START)
    )
    return shapes.Tower(convs, sparsity=_SPARSITY)


def _schedule(images: int, epochs: int | None) -> shapes.Schedule:
    """A tiny data set gets more epochs, for enough steps, and a large one fewer."""
    batch = min(max(images // 26, 16), 128)
    usual = min(max(_EPOCHS, _LEAST_STEPS * batch // images), max(_MOST_VIEWS // images, 8))
    return shapes.Schedule(epochs or usual, batch, rate=_RATE, jitter=True, start=_START)
