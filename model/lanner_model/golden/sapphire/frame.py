"""A whole frame through SAPPHIRE, from pixels to its result packet."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden.expected import Expected
from lanner_model.golden.sapphire import fisher, svm
from lanner_model.golden.sapphire.front import FrontResult, checksum, front_end
from lanner_model.golden.sapphire.normalise import descriptors
from lanner_model.models.sapphire import SapphireModel
from lanner_spec.sapphire import front_formats
from lanner_spec.sapphire.formats import SCORE, Stage
from lanner_spec.sapphire.layout import CHECKED_STAGES, POLYNOMIAL_BIT


@dataclass(frozen=True)
class Frame:
    """Every stage's values for one frame. Scores have 16 fraction bits."""

    front: FrontResult
    descriptors: NDArray[np.uint8]
    posteriors: NDArray[np.int64]
    sums: NDArray[np.int64]
    fisher: NDArray[np.int8]
    dots: NDArray[np.int64]
    """With the linear vector, then with each support vector if the polynomial ran."""
    linear_score: int
    score: int
    positive: bool

    @property
    def polynomial_ran(self) -> bool:
        return len(self.dots) > 1

    def expected(self) -> Expected:
        own: dict[int, NDArray[np.integer]] = {
            Stage.DESCRIPTORS: self.descriptors,
            Stage.POSTERIORS: self.posteriors,
            Stage.SUMS: self.sums,
            Stage.FISHER: self.fisher,
            Stage.DOTS: self.dots,
            Stage.SCORE: np.array([self.linear_score, self.score, self.positive]),
        }
        packet = [
            self.positive,
            self.score,
            self.linear_score,
            len(self.descriptors) | self.polynomial_ran << POLYNOMIAL_BIT,
            *self.front.checksums,
            *(checksum(own[stage]) for stage in CHECKED_STAGES),
        ]
        stages = {int(stage): values.ravel() for stage, values in (self.front.stages | own).items()}
        return Expected(stages, np.array(packet, np.int64).astype(np.uint32))


def back_end(model: SapphireModel, front: FrontResult) -> Frame:
    """Every stage after the front end."""
    x = descriptors(model.normalisation, front)
    posteriors = fisher.posteriors(fisher.distances(model.mixture, x))
    sums = fisher.sums(model.mixture, x, posteriors)
    vector = fisher.fisher_vector(model.mixture, sums)
    dots = svm.dots(model.linear, vector)
    score = linear = svm.kernel_sum(model.linear, dots)
    if model.polynomial and svm.in_band(linear, model.threshold, model.band):
        more = svm.dots(model.polynomial, vector)
        score, dots = svm.kernel_sum(model.polynomial, more), np.concatenate([dots, more])
    positive = int(score) >= model.threshold
    return Frame(front, x, posteriors, sums, vector, dots, int(linear), int(score), positive)


def run(model: SapphireModel, images: NDArray[np.uint8]) -> Iterator[Frame]:
    """Each of [N, H, W, 3] frames in turn."""
    return (back_end(model, front_end(model.front, image)) for image in images)


def predict(
    model: SapphireModel, images: NDArray[np.uint8]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each frame's class (1 for the positive label) and its score."""
    results = [(frame.positive, frame.score) for frame in run(model, images)]
    labels, scores = np.array(results, np.int64).reshape(-1, 2).T
    return labels, scores / SCORE.one


def expected(model: SapphireModel, images: NDArray[np.uint8]) -> list[Expected]:
    """What SAPPHIRE must trace and send for each frame."""
    return [frame.expected() for frame in run(model, images)]


def stage_names(model: SapphireModel) -> dict[int, str]:
    return front_formats.STAGE_NAMES | {int(stage): stage.name.lower() for stage in Stage}
