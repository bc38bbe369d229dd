"""Runs 100,000 small frames through each core, natively, with gaps and stalls in half of them."""

import functools

import joblib

from bench.common import Bench, heading, main, row
from lanner_tb.check import Outcome, check
from lanner_tb.cores.neue import trees
from lanner_tb.cores.sapphire import detectors
from lanner_tb.mutation.suite import CORES, small_build

FRAMES = 100_000
MODELS = 20
TREE_SIZE = (8, 8)


def soak(core: str) -> Outcome:
    total, count = Outcome(), FRAMES // MODELS
    for seed in range(MODELS):
        if core == "neue":
            images = trees.random_images(seed, count, TREE_SIZE)
            model: object = trees.tree_model(seed, images[:100], fallback=seed % 3 > 0)
        else:
            images = detectors.random_frames(seed, count, detectors.SMALLEST)
            model = detectors.small_model(seed)
        stress = seed if seed % 2 else None
        total.add(check(model, small_build(core), images, stress=stress, jobs=joblib.cpu_count()))
    return total


def measure(core: str, bench: Bench) -> None:
    outcome = soak(core)
    heading("Core", "Frames", "Cycles", "Values compared", "Mismatches")
    counts = outcome.images, outcome.cycles, outcome.values_compared, outcome.mismatches
    row(core, *(f"{count:,}" for count in counts))
    if outcome.mismatches:
        raise SystemExit(f"{core}: {outcome.first}")


if __name__ == "__main__":
    main(**{core: functools.partial(measure, core) for core in CORES})
