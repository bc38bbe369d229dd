"""A whole frame through SAPPHIRE, from pixels to its result packet."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden.expected import Expected
from lanner_model.golden.sapphire import fisher, svm
from lanner_model.golden.sapphire.embed import embed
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
    """What the Fisher block is given: after the E-block, if the model has one."""
    posteriors: NDArray[np.int64]
    sums: NDArray[np.int64]
    fisher: NDArray[np.int8]
    dots: NDArray[np.int64]
    """With each object's linear vector, then those of the support vectors' machine if it ran."""
    linear_score: int
    scores: NDArray[np.int64]
    """Of each object."""
    fired: NDArray[np.bool_]
    """Whether each object's score reaches the threshold."""

    @property
    def score(self) -> int:
        return int(self.scores.max())

    @property
    def positive(self) -> bool:
        return bool(self.fired.any())

    @property
    def label(self) -> int:
        """An index into the model's classes: the first object with the best score, if it fired."""
        return 1 + int(self.scores.argmax()) if self.positive else 0

    @property
    def polynomial_ran(self) -> bool:
        return len(self.dots) > len(self.scores)

    def expected(self) -> Expected:
        own: dict[int, NDArray[np.integer]] = {
            Stage.DESCRIPTORS: self.descriptors,
            Stage.POSTERIORS: self.posteriors,
            Stage.SUMS: self.sums,
            Stage.FISHER: self.fisher,
            Stage.DOTS: self.dots,
            Stage.SCORE: np.array([self.linear_score, self.score, self.label]),
        }
        packet = [
            self.label,
            self.score,
            self.linear_score,
            len(self.descriptors) | self.polynomial_ran << POLYNOMIAL_BIT,
            *self.front.checksums,
            *(checksum(own[stage]) for stage in CHECKED_STAGES),
        ]
        if len(self.scores) > 1:
            packet += [sum(1 << n for n in np.flatnonzero(self.fired).tolist()), *self.scores]
        stages = {int(stage): values.ravel() for stage, values in (self.front.stages | own).items()}
        return Expected(stages, np.array(packet, np.int64).astype(np.uint32))


def back_end(model: SapphireModel, front: FrontResult) -> Frame:
    """Every stage after the front end."""
    x = embed(model.embedding, descriptors(model.normalisation, front))
    posteriors = fisher.posteriors(fisher.distances(model.mixture, x), model.mixture.cutoff)
    sums = fisher.sums(model.mixture, x, posteriors)
    vector = fisher.fisher_vector(model.mixture, sums)
    machines = model.objects.values()
    dots = [svm.dots(machine, vector) for machine in machines]
    scores = np.array([svm.kernel_sum(*each) for each in zip(machines, dots, strict=True)])
    linear = scores.max()
    if model.polynomial and svm.in_band(linear, model.threshold, model.band):
        dots.append(svm.dots(model.polynomial, vector))
        scores[0] = svm.kernel_sum(model.polynomial, dots[-1])
    fired = scores >= model.threshold
    return Frame(
        front, x, posteriors, sums, vector, np.concatenate(dots), int(linear), scores, fired
    )


def run_frame(model: SapphireModel, image: NDArray[np.uint8]) -> Frame:
    """Every stage, for one [H, W, 3] frame."""
    return back_end(model, front_end(model.front, image))


def run(model: SapphireModel, images: NDArray[np.uint8]) -> Iterator[Frame]:
    """Each of [N, H, W, 3] frames in turn."""
    return (run_frame(model, image) for image in images)


def predict(
    model: SapphireModel, images: NDArray[np.uint8]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each frame's class (0 for `other`) and its best score."""
    results = [(frame.label, frame.score) for frame in run(model, images)]
    labels, scores = np.array(results, np.int64).reshape(-1, 2).T
    return labels, scores / SCORE.one


def expected(model: SapphireModel, images: NDArray[np.uint8]) -> list[Expected]:
    """What SAPPHIRE must trace and send for each frame."""
    return [frame.expected() for frame in run(model, images)]


def stage_names(model: SapphireModel) -> dict[int, str]:
    return front_formats.STAGE_NAMES | {int(stage): stage.name.lower() for stage in Stage}
