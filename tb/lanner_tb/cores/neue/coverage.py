"""NeuE's functional coverage, and what its counters must show."""

from collections.abc import Iterator

from lanner_model.compiler.neue.plan import make_plan
from lanner_model.cost import neue
from lanner_model.golden import falcon
from lanner_tb.check import Outcome
from lanner_tb.cores.neue.draw import FEATURES, TreeCase
from lanner_tb.cores.neue.layer_bins import LAYER_BINS, PASS_BINS, layer_bins, pass_bins
from lanner_tb.regress.case import Bounds
from lanner_tb.regress.counters import about, exactly
from lanner_tb.regress.steps import bins_that

BINS = (
    *LAYER_BINS,
    *PASS_BINS,
    *(f"feature {name}" for name in FEATURES),
    *("several roots", "sibling leaves", "early exit", "leaf", "fallback", "not found"),
    *("divergence margin", "divergence spread"),
    *("skipped_inputs", "spills", "saturations"),
)
_COUNTED = ("macs", "skipped_inputs", "weight_reads", "activation_accesses", "spills")


def reached(case: TreeCase, outcome: Outcome) -> Iterator[str]:
    model, (walk,) = case.model, falcon.run(case.model, case.images)
    yield from (name.removeprefix("neue.") for name, count in outcome.counters.items() if count)
    for layer in (layer for layer in model.layers if outcome.stages_reached[layer.name]):
        yield from layer_bins(model, layer)
    for one in make_plan(model, case.build).passes:
        if outcome.stages_reached[one.layer.name]:
            yield from pass_bins(one, case.build)
    yield from (f"feature {f.split('-')[0]}" for f in model.features if outcome.stages_reached[f])
    ran = walk.visited.sum(axis=0)
    others = [n for n in range(1, len(model.groups)) if ran[n] and n != model.fallback]
    stopped = ~walk.visited[:, 1:].any(axis=1) & (walk.labels >= 0)
    yield from bins_that(
        ("several roots", len(model.groups[0]) > 1),
        ("sibling leaves", any(len(model.groups[n]) > 1 for n in others)),
        ("early exit", others and stopped.any()),
        ("leaf", others),
        ("fallback", model.fallback and ran[model.fallback]),
        ("not found", (walk.labels < 0).any()),
        (f"divergence {model.divergence.name.lower()}", model.delta),
    )


def counts(case: TreeCase) -> Bounds:
    build = case.build
    model, frames = case.model, len(case.images)
    cost = neue.estimate(model, build, falcon.run(model, case.images))
    values = sum(model.positions(layer) * layer.outputs for layer in model.layers)
    counted = frames if build.counters else 0
    return exactly("neue", {name: cost.events[name] * counted for name in _COUNTED}) | {
        "neue.saturations": (0, values * counted),
        "common.cycles": about(cost.latency + cost.cycles * (frames - 1), frames),
    }
