"""SAPPHIRE's RTL on every test frame, and its costs: for one object, and for all at once."""

import functools
from collections.abc import Sequence

import numpy as np

from bench.common import EXAMPLES, Bench, heading, main, row
from bench.sapphire import every_object
from lanner_model.cost import sapphire as cost
from lanner_model.evaluate.detection import field_shares
from lanner_model.golden import sapphire as golden
from lanner_model.golden.sapphire.front import front_end
from lanner_model.models.sapphire import SapphireModel
from lanner_model.reference.sapphire.frame import back_errors
from lanner_spec.sapphire.build import SapphireBuild

BUILD, SMALL = SapphireBuild.preset(), SapphireBuild.preset("small")
SPOT_CHECK = 20
"""Frames for the detector of one object. That of all the objects runs on every frame."""


def show_details(
    model: SapphireModel, frames: Sequence[golden.Frame], estimate: cost.Estimate
) -> None:
    """What no page shows."""
    print(f"latency {estimate.latency:,.0f}, at worst {cost.worst_case(model, BUILD).latency:,}")
    print("µJ:", {name: round(uj, 2) for name, uj in estimate.parts.items()})
    print(f"the dearest frame: {np.max(estimate.each_energy_uj):.1f} µJ")
    print("events:", {name: round(count) for name, count in estimate.events.items()})
    errors = [back_errors(model, frame) for frame in frames]
    print("errors:", {stage: round(max(e[stage] for e in errors), 4) for stage in errors[0]})


def measure(bench: Bench, task: str) -> None:
    test, one, every = bench.open(task), bench.detector(task), every_object(bench, task)
    shares, rows = field_shares(test.positives(one.positive)), []
    for name, model, limit in (
        (one.positive, one, SPOT_CHECK),
        (f"all {len(every.positives)} objects", every, None),
    ):
        fronts = test.map(functools.partial(front_end, model.front), model.size)
        frames = [golden.back_end(model, front) for front in fronts]
        found = bench.verified(model, task, limit=limit)
        print(f"{name}: {found.values_compared:,} values compared;", found.counters_per_image)
        default, small = (cost.estimate(model, build, frames, shares) for build in (BUILD, SMALL))
        show_details(model, frames, default)
        pace = max(cost.safe_pace(model, build) for build in (BUILD, SMALL))
        rows.append(
            (
                f"`{task}`, {name}",
                f"{default.cycles:,.0f}",
                f"{pace:g}",
                f"{default.energy_uj:.1f}",
                f"{small.energy_uj:.1f}",
                f"{found.images:,}",
                found.mismatches,
            )
        )
    titles = "Cycles", "Safe pace", "µJ", "µJ in `small`", "Frames on the RTL", "Mismatches"
    heading("Detector", *titles, table="a VGA frame")
    for cells in rows:
        row(*cells)


if __name__ == "__main__":
    main(**{task: functools.partial(measure, task=task) for task in EXAMPLES})
