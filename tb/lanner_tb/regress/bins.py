"""Functional coverage: the modes, paths and errors that a regression must reach."""

from collections.abc import Iterator
from typing import Any

from lanner_model import kinds
from lanner_model.golden import falcon
from lanner_model.golden.sapphire import run as run_detector
from lanner_spec.registers import fields
from lanner_spec.sapphire import formats
from lanner_spec.sapphire.front_formats import TRANSFORMS
from lanner_tb.check import Outcome
from lanner_tb.regress.case import Case
from lanner_tb.regress.draw import FEATURES, PATTERNS, SCALES

_TREE = (
    *(f"activation {name}" for name in ("relu", "sigmoid", "identity")),
    *(f"kernel side {side}" for side in range(1, 6)),
    *(f"feature {name}" for name in FEATURES),
    *("dense", "joined inputs", "stride", "padding", "max pooling", "average pooling", "residual"),
    *("several roots", "sibling leaves", "early exit", "leaf", "fallback", "not found"),
    *("divergence margin", "divergence spread"),
    *("skipped_inputs", "spills", "saturations"),
)
_DETECTOR = (
    *(f"scale {scale}" for scale in SCALES),
    *TRANSFORMS,
    *PATTERNS,
    *("rgb", "grey", "single pass", "iterative", "position", "no position", "root", "no root"),
    *("linear", "degree 2", "degree 3", "inside the band", "outside the band"),
    *(f"{bits}-bit vectors" for bits in (2, 4, 8)),
    *("any pooling weights", "no points", "points cut at the limit", "kept", "dropped"),
    *(f"{what} saturated" for what in ("descriptor", "Fisher vector", "kernel", "score")),
)


def planned(core: str) -> set[str]:
    errors = {name.removeprefix("common.") for name in fields(core) if ".error." in name}
    if core != "sapphire":
        errors.remove("error.memory")  # NeuE has no such port; the system's is SAPPHIRE's own
    return errors | set({"neue": _TREE, "sapphire": _DETECTOR}.get(core, ("kept", "dropped")))


def reached(case: Case, outcome: Outcome) -> set[str]:
    """What the RTL has just matched the golden model on, given all the images of `case`."""
    if case.model.kind == "falcon":
        counted = {name.removeprefix("neue.") for name, n in outcome.counters.items() if n}
        return counted | set(_tree_bins(case, outcome))
    if case.model.kind == "sapphire":
        return set(_detector_bins(case))
    labels, _ = kinds.kind_of(case.model).predict(case.model, case.images)
    return {"dropped" if n == len(case.model.classes) - 1 else "kept" for n in labels}


def _tree_bins(case: Case, outcome: Outcome) -> Iterator[str]:
    model, (walk,) = case.model, falcon.run(case.model, case.images)
    for layer in (layer for layer in model.layers if outcome.stages_reached[layer.name]):
        yield f"activation {layer.activation.name.lower()}"
        yield from (f"kernel side {side}" for side in layer.weights.shape[:-2])
        yield from _that(
            ("dense", layer.dense),
            ("joined inputs", len(layer.inputs) > 1),
            ("stride", max(layer.stride) > 1),
            ("padding", any(layer.padding)),
            (f"{layer.pooling.name.lower()} pooling", max(layer.pool) > 1),
            ("residual", layer.residual),
        )
    yield from (f"feature {f.split('-')[0]}" for f in model.features if outcome.stages_reached[f])
    ran = walk.visited.sum(axis=0)
    others = [n for n in range(1, len(model.groups)) if ran[n] and n != model.fallback]
    stopped = ~walk.visited[:, 1:].any(axis=1) & (walk.labels >= 0)
    yield from _that(
        ("several roots", len(model.groups[0]) > 1),
        ("sibling leaves", any(len(model.groups[n]) > 1 for n in others)),
        ("early exit", others and stopped.any()),
        ("leaf", others),
        ("fallback", model.fallback and ran[model.fallback]),
        ("not found", (walk.labels < 0).any()),
        (f"divergence {model.divergence.name.lower()}", model.delta),
    )


def _detector_bins(case: Case) -> Iterator[str]:
    model = case.model
    yield from (f"scale {model.front.scale}", model.front.transform, model.front.colour)
    yield model.notes.get("pattern", "any pooling weights")
    yield "iterative" if model.normalisation.passes > 1 else "single pass"
    yield "position" if model.normalisation.position else "no position"
    yield "root" if model.normalisation.root else "no root"
    for frame in run_detector(model, case.images):
        yield "kept" if frame.score >= model.threshold else "dropped"
        yield from _that(
            ("no points", not len(frame.descriptors)),
            ("points cut at the limit", len(frame.descriptors) == model.front.max_points),
            ("linear", model.kernel == "linear"),
            ("descriptor saturated", (frame.descriptors == formats.CLIP_LEVEL).any()),
            ("Fisher vector saturated", (abs(frame.fisher) == formats.FISHER.max).any()),
            ("score saturated", abs(frame.score) == formats.SCORE.max),
        )
        if frame.polynomial_ran:
            scaled = frame.dots[1:] * model.polynomial.scales >> formats.SCALE.frac
            beyond = abs(scaled + model.polynomial.beta) > formats.KERNEL.max
            yield from _that(("kernel saturated", beyond.any()))
            yield from (f"degree {model.polynomial.degree}", f"{model.polynomial.bits}-bit vectors")
        if model.kernel == "band":
            yield f"{'inside' if frame.polynomial_ran else 'outside'} the band"


def _that(*pairs: tuple[str, Any]) -> list[str]:
    return [name for name, holds in pairs if holds]
