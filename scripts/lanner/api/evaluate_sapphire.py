"""A SAPPHIRE detector's scores and estimated cost on labelled frames, from the golden model."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from lanner.api.detector_figures import Priced, Scored, ScoresFound, detector_figures
from lanner.results.evaluate_sapphire import SapphireEvaluation
from lanner_model import kinds
from lanner_model.cost.device import Device
from lanner_model.cost.runs import Spent
from lanner_model.cost.sapphire import estimate
from lanner_model.data import open_test
from lanner_model.evaluate import detection
from lanner_model.evaluate.truth import shows_any
from lanner_model.golden.sapphire import Frame, run_frame
from lanner_model.io.files import StrPath
from lanner_model.models.file import as_model
from lanner_model.models.sapphire import SapphireModel
from lanner_spec.config import BuildChoice
from lanner_spec.progress import Progress, quiet
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.formats import SCORE


def evaluate_sapphire(
    model: SapphireModel | StrPath,
    data: StrPath,
    *,
    build: BuildChoice = BuildChoice(),
    device: Device = Device(),
    progress: Progress = quiet,
    found: ScoresFound | None = None,
) -> SapphireEvaluation:
    """Run the golden model on `data`'s test part. `found` is given the detector's scores."""
    detector = as_model(model, "sapphire")
    build_name, image = kinds.fit_build(detector, build, device.camera)
    images = open_test(data, detector)
    shown = shows_any(images, detector.positives)
    scores = np.zeros((len(detector.positives), len(images)))
    polynomial = np.zeros(len(images), bool)

    def frames() -> Iterator[Frame]:
        for row, frame in enumerate(images.map(partial(run_frame, detector), detector.size)):
            scores[:, row], polynomial[row] = frame.scores / SCORE.one, frame.polynomial_ran
            progress("Evaluating", row + 1, len(images))
            yield frame

    shares = detection.field_shares(shown)
    cost = estimate(detector, SapphireBuild.checked(image.build), frames(), shares)
    if found:
        found(scores)
    scored = Scored(images, detector.positives, scores, detector.threshold / SCORE.one)
    priced = Priced(build_name, image.build, detector.size, Spent.of_detector(cost), cost.parts)
    return SapphireEvaluation(
        **vars(detector_figures(scored, priced, device)),
        polynomial_share=detection.field_mean(polynomial, shown),
    )
