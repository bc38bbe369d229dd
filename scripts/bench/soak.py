"""Runs 100,000 small frames through each core, natively, with gaps and stalls in half of them."""

import functools

import joblib

from bench.common import Bench, heading, main, row
from lanner_tb.check import Outcome, check
from lanner_tb.cores.table import CORES
from lanner_tb.regress.case import AnyCore

FRAMES = 100_000
MODELS = 20


def soak(core: AnyCore) -> Outcome:
    total = Outcome()
    for seed in range(MODELS):
        case = core.case(core.small_build, seed).tiny(FRAMES // MODELS)
        stress = seed if seed % 2 else None
        total.add(
            check(case.model, case.build, case.images, stress=stress, jobs=joblib.cpu_count())
        )
    return total


def measure(core: str, bench: Bench) -> None:
    outcome = soak(CORES[core])
    heading("Core", "Frames", "Cycles", "Values compared", "Mismatches")
    counts = outcome.images, outcome.cycles, outcome.values_compared, outcome.mismatches
    row(f"`{core}`", *(f"{count:,}" for count in counts))
    if outcome.mismatches:
        raise SystemExit(f"{core}: {outcome.first}")


if __name__ == "__main__":
    main(**{core: functools.partial(measure, core) for core in CORES})
