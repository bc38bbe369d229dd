"""SAPPHIRE's functional coverage, and what its counters must show."""

from collections.abc import Iterator

import numpy as np

from lanner_model.cost import sapphire
from lanner_model.cost.sapphire_timing import Durations, Timeline, Work
from lanner_model.golden.sapphire import fisher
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
    *("embedding", "no embedding", "embedding under 0", "embedding over 255", "posterior cut off"),
    *("one object", "several objects", "16 objects", "some objects fire", "objects tie"),
    *("linear", "degree 2", "degree 3", "rbf", "inside the band", "outside the band"),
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
    yield "embedding" if model.embedding else "no embedding"
    yield "several objects" if model.others else "one object"
    yield from bins_that(("16 objects", len(model.objects) == formats.MAX_OBJECTS))
    for frame in run_detector(model, case.images):
        uncut = fisher.posteriors(fisher.distances(model.mixture, frame.descriptors))
        embedded = frame.descriptors if model.embedding else frame.descriptors[:0]
        yield "kept" if frame.score >= model.threshold else "dropped"
        yield from bins_that(
            ("opponent saturated", np.isin(frame.front.colours[:, 1:], PIXEL.limits).any()),
            ("no points", not len(frame.descriptors)),
            ("points cut at the limit", len(frame.descriptors) == model.front.max_points),
            ("embedding under 0", 0 in embedded),
            ("embedding over 255", formats.CLIP_LEVEL in embedded),
            ("posterior cut off", (uncut != frame.posteriors).any()),
            ("some objects fire", frame.fired.any() and not frame.fired.all()),
            ("objects tie", frame.positive and (frame.scores == frame.score).sum() > 1),
            ("linear", model.kernel == "linear"),
            ("descriptor saturated", (frame.descriptors == formats.CLIP_LEVEL).any()),
            ("Fisher vector saturated", (abs(frame.fisher) == formats.FISHER.max).any()),
            ("score saturated", abs(frame.score) == formats.SCORE.max),
        )
        if model.polynomial and frame.polynomial_ran:
            machine = model.polynomial
            scaled = frame.dots[-machine.count :] * machine.scales >> formats.SCALE.frac
            beyond = abs(scaled + machine.beta) > formats.KERNEL.max
            yield from bins_that(("kernel saturated", beyond.any()))
            yield "rbf" if machine.is_radial else f"degree {machine.degree}"
            yield f"{machine.bits}-bit vectors"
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
        "n_busy": points * d.normalise,
    }
    weighing = sum(d.fisher(frame.posteriors > 0).sum() for frame in results)
    encoding = points * d.words + weighing + frames * d.finish
    svm = frames * d.linear + total["polynomials"] * d.polynomial
    # The S-block pauses for each cell that is written to its ring.
    pauses = frames * (1 + 3 * np.prod(front.cell_grid(model.size)))
    # Only the first frame, since a host may hold a later one back until there is room for it.
    first = results[0]
    work = Work(first.front.corners[:, :2], first.posteriors > 0, False)
    least, _ = about(Timeline(model, build).add(work).last_pixel, 1)
    return exactly("sapphire", exact) | {
        "sapphire.stalled": (least - events["pixels"], np.inf),
        "sapphire.s_busy": (points * d.pool_steps, points * d.pool + pauses),
        "sapphire.fisher_busy": about(encoding, frames),
        "sapphire.svm_busy": about(svm, frames),
        "common.cycles": about(total["cycles"], frames),
    }
