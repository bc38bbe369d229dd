"""Random models on the engines, run-time settings, and faults that only an engine can meet."""

import importlib
from dataclasses import replace

import numpy as np

from lanner_model import kinds
from lanner_spec.neue.formats import Divergence
from lanner_spec.streams import FAULT_BIT
from lanner_tb.host import Host
from lanner_tb.regress.case import Case, require, require_errors, require_exact, require_next_frame
from lanner_tb.regress.draw import draw_case
from lanner_tb.transport import MEMORY_LATENCY

_LONG_LATENCY = 3000
_EXACT_COUNTERS = {
    "neue": ("macs", "skipped_inputs", "weight_reads", "activation_accesses", "spills"),
    "sapphire": ("points", "updates", "polynomials", "memory_beats"),
}


def random_model(host: Host, case: Case) -> None:
    """Every value of every stage, with images back to back."""
    host.load(case.image)
    outcome = require_exact(host, case.model, case.images)
    case.outcomes.append(outcome)
    for name, count in _counts(case).items():
        require(
            outcome.counters[name] == count, f"{name} to be {count}, not {outcome.counters[name]}"
        )


def _counts(case: Case) -> dict[str, int]:
    """What the counters that do not depend on timing must show, by the cost model."""
    core, images = case.build.core, len(case.images)
    counts = {"common.frames": images}
    if core in _EXACT_COUNTERS:
        cost = importlib.import_module(f"lanner_model.cost.{core}")
        events = cost.estimate(
            case.model, case.build, kinds.golden(case.model).run(case.model, case.images)
        ).events
        counts |= {f"{core}.{name}": round(events[name] * images) for name in _EXACT_COUNTERS[core]}
    return counts


def models_in_turn(host: Host, case: Case) -> None:
    """Model A, then B, then A again, with no reset between."""
    other = draw_case(case.build, case.seed + 1)
    for each in (case, other, case):
        host.load(each.image)
        require_exact(host, each.model, each.images[-2:])


def delta_register(host: Host, case: Case) -> None:
    host.load(case.image)
    for divergence in Divergence:
        delta = int(case.random().integers(2 * case.model.delta + 300))
        host.set("neue.delta", delta)
        host.set("neue.divergence", divergence)
        require_exact(
            host, replace(case.model, delta=delta, divergence=divergence), case.images[:8]
        )


def wrong_frame_size(host: Host, case: Case) -> None:
    """A frame that the engine cannot take is a fault, and no hang."""
    host.load(case.image)
    width, height = case.model.size
    host.set("common.height", 2)
    (packet,) = host.classify(case.images[:1, :2])
    require(packet[0] >> FAULT_BIT & 1, f"a fault for a {width}x2 frame")
    require_errors(host, "model")
    host.set("common.height", height)
    require_next_frame(host, case)


def threshold_registers(host: Host, case: Case) -> None:
    """A score at the threshold passes, and one just under it does not."""
    host.load(case.image)
    linear, images = replace(case.model, band=0), case.images[-1:]
    (frame,) = kinds.golden(linear).run(linear, images)
    for threshold, band in ((0, 0), (1, 0), (-5, 5), (-5, 6), (5, 6)):
        model = replace(case.model, threshold=frame.score + threshold, band=band)
        host.set("sapphire.threshold", model.threshold)
        host.set("sapphire.band", band)
        require_exact(host, model, images)


def _streaming(host: Host, case: Case) -> Case:
    """A case whose every frame reads support vectors, loaded."""
    while case.model.kernel != "polynomial":
        case = draw_case(case.build, case.seed + 1)
    host.load(case.image)
    return case


def memory_error(host: Host, case: Case) -> None:
    case = _streaming(host, case)
    vectors = case.image.external
    host.pins.attach_memory(vectors[: case.random().integers(len(vectors) - 8)], MEMORY_LATENCY)
    (packet,) = host.classify(case.images[:1])
    require(packet[0] >> FAULT_BIT & 1, "a fault after SLVERR")
    require_errors(host, "memory")
    host.pins.attach_memory(vectors, MEMORY_LATENCY)
    require_next_frame(host, case)


def memory_slow_and_moved(host: Host, case: Case) -> None:
    case = _streaming(host, case)
    base = host.fields["sapphire.base"]
    units = int(case.random().integers(1, 5000))
    host.set(base.name, units)
    padding = np.full(base.place(units), 0xA5, np.uint8).tobytes()
    host.pins.attach_memory(padding + case.image.external, _LONG_LATENCY)
    require_exact(host, case.model, case.images[-2:])


EVERY_SEED = (random_model,)
TESTS = {
    "neue": (models_in_turn, delta_register, wrong_frame_size),
    "sapphire": (
        models_in_turn,
        threshold_registers,
        wrong_frame_size,
        memory_error,
        memory_slow_and_moved,
    ),
    "system": (models_in_turn, wrong_frame_size),
}
