"""SAPPHIRE's functional coverage, and what its counters must show."""

from collections.abc import Iterator

import numpy as np

from lanner_model.cost import sapphire
from lanner_model.cost.sapphire_timing import Durations, Timeline, Work
from lanner_model.golden.sapphire import run as run_detector
from lanner_spec.sapphire import formats, front_load
from lanner_spec.sapphire.front_formats import PIXEL, TRANSFORMS
from lanner_tb.check import Outcome
from lanner_tb.cores.sapphire.draw import PATTERNS, SCALES, DetectorCase
from lanner_tb.regress.case import Bounds
from lanner_tb.regress.counters import about, exactly
from lanner_tb.regress.steps import bins_that
from lanner_tb.transport import MEMORY_LATENCY

BINS = (
    "error.memory",
    *(f"scale {scale}" for scale in SCALES),
    *TRANSFORMS,
    *("patch colour", "no patch colour", "opponent saturated", "several passes", "several lanes"),
    *PATTERNS,
    *("rgb", "grey", "single pass", "iterative", "position", "no position", "root", "no root"),
    *("linear", "degree 2", "degree 3", "inside the band", "outside the band"),
    *(f"{bits}-bit vectors" for bits in (2, 4, 8)),
    *("any pooling weights", "no points", "points cut at the limit", "kept", "dropped"),
    *(f"{what} saturated" for what in ("descriptor", "Fisher vector", "kernel", "score")),
)
_COUNTED = ("points", "updates", "polynomials", "memory_beats")


def reached(case: DetectorCase, outcome: Outcome) -> Iterator[str]:
    model = case.model
    yield from (f"scale {model.front.scale}", model.front.transform, model.front.colour)
    yield model.notes.get("pattern", "any pooling weights")
    yield "patch colour" if model.front.patch_colour else "no patch colour"
    side = len(model.front.kernel)
    yield from bins_that(
        ("several passes", side > case.build.g_rows),
        ("several lanes", min(side, case.build.g_lanes) > 1),
    )
    yield "iterative" if model.normalisation.passes > 1 else "single pass"
    yield "position" if model.normalisation.position else "no position"
    yield "root" if model.normalisation.root else "no root"
    for frame in run_detector(model, case.images):
        yield "kept" if frame.score >= model.threshold else "dropped"
        yield from bins_that(
            ("opponent saturated", np.isin(frame.front.colours[:, 1:], PIXEL.limits).any()),
            ("no points", not len(frame.descriptors)),
            ("points cut at the limit", len(frame.descriptors) == model.front.max_points),
            ("linear", model.kernel == "linear"),
            ("descriptor saturated", (frame.descriptors == formats.CLIP_LEVEL).any()),
            ("Fisher vector saturated", (abs(frame.fisher) == formats.FISHER.max).any()),
            ("score saturated", abs(frame.score) == formats.SCORE.max),
        )
        if model.polynomial and frame.polynomial_ran:
            scaled = frame.dots[1:] * model.polynomial.scales >> formats.SCALE.frac
            beyond = abs(scaled + model.polynomial.beta) > formats.KERNEL.max
            yield from bins_that(("kernel saturated", beyond.any()))
            yield from (f"degree {model.polynomial.degree}", f"{model.polynomial.bits}-bit vectors")
        if model.kernel == "band":
            yield f"{'inside' if frame.polynomial_ran else 'outside'} the band"


def counts(case: DetectorCase) -> Bounds:
    build = case.build
    model, front, frames = case.model, case.model.front, len(case.images)
    results = list(run_detector(model, case.images))
    events = sapphire.estimate(model, build, results).events
    total = {name: count * frames for name, count in events.items()}
    points, d = total["points"], Durations(model, build, MEMORY_LATENCY)
    smoothed = np.array(front.scaled_size(model.size)) - len(front.kernel) // 2 * 2
    exact = {name: total[name] for name in _COUNTED} | {
        "input_busy": total["pixels"],
        "ipd_busy": total["scaled_pixels"],
        "g_busy": total["scaled_pixels"] * front_load.g_steps(len(front.kernel), build),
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
    least, _ = about(Timeline(model, build).add(work).last_pixel, 1)
    return exactly("sapphire", exact) | {
        "sapphire.stalled": (least - events["pixels"], np.inf),
        "sapphire.s_busy": (points * (d.pool - 1), points * d.pool + pauses),
        "sapphire.fisher_busy": about(fisher, frames),
        "sapphire.svm_busy": about(svm, frames),
        "common.cycles": about(total["cycles"], frames),
    }
