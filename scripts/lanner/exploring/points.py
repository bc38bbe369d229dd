"""Design points, the user's limits on them, and their Pareto front."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from lanner_spec.build import Build, flatten
from lanner_spec.errors import InputError

GOALS = ("energy", "throughput", "area", "accuracy")


@dataclass(frozen=True)
class Point:
    """One model on one build at one clock. Every cost is an estimate."""

    algorithm: dict[str, Any]
    build: dict[str, Any]
    clock_mhz: float
    accuracy: float | None
    """But for a tree, it is the share of frames dropped at 90% coverage, if 5% are positive."""
    eligible: bool
    """False for a change of algorithm that was judged on images which the model may have seen."""
    cycles_per_image: float
    images_per_second: float
    energy_uj: float
    power_mw: float
    """For images back to back."""
    area_mm2: float

    @property
    def costs(self) -> tuple[float, ...]:
        """One for each of `GOALS`. Lower is better."""
        return self.energy_uj, -self.images_per_second, self.area_mm2, -(self.accuracy or 0)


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


def best(points: Sequence[Point], goal: str) -> Point:
    """Ties go to the other goals in turn, so that the answer is on the front."""
    return min(points, key=lambda point: (point.costs[GOALS.index(goal)], point.costs))


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")


def parameters(build: Build) -> dict[str, Any]:
    """As `--set` names them, without the trace ports."""
    values = flatten(build.model_dump())
    return {name: value for name, value in values.items() if name.split(".")[-1] != "trace"}


def describe(values: dict[str, Any]) -> str:
    """Settings in one line, as `--set` and `--sweep` name them."""
    return " ".join(f"{k}={v:.4g}" if type(v) is float else f"{k}={v}" for k, v in values.items())
