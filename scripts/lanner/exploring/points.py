"""Design points, the user's limits on them, and their Pareto front."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from lanner.results.explore import GOALS, Point
from lanner_spec.errors import InputError


@dataclass(frozen=True)
class Limits:
    """What a point must meet. None leaves a figure free."""

    min_accuracy: float | None = None
    min_images_per_second: float | None = None
    max_energy_uj: float | None = None
    max_power_mw: float | None = None
    max_area_mm2: float | None = None

    def __post_init__(self) -> None:
        for name, value in self._given():
            if not (math.isfinite(value) and value >= 0):
                raise InputError(f"{_option(name)} must be 0 or more, not {value:g}")
        if (self.min_accuracy or 0) > 1:
            raise InputError(f"--min-accuracy is a share from 0 to 1, not {self.min_accuracy:g}")

    def within(self, points: Sequence[Point]) -> list[Point]:
        """The points that meet every limit. Unless an eligible one does, say what is in reach."""
        kept, met = list(points), ""
        for name, limit in self._given():
            sign, figure = 1 if name.startswith("max") else -1, name[4:]
            best = min(sign * getattr(point, figure) for point in kept if point.eligible)
            if best > sign * limit:
                raise InputError(
                    f"no design meets {_option(name)} {limit:g}; "
                    f"the best{met} reaches {sign * best:.4g}"
                )
            kept = [point for point in kept if sign * getattr(point, figure) <= sign * limit]
            met += f"{' and' if met else ' with'} {_option(name)} {limit:g}"
        return kept

    def _given(self) -> list[tuple[str, float]]:
        pairs = ((field.name, getattr(self, field.name)) for field in fields(self))
        return [(name, value) for name, value in pairs if value is not None]


def pareto_front(points: Sequence[Point]) -> list[Point]:
    """The points that no other equals or beats on every goal, by rising energy."""
    front: list[Point] = []
    costs = np.empty((len(points), len(GOALS)))
    # In this order, a point can be beaten only by an earlier one.
    for point in sorted(points, key=lambda point: point.costs):
        if not (costs[: len(front)] <= point.costs).all(axis=1).any():
            costs[len(front)] = point.costs
            front.append(point)
    return front


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")
