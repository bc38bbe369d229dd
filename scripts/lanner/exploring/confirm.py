"""A point of the front in RTL: is it exact, and does it take the cycles that the model says?"""

from dataclasses import dataclass
from typing import Any

from lanner.exploring.family import run_of
from lanner.exploring.points import Point
from lanner_model import kinds
from lanner_model.cost.neue import estimate
from lanner_model.data import Pixels
from lanner_spec.cores import build_class
from lanner_tb.check import check


@dataclass(frozen=True)
class Confirmation:
    """Both cycle counts are means over these few images, so may differ from the point's."""

    point: Point
    images: int
    values_compared: int
    mismatches: int
    rtl_cycles: float
    model_cycles: float


def confirm_point(point: Point, model: Any, images: Pixels) -> Confirmation:
    build: Any = build_class(kinds.CORE_OF[model.kind]).preset(**point.build)
    outcome = check(model, build, images)
    run = run_of(model, images)
    cycles, *_ = run.cost(build)
    if model.kind == "falcon":  # Nothing hides the loading of the first image.
        cycles += (estimate(model, build, run.steps).latency - cycles) / len(images)
    found = outcome.images, outcome.values_compared, outcome.mismatches
    return Confirmation(point, *found, outcome.cycles / outcome.images, cycles)
