"""Runs 100,000 small frames through each core, natively, with gaps and stalls in half of them."""

import time

import joblib
from _suite import CORES, small_build

from lanner_spec.sapphire.front import FrontConfig
from lanner_tb.check import Outcome, check
from lanner_tb.stimulus import detectors, trees

FRAMES = 100_000
MODELS = 20
TREE_SIZE, DETECTOR_SIZE = (8, 8), (16, 16)


def soak(core: str) -> Outcome:
    total, count = Outcome(), FRAMES // MODELS
    for seed in range(MODELS):
        if core == "neue":
            images = trees.random_images(seed, count, TREE_SIZE)
            model: object = trees.tree_model(seed, images[:100], fallback=seed % 3 > 0)
        else:
            images = detectors.random_frames(seed, count, DETECTOR_SIZE)
            front = FrontConfig.design(
                scale=1, kernel_size=3, patch=8, grid=2, tile=8, transform="T1a"
            )
            model = detectors.random_model(
                seed, DETECTOR_SIZE, front=front, components=2, vectors=2
            )
        stress = seed if seed % 2 else None
        total.add(check(model, small_build(core), images, stress=stress, jobs=joblib.cpu_count()))
    return total


if __name__ == "__main__":
    for name in CORES:
        began, outcome = time.perf_counter(), soak(name)
        print(
            f"{name}: {outcome.images:,} frames, {outcome.cycles:,} cycles, "
            f"{outcome.values_compared:,} values, {outcome.mismatches} mismatches, "
            f"{time.perf_counter() - began:.0f} s"
        )
        if outcome.mismatches:
            raise SystemExit(f"{name}: image {outcome.first}")
