"""What a frame filter catches, what it sends, and what that does for a camera's battery."""

from collections.abc import Iterator

import numpy as np

from lanner.results.evaluate_sapphire import CurvePoint, SapphireEvaluation
from lanner.results.power import Power
from lanner.results.priced_in import PricedIn
from lanner_model import kinds
from lanner_model.cost.device import Device
from lanner_model.cost.runs import Spent
from lanner_model.cost.sapphire import estimate
from lanner_model.data import Pixels, open_test
from lanner_model.evaluate import detection
from lanner_model.evaluate.coverage import coverage_interval
from lanner_model.evaluate.truth import both_kinds
from lanner_model.golden.sapphire import Frame, back_end
from lanner_model.golden.sapphire.front import front_end
from lanner_model.io.files import StrPath
from lanner_model.models.file import as_model
from lanner_model.models.sapphire import SapphireModel
from lanner_spec.config import BuildChoice
from lanner_spec.progress import Progress, quiet
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.formats import SCORE

CURVE = (0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 1.0)
"""The coverages at which the curve is given."""


def evaluate_sapphire(
    model: SapphireModel | StrPath,
    data: StrPath,
    *,
    build: BuildChoice = BuildChoice(),
    device: Device = Device(),
    progress: Progress = quiet,
) -> SapphireEvaluation:
    """Run the golden model on `data`'s test part."""
    detector = as_model(model, "sapphire")
    build_name, image = kinds.fit_build(detector, build, device.camera)
    images = open_test(data, detector)
    shown = both_kinds(images, detector.positive)
    scores, polynomial = np.zeros(len(images)), np.zeros(len(images), bool)

    def run(pixels: Pixels) -> Frame:
        return back_end(detector, front_end(detector.front, pixels))

    def frames() -> Iterator[Frame]:
        for row, frame in enumerate(images.map(run, detector.size)):
            scores[row], polynomial[row] = frame.score / SCORE.one, frame.polynomial_ran
            progress("Evaluating", row + 1, len(images))
            yield frame

    shares = detection.field_shares(shown)
    cost = estimate(detector, SapphireBuild.checked(image.build), frames(), shares)
    load = kinds.core_load(image.build, detector.size, Spent.of_detector(cost), device)
    load.check_rate(device.fps)
    own = detection.operating_point(scores, shown, detector.threshold / SCORE.one)
    system = device.energy(load, own.frames_transmitted)
    curve = []
    for point in dict.fromkeys(detection.at_coverage(scores, shown, share) for share in CURVE):
        gain = device.energy(load, point.frames_transmitted).gain
        curve.append(CurvePoint(point.threshold, point.coverage, point.frames_transmitted, gain))
    return SapphireEvaluation(
        positive=detector.positive,
        build=build_name,
        images=len(images),
        training_copies=images.copies,
        on_training_set=images.is_training_set,
        positives=int(shown.sum()),
        coverage=own.coverage,
        coverage_interval=coverage_interval(round(own.coverage * shown.sum()), shown.sum()),
        false_positive_rate=own.false_positive_rate,
        frames_transmitted=own.frames_transmitted,
        frames_transmitted_at_90=detection.at_coverage(scores, shown, 0.9).frames_transmitted,
        polynomial_share=detection.field_mean(polynomial, shown),
        cycles_per_image=cost.cycles,
        energy_uj=cost.energy_uj,
        energy_parts_uj=cost.parts,
        priced_in=PricedIn.of(image.build),
        idle_power_uw=load.idle_power_uw,
        average_power_uw=load.average_power_uw(device.fps),
        power=Power.of(load, device),
        system_energy_gain=system.gain,
        system=system,
        device=device,
        curve=curve,
    )
