"""What the counters must show after a batch, by the cost model and the simulator's clock."""

from typing import Any

import numpy as np

from lanner_model.cost import neue, sapphire
from lanner_model.cost.sapphire_timing import Durations
from lanner_model.golden import falcon
from lanner_model.golden import sapphire as golden_sapphire
from lanner_spec.sapphire import front_load
from lanner_tb.check import Outcome
from lanner_tb.regress.case import Case, require
from lanner_tb.transport import MEMORY_LATENCY

Bounds = dict[str, tuple[float, float]]

_IDLE_CYCLES = 1000
"""Far more than pass before a frame starts, even while the stressed bus models hold it back."""
_NEUE = ("macs", "skipped_inputs", "weight_reads", "activation_accesses", "spills")
_SAPPHIRE = ("points", "updates", "polynomials", "memory_beats")
_FISHER_SLACK = 10
"""How far the cycle model may be out for each frame, besides a cycle for each point and update."""


def require_counts(case: Case, outcome: Outcome) -> None:
    """`outcome` is that of all the images of `case`, back to back."""
    frames, elapsed = len(case.images), outcome.simulated_cycles
    bounds: Bounds = {
        "common.frames": (frames, frames),
        "common.cycles": (elapsed - _IDLE_CYCLES * frames, elapsed),
    }
    if count := {"neue": _neue, "sapphire": _sapphire}.get(case.build.core):
        bounds |= {f"{case.build.core}.{name}": each for name, each in count(case, elapsed).items()}
    for name, (least, most) in bounds.items():
        wanted = f"{least:.0f}" if least == most else f"{least:.0f} to {most:.0f}"
        found = outcome.counters[name]
        require(least <= found <= most, f"{name} to be {wanted}, not {found}")


def _exactly(counts: dict[str, float]) -> Bounds:
    return {name: (round(count), round(count)) for name, count in counts.items()}


def _neue(case: Case, elapsed: int) -> Bounds:
    build: Any = case.build
    events = neue.estimate(case.model, build, falcon.run(case.model, case.images)).events
    values = sum(case.model.macs(layer) // layer.fan_in for layer in case.model.layers)
    exact = _exactly({name: events[name] * len(case.images) for name in _NEUE})
    return exact | {"saturations": (0, values * len(case.images))}


def _sapphire(case: Case, elapsed: int) -> Bounds:
    build: Any = case.build
    model, front, frames = case.model, case.model.front, len(case.images)
    events = sapphire.estimate(model, build, golden_sapphire.run(model, case.images)).events
    total = {name: count * frames for name, count in events.items()}
    scaled = np.array(front.scaled_size(model.size))
    d = Durations(model, build, MEMORY_LATENCY)
    svm = frames * d.linear + total["polynomials"] * d.polynomial
    fisher = total["points"] * (d.words + d.measure) + total["updates"] * d.update
    fisher += frames * d.finish
    slack = _FISHER_SLACK * frames + total["points"] + total["updates"]
    # The S-block pauses for each cell that is written to its ring.
    pooling, cells = total["points"] * d.pool, np.prod(front.cell_grid(model.size))
    return _exactly(
        {name: total[name] for name in _SAPPHIRE}
        | {
            "input_busy": total["pixels"],
            "ipd_busy": total["scaled_pixels"],
            "g_busy": total["scaled_pixels"] * front_load.passes(front, build),
            "t_busy": frames * np.prod(scaled - 2 * (front.margin - 1)),
            "n_busy": total["points"] * (d.normalise - 1),
        }
    ) | {
        "s_busy": (pooling - total["points"], pooling + frames * (1 + cells)),
        "fisher_busy": (fisher - slack, fisher + slack),
        "svm_busy": (svm, elapsed if total["polynomials"] else svm + frames),
        "stalled": (0, elapsed - total["pixels"]),
    }
