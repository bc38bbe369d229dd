"""What a frame filter catches, what it sends, and what that does for a camera's battery."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanner.results.detector import CurvePoint, DetectorEvaluation
from lanner.results.power import Power
from lanner.results.priced_in import PricedIn
from lanner_model import kinds
from lanner_model.cost.device import Device
from lanner_model.cost.runs import Spent
from lanner_model.data import Dataset, Size
from lanner_model.evaluate import detection
from lanner_model.evaluate.coverage import coverage_interval
from lanner_spec.build import Build

CURVE = (0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 1.0)
"""The coverages at which the curve is given."""


class Scored(NamedTuple):
    """A frame is sent if its score is at least `threshold`."""

    images: Dataset
    positive: str
    scores: NDArray[np.float64]
    threshold: float


class Priced(NamedTuple):
    """What a frame of `size` costs on a build, if 5% of frames are positive."""

    build_name: str
    build: Build
    size: Size
    spent: Spent
    parts_uj: Mapping[str, float]


def detector_figures(scored: Scored, priced: Priced, device: Device) -> DetectorEvaluation:
    images, scores = scored.images, scored.scores
    shown = images.positives(scored.positive)
    positives = int(shown.sum())
    load = kinds.core_load(priced.build, priced.size, priced.spent, device)
    load.check_rate(device.fps)
    own = detection.operating_point(scores, shown, scored.threshold)
    system = device.energy(load, own.frames_transmitted)
    curve = []
    for point in dict.fromkeys(detection.at_coverage(scores, shown, share) for share in CURVE):
        gain = device.energy(load, point.frames_transmitted).gain
        curve.append(CurvePoint(point.threshold, point.coverage, point.frames_transmitted, gain))
    return DetectorEvaluation(
        positive=scored.positive,
        build=priced.build_name,
        images=len(images),
        training_copies=images.copies,
        on_training_set=images.is_training_set,
        positives=positives,
        coverage=own.coverage,
        coverage_interval=coverage_interval(round(own.coverage * positives), positives),
        false_positive_rate=own.false_positive_rate,
        frames_transmitted=own.frames_transmitted,
        frames_transmitted_at_90=detection.at_coverage(scores, shown, 0.9).frames_transmitted,
        cycles_per_image=priced.spent.cycles,
        energy_uj=priced.spent.energy_uj,
        energy_parts_uj=dict(priced.parts_uj),
        priced_in=PricedIn.of(priced.build),
        idle_power_uw=load.idle_power_uw,
        average_power_uw=load.average_power_uw(device.fps),
        power=Power.of(load, device),
        system_energy_gain=system.gain,
        system=system,
        device=device,
        curve=curve,
    )
