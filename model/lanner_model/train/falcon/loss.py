"""A cross-entropy in which every class weighs the same, however many images it has.

Weighting a rare class's images does little, because a network learns a few images by heart at any
weight. Logit adjustment works: in training only, each logit is raised by the logarithm of its
class's count. A rare class must then win by a margin, and the bare logits assume equal classes.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from lanner_model.evaluate.recall import Labels, image_weights

Floats = NDArray[np.float32]

_SMOOTHING = 0.05


@dataclass(frozen=True, eq=False)
class Loss:
    """One sigmoid for each output, or a softmax over them all."""

    sigmoid: bool
    targets: Labels
    """Each image's output."""
    weights: Floats
    """Of each image. They even out the classes that share an output, and are otherwise 1."""
    offsets: Floats
    """Added to each output's logit."""

    @staticmethod
    def balanced(
        sigmoid: bool, labels: Labels, targets: Labels, outputs: int, rows: NDArray[np.intp]
    ) -> "Loss":
        """For learning from the images `rows`. `labels` and `targets` cover the whole data set."""
        worth = image_weights(labels) * len(labels)
        # Each output's count of images, and what it would be if all the classes had as many.
        actual = np.bincount(targets[rows], minlength=outputs)
        even = np.bincount(targets[rows], worth[rows], outputs)
        excess = _ratio(actual, even)
        rest = _ratio(actual.sum() - actual, even.sum() - even) if sigmoid else 1
        offsets = np.log(excess / rest).astype(np.float32)
        return Loss(sigmoid, targets, (worth * excess[targets]).astype(np.float32), offsets)

    def gradient(self, logits: Floats, batch: NDArray[np.intp]) -> Floats:
        """Of the mean loss over the images `batch`, with respect to their logits."""
        own = np.arange(len(batch)), self.targets[batch]
        if self.sigmoid:
            error = expit(logits + self.offsets)
            error[own] -= 1
        else:
            error = softmax(logits + self.offsets, axis=1)
            error -= smoothing(self.offsets)
            error[own] -= 1 - _SMOOTHING
        return error * self.weights[batch, None] / len(batch)


def smoothing(offsets: Floats) -> Floats:
    """The share of every target that label smoothing moves to each output.

    It follows the classes' counts. An even share would be more than a rare class's own.
    """
    return (_SMOOTHING * softmax(offsets.astype(np.float64))).astype(np.float32)


def _ratio(actual: NDArray[np.int64], even: np.ndarray) -> NDArray[np.float64]:
    return np.divide(actual, even, out=np.ones(len(actual)), where=actual > 0)
