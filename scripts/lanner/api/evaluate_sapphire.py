"""What a frame filter catches, what it sends, and what that does for a camera's battery."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from lanner_model import kinds
from lanner_model.cost.device import Device, SystemEnergy
from lanner_model.cost.sapphire import estimate
from lanner_model.data import Dataset, Pixels, open_data
from lanner_model.evaluate import detection
from lanner_model.golden.sapphire import Frame, back_end
from lanner_model.golden.sapphire.front import front_end
from lanner_model.io.files import StrPath
from lanner_model.models.file import as_model
from lanner_model.models.sapphire import SapphireModel
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.formats import SCORE

CURVE = (0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 1.0)
"""The coverages at which the curve is given."""


@dataclass(frozen=True)
class CurvePoint:
    """The filter with another threshold, chosen on the very frames that it is measured on."""

    threshold: float
    coverage: float
    frames_transmitted: float
    system_energy_gain: float


@dataclass(frozen=True)
class SapphireEvaluation:
    """Shares sent, cycles and energy are means for a scene in which 5% of frames are positive."""

    kind: ClassVar[str] = "sapphire"
    positive: str
    build: str
    images: int
    positives: int
    coverage: float
    false_positive_rate: float
    frames_transmitted: float
    frames_transmitted_at_90: float
    polynomial_share: float
    cycles_per_image: float
    energy_uj: float
    energy_parts_uj: dict[str, float]
    system_energy_gain: float
    system: SystemEnergy
    device: Device
    curve: list[CurvePoint]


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
    build_name, image = kinds.fit_build(detector, build)
    images = open_data(data, "test")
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
    cost = estimate(detector, cast(SapphireBuild, image.build), frames(), shares)
    own = detection.operating_point(scores, shown, detector.threshold / SCORE.one)
    system = device.energy(cost.energy_uj, own.frames_transmitted)
    curve = []
    for point in dict.fromkeys(detection.at_coverage(scores, shown, share) for share in CURVE):
        gain = device.energy(cost.energy_uj, point.frames_transmitted).gain
        curve.append(CurvePoint(point.threshold, point.coverage, point.frames_transmitted, gain))
    return SapphireEvaluation(
        positive=detector.positive,
        build=build_name,
        images=len(images),
        positives=int(shown.sum()),
        coverage=own.coverage,
        false_positive_rate=own.false_positive_rate,
        frames_transmitted=own.frames_transmitted,
        frames_transmitted_at_90=detection.at_coverage(scores, shown, 0.9).frames_transmitted,
        polynomial_share=detection.field_mean(polynomial, shown),
        cycles_per_image=cost.cycles,
        energy_uj=cost.energy_uj,
        energy_parts_uj=cost.parts,
        system_energy_gain=system.gain,
        system=system,
        device=device,
        curve=curve,
    )


def both_kinds(images: Dataset, label: str) -> NDArray[np.bool_]:
    """Which images show `label`. Some must, and some must not."""
    shown = images.positives(label)
    if shown.all() or not shown.any():
        raise InputError(
            f"{images.source}: {'every' if shown.all() else 'no'} image shows {label!r}; "
            "measuring a filter needs images with it and without"
        )
    return shown
