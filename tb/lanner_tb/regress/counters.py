"""What the counters must show after a batch, by the cost model and the simulator's clock."""

from typing import Any

import numpy as np

from lanner_model.cost import neue, sapphire
from lanner_model.cost.sapphire_timing import Durations, Timeline, Work
from lanner_model.golden import falcon
from lanner_model.golden import sapphire as golden_sapphire
from lanner_spec.sapphire import front_load
from lanner_tb.check import Outcome
from lanner_tb.regress.case import Case, require
from lanner_tb.transport import MEMORY_LATENCY

Bounds = dict[str, tuple[float, float]]
"""The least and the most that each counter may show."""

_IDLE_CYCLES = 1000
"""Far more than pass before a frame starts, even while the stressed bus models hold it back."""
_TOLERANCE = 0.04
"""Wider than the 2% that holds on real models: hundreds of scores from a few inputs are 3% out."""
_SLACK = 30
"""Cycles for each frame, on top of that."""
_NEUE = ("macs", "skipped_inputs", "weight_reads", "activation_accesses", "spills")
_SAPPHIRE = ("points", "updates", "polynomials", "memory_beats")
_IN_CYCLES = ("_busy", "stalled")
_STRESS_CHANGES = ("common.cycles", "sapphire.svm_busy", "sapphire.stalled")


def require_counts(case: Case, outcome: Outcome, *, timed: bool) -> None:
    """`outcome` is that of all the images of `case`, back to back.

    If `timed`, no bus held the core back, and its cycles must be those of the cycle model.
    """
    core, frames, elapsed = case.build.core, len(case.images), outcome.simulated_cycles
    bounds = {"neue": _neue, "sapphire": _sapphire}[core](case) if core != "system" else {}
    if not timed:
        bounds = {name: bounds[name] for name in bounds if name not in _STRESS_CHANGES}
    by_the_clock: Bounds = {
        "common.frames": (frames, frames),
        "common.cycles": (elapsed - _IDLE_CYCLES * frames, elapsed),
    }
    by_the_clock |= {name: (0, elapsed) for name in outcome.counters if name.endswith(_IN_CYCLES)}
    for name, (least, most) in (*bounds.items(), *by_the_clock.items()):
        wanted = f"{least:.0f}" if least == most else f"{least:.0f} to {most:.0f}"
        found = outcome.counters[name]
        require(least <= found <= most, f"{name} to be {wanted}, not {found}")


def _exactly(core: str, counts: dict[str, float]) -> Bounds:
    return {f"{core}.{name}": (round(count), round(count)) for name, count in counts.items()}


def _about(cycles: float, frames: int) -> tuple[float, float]:
    error = _TOLERANCE * cycles + _SLACK * frames
    return cycles - error, cycles + error


def _neue(case: Case) -> Bounds:
    build: Any = case.build
    model, frames = case.model, len(case.images)
    cost = neue.estimate(model, build, falcon.run(model, case.images))
    values = sum(model.macs(layer) // layer.fan_in for layer in model.layers)
    return _exactly("neue", {name: cost.events[name] * frames for name in _NEUE}) | {
        "neue.saturations": (0, values * frames),
        "common.cycles": _about(cost.latency + cost.cycles * (frames - 1), frames),
    }


def _sapphire(case: Case) -> Bounds:
    build: Any = case.build
    model, front, frames = case.model, case.model.front, len(case.images)
    results = list(golden_sapphire.run(model, case.images))
    events = sapphire.estimate(model, build, results).events
    total = {name: count * frames for name, count in events.items()}
    points, d = total["points"], Durations(model, build, MEMORY_LATENCY)
    smoothed = np.array(front.scaled_size(model.size)) - 2 * (front.margin - 1)
    exact = {name: total[name] for name in _SAPPHIRE} | {
        "input_busy": total["pixels"],
        "ipd_busy": total["scaled_pixels"],
        "g_busy": total["scaled_pixels"] * front_load.passes(front, build),
        "t_busy": frames * np.prod(smoothed),
        "n_busy": points * (d.normalise - 1),
    }
    fisher = points * (d.words + d.measure) + total["updates"] * d.update + frames * d.finish
    svm = frames * d.linear + total["polynomials"] * d.polynomial
    # The S-block pauses for each cell that is written to its ring.
    pauses = frames * (1 + np.prod(front.cell_grid(model.size)))
    # Only the first frame, since a host may hold a later one back until there is room for it.
    first = results[0]
    work = Work(first.front.corners[:, :2], np.count_nonzero(first.posteriors, axis=1), False)
    least, _ = _about(Timeline(model, build).add(work).last_pixel, 1)
    return _exactly("sapphire", exact) | {
        "sapphire.stalled": (least - events["pixels"], np.inf),
        "sapphire.s_busy": (points * (d.pool - 1), points * d.pool + pauses),
        "sapphire.fisher_busy": _about(fisher, frames),
        "sapphire.svm_busy": _about(svm, frames),
        "common.cycles": _about(total["cycles"], frames),
    }
