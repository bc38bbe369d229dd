"""What a frame filter catches, what it sends, and what that does for a camera's battery."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanner.results.detector import CurvePoint, Detection, DetectorEvaluation
from lanner.results.power import Power
from lanner.results.priced_in import PricedIn
from lanner_model import kinds
from lanner_model.cost.device import CoreLoad, Device
from lanner_model.cost.runs import Spent
from lanner_model.data import Dataset, Size
from lanner_model.evaluate.coverage import mean_interval
from lanner_model.evaluate.detection import OperatingPoint, at_coverage, operating_point
from lanner_model.evaluate.truth import objects_shown
from lanner_spec.build import Build

CURVE = (0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 1.0)
"""The coverages at which the curve is given."""

Scores = NDArray[np.float64]
Shown = NDArray[np.bool_]
ScoresFound = Callable[[Scores], object]
"""Is given every score, as [objects, images]."""


class Scored(NamedTuple):
    """An object fires on a frame if its score there is at least `threshold`."""

    images: Dataset
    objects: Sequence[str]
    scores: Scores
    """[objects, images]."""
    threshold: float


class Priced(NamedTuple):
    """What a frame of `size` costs on a build, if 5% of frames are positive."""

    build_name: str
    build: Build
    size: Size
    spent: Spent
    parts_uj: Mapping[str, float]


def detector_figures(scored: Scored, priced: Priced, device: Device) -> DetectorEvaluation:
    images, load = scored.images, kinds.core_load(priced.build, priced.size, priced.spent, device)
    load.check_rate(device.fps)
    scores, shown = scored.scores, objects_shown(images, scored.objects)

    def figures(scores: Scores, shown: Shown) -> Detection:
        return _mean_detection(scores, shown, scored.threshold, load, device)

    mean, shows_any = figures(scores, shown), np.asarray(shown.any(axis=0))
    best = scores.max(axis=0)
    return DetectorEvaluation(
        **vars(mean),
        positive=", ".join(scored.objects),
        objects={name: figures(scores[[n]], shown[[n]]) for n, name in enumerate(scored.objects)},
        any_object=None if shows_any.all() else figures(best[None], shows_any[None]),
        build=priced.build_name,
        images=len(images),
        training_copies=images.copies,
        on_training_set=images.is_training_set,
        cycles_per_image=priced.spent.cycles,
        energy_uj=priced.spent.energy_uj,
        energy_parts_uj=dict(priced.parts_uj),
        priced_in=PricedIn.of(priced.build),
        idle_power_uw=load.idle_power_uw,
        average_power_uw=load.average_power_uw(device.fps),
        power=Power.of(load, device),
        system=device.energy(load, mean.frames_transmitted),
        device=device,
    )


def _mean_detection(
    scores: Scores, shown: Shown, threshold: float, load: CoreLoad, device: Device
) -> Detection:
    """Over the objects that `scores` and `shown` have a row for."""

    def mean(point: Callable[..., OperatingPoint], level: float) -> OperatingPoint:
        each = [astuple(point(*rows, level)) for rows in zip(scores, shown, strict=True)]
        return OperatingPoint(*np.mean(each, axis=0).tolist())

    def gain(point: OperatingPoint) -> float:
        return device.energy(load, point.frames_transmitted).gain

    own = mean(operating_point, threshold)
    others = dict.fromkeys(mean(at_coverage, share) for share in CURVE)
    return Detection(
        positives=int(shown.any(axis=0).sum()),
        coverage=own.coverage,
        coverage_interval=mean_interval(own.coverage, shown.sum(axis=1).tolist()),
        false_positive_rate=own.false_positive_rate,
        frames_transmitted=own.frames_transmitted,
        frames_transmitted_at_90=mean(at_coverage, 0.9).frames_transmitted,
        system_energy_gain=gain(own),
        curve=[CurvePoint(p.threshold, p.coverage, p.frames_transmitted, gain(p)) for p in others],
    )
