"""Models that differ only in how often an image takes their dear path, and their costs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanner.bundle.constraints import ASIC_CLOCK_MHZ
from lanner.exploring.area import area_mm2
from lanner.exploring.points import Point, parameters
from lanner_model import kinds
from lanner_model.cost import neue, sapphire
from lanner_model.cost.system import filtering, labelling
from lanner_model.data import Pixels
from lanner_model.golden.system import downscale
from lanner_spec.build import Build


@dataclass(frozen=True)
class Variant:
    algorithm: dict[str, Any]
    model: Any
    accuracy: float | None
    dear_share: float
    """Of the images: those that diverge, or that the polynomial scores."""
    eligible: bool = True


@dataclass(frozen=True)
class Run:
    """What the golden model did with a sample: a tree's walks, or a detector's weighted frames."""

    model: Any
    steps: list[Any]
    shares: Any = None

    def cost(self, build: Any) -> tuple[float, float, float]:
        """Cycles, dynamic energy, and leakage energy at the core's own clock."""
        cost = (
            neue.estimate(self.model, build, self.steps)
            if self.model.kind == "falcon"
            else sapphire.estimate(self.model, build, self.steps, self.shares)
        )
        return cost.cycles, cost.energy_uj - cost.parts["leakage"], cost.parts["leakage"]


@dataclass(frozen=True, kw_only=True)
class SystemRun(Run):
    """The steps are the detector's frames. With none, only the downscaler sets the pace."""

    thumbnails: Pixels
    named: NDArray[np.float64]
    """The share of all frames that each thumbnail stands for in NeuE."""

    def cost(self, build: Any) -> tuple[float, float, float]:
        ahead, energy, leakage = None, 0.0, 0.0
        if self.steps:
            ahead = filtering(self.model, build, self.steps, self.shares)
            energy, leakage = ahead.energy_uj, ahead.leakage_uj
        behind = labelling(self.model, build, self.thumbnails, self.named, ahead)
        leakage += behind.leakage_uj
        return behind.cycles, energy + sum(behind.parts.values()) - leakage, leakage


def run_of(model: Any, images: Pixels) -> Run:
    """With every image weighing the same."""
    if model.kind != "system":
        return Run(model, list(kinds.golden(model).run(model, images)))
    frames = run_of(model.sapphire, images).steps
    named = np.array([frame.positive for frame in frames]) / len(frames)
    return SystemRun(model, frames, thumbnails=downscale(images, model.falcon.size), named=named)


@dataclass(frozen=True)
class Family:
    """Each variant costs a mixture of two runs, so two estimates screen a build for them all."""

    variants: list[Variant]
    cheap: Run
    dear: Run


def screen(family: Family, builds: Sequence[Build], clocks: Sequence[float]) -> list[Point]:
    """Every variant on every build at every clock. The supply does not fall with the clock."""
    points = []
    for build in builds:
        cheap, dear = np.array(family.cheap.cost(build)), np.array(family.dear.cost(build))
        values, area = parameters(build), area_mm2(build)
        for variant in family.variants:
            cycles, dynamic, leakage = (cheap + variant.dear_share * (dear - cheap)).tolist()
            for clock in clocks:
                energy = dynamic + leakage * ASIC_CLOCK_MHZ[build.core] / clock
                rate = clock * 1e6 / cycles
                point = Point(
                    algorithm=variant.algorithm,
                    build=values,
                    clock_mhz=clock,
                    accuracy=variant.accuracy,
                    eligible=variant.eligible,
                    cycles_per_image=cycles,
                    images_per_second=rate,
                    energy_uj=energy,
                    power_mw=energy * rate * 1e-3,
                    area_mm2=area,
                )
                points.append(point)
    return points
