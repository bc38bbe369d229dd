"""Models that differ only in how often an image takes their dear path, and their costs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from lanner.results.explore import Point
from lanner_model import kinds
from lanner_model.cost.runs import Run, Spent
from lanner_model.models.model import Model
from lanner_spec.build import Build, Setting

M = TypeVar("M", bound=Model, covariant=True)
R = TypeVar("R", bound=Run, covariant=True)


@dataclass(frozen=True)
class Variant(Generic[M]):
    algorithm: dict[str, Setting]
    model: M
    accuracy: float | None
    dear_share: float
    """Of the images: those that diverge, that the polynomial scores, or that are positive."""
    eligible: bool = True


@dataclass(frozen=True)
class Family(Generic[M, R]):
    """Each variant costs a mixture of two runs, so two estimates screen a build for them all."""

    variants: Sequence[Variant[M]]
    cheap: R
    dear: R


def screen(
    family: Family[Model, Run], builds: Sequence[Build], clocks: Sequence[float]
) -> list[Point]:
    """Every variant on every build at every clock. The supply does not fall with the clock."""
    points = []
    for build in builds:
        cheap = np.array(family.cheap.cost(build))
        dear = cheap if family.dear is family.cheap else np.array(family.dear.cost(build))
        values, area = build.parameters, kinds.area_mm2(build)
        for variant in family.variants:
            spent = Spent(*(cheap + variant.dear_share * (dear - cheap)).tolist())
            for clock in clocks:
                energy = spent.dynamic_uj + spent.leakage_uj * build.clock_mhz / clock
                rate = clock * 1e6 / spent.cycles
                point = Point(
                    algorithm=variant.algorithm,
                    build=values,
                    clock_mhz=clock,
                    accuracy=variant.accuracy,
                    eligible=variant.eligible,
                    cycles_per_image=spent.cycles,
                    images_per_second=rate,
                    energy_uj=energy,
                    power_mw=energy * rate * 1e-3,
                    area_mm2=area,
                )
                points.append(point)
    return points
