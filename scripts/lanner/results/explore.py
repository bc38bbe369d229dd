"""Design points, and what an exploration found among them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lanner_spec.build import Setting

GOALS = ("energy", "throughput", "area", "accuracy")


@dataclass(frozen=True)
class Point:
    """One model on one build at one clock. Every cost is an estimate."""

    algorithm: dict[str, Setting]
    build: dict[str, Setting]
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
class Confirmation:
    """Both cycle counts are means over these few images, so may differ from the point's."""

    point: Point
    images: int
    values_compared: int
    mismatches: int
    rtl_cycles: float
    model_cycles: float


@dataclass(frozen=True)
class Exploration:
    """It passed if no point of `confirmed` has mismatches."""

    core: str
    images: int
    """The training or validation images behind the figures."""
    points: int
    goal: str
    chosen: Point
    start: Point | None
    """The model's own settings on the starting build, if that is among the points."""
    front: list[Point]
    confirmed: list[Confirmation]
    notes: list[str]
    jobs_run: int
    jobs_reused: int
    config: Path
    model: Path


def best(points: Sequence[Point], goal: str) -> Point:
    """Ties go to the other goals in turn, so that the answer is on the front."""
    return min(points, key=lambda point: (point.costs[GOALS.index(goal)], point.costs))


def describe(values: Mapping[str, Setting]) -> str:
    """Settings in one line, as `--set` and `--sweep` name them."""
    return " ".join(f"{k}={v:.4g}" if type(v) is float else f"{k}={v}" for k, v in values.items())
