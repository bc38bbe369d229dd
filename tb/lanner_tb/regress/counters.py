"""What the counters must show after a batch, by the cost model and the simulator's clock."""

from lanner_tb.check import Outcome
from lanner_tb.regress.case import B, Bounds, Case, M

_IDLE_CYCLES = 1000
"""Far more than pass before a frame starts, even while the stressed bus models hold it back."""
_TOLERANCE = 0.04
"""Wider than the 2% that holds on real models: hundreds of scores from a few inputs are 3% out."""
_SLACK = 30
"""Cycles for each frame, on top of that."""
_IN_CYCLES = ("_busy", "stalled")


def wrong_counts(case: Case[M, B], outcome: Outcome, *, timed: bool) -> list[str]:
    """What each wrong counter should be, after all the images of `case` back to back.

    If `timed`, no bus held the core back, and its cycles must be those of the cycle model.
    """
    frames, elapsed = len(case.images), outcome.simulated_cycles
    left_out = () if timed else ("common.cycles", *case.core.timed_counters)
    bounds = {name: ends for name, ends in case.core.counts(case).items() if name not in left_out}
    by_the_clock: Bounds = {
        "common.frames": (frames, frames),
        "common.cycles": (elapsed - _IDLE_CYCLES * frames, elapsed),
    }
    by_the_clock |= {name: (0, elapsed) for name in outcome.counters if name.endswith(_IN_CYCLES)}
    wrong = []
    for name, (least, most) in (*bounds.items(), *by_the_clock.items()):
        if not least <= (found := outcome.counters[name]) <= most:
            wanted = f"{least:.0f}" if least == most else f"{least:.0f} to {most:.0f}"
            wrong.append(f"{name} to be {wanted}, not {found}")
    return wrong


def exactly(core: str, counts: dict[str, float]) -> Bounds:
    return {f"{core}.{name}": (round(count), round(count)) for name, count in counts.items()}


def about(cycles: float, frames: int) -> tuple[float, float]:
    error = _TOLERANCE * cycles + _SLACK * frames
    return cycles - error, cycles + error
