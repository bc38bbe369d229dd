"""Random models on the engines, run-time settings, and faults that only an engine can meet."""

from dataclasses import replace
from typing import Any

import numpy as np

from lanner_model.compiler.neue.plan import make_plan
from lanner_model.golden.sapphire import run as run_detector
from lanner_spec.neue import layout
from lanner_spec.neue.formats import Divergence
from lanner_spec.sapphire.layout import POLYNOMIAL_BIT
from lanner_spec.streams import FAULT_BIT, LOAD_ADDRESS_BITS
from lanner_tb.host import Host
from lanner_tb.regress import bins
from lanner_tb.regress.case import Case, require, require_errors, require_exact, require_next_frame
from lanner_tb.regress.counters import require_counts
from lanner_tb.regress.draw import draw_case, draw_large_case, draw_odd_detector, draw_small_case
from lanner_tb.transport import MEMORY_LATENCY

_LONG_LATENCY = 3000
_ROOM = 1 << 12
"""For the support vectors, in the units of `base`."""
_LONG_RECORD = 1 << 15
_ODD_DETECTORS = 4
_LONG_RUN = 300
"""Frames; enough to carry into the upper part of their counter."""


def _check_whole(host: Host, case: Case) -> set[str]:
    """Every value of every stage, and the counters. Returns the bins that it reached."""
    host.load(case.image)
    outcome = require_exact(host, case.model, case.images)
    require_counts(case, outcome, timed=not host.pins.stressed)
    return bins.reached(case, outcome)


def random_model(host: Host, case: Case) -> None:
    case.covered.update(_check_whole(host, case))


def large_model(host: Host, case: Case) -> None:
    case.covered.update(_check_whole(host, draw_large_case(case.build, case.seed)))


def odd_detectors(host: Host, case: Case) -> None:
    for n in range(_ODD_DETECTORS):
        odd = draw_odd_detector(case.build, case.seed * _ODD_DETECTORS + n)
        case.covered.update(_check_whole(host, odd))


def many_frames(host: Host, case: Case) -> None:
    _check_whole(host, draw_small_case(case.build, case.seed, _LONG_RUN))


def table_with_a_loop(host: Host, case: Case) -> None:
    """Every route of a one-node tree is made to lead back to that node."""
    good = draw_small_case(case.build, case.seed, 3)
    build: Any = case.build
    first = make_plan(good.model, build).program_words(0)
    table = good.image.segments[layout.TABLE_AT].copy()
    loop = layout.route(build).pack(label=0, sure=0, has_label=0, has_child=1, child=0)
    table.view(np.uint64)[first : first + len(good.model.routes(0))] = loop
    host.load(replace(good.image, segments={**good.image.segments, layout.TABLE_AT: table}))
    faults = [packet[0] >> FAULT_BIT & 1 for packet in host.classify(good.images)]
    require(all(faults), "a fault for every frame")
    require_errors(host, "model")
    host.load(case.image)
    require_next_frame(host, case)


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
    (frame,) = run_detector(linear, images)
    for threshold, band in ((0, 0), (1, 0), (-5, 5), (-5, 6), (5, 6)):
        model = replace(case.model, threshold=frame.score + threshold, band=band)
        host.set("sapphire.threshold", model.threshold)
        host.set("sapphire.band", band)
        require_exact(host, model, images)


def long_record(host: Host, case: Case) -> None:
    """Far more words than a small detector has, for load addresses that SAPPHIRE does not use."""
    words = np.zeros(case.random().integers(_LONG_RECORD, 2 * _LONG_RECORD), np.uint32)
    segments = {(1 << LOAD_ADDRESS_BITS) - len(words): words, **case.image.segments}
    host.load(replace(case.image, segments=segments))
    require_next_frame(host, case)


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
    _, score, linear, flags, *_ = packet
    require(score == linear and not flags >> POLYNOMIAL_BIT & 1, "the linear score after SLVERR")
    require_errors(host, "memory")
    host.pins.attach_memory(vectors, MEMORY_LATENCY)
    require_next_frame(host, case)


def memory_slow_and_moved(host: Host, case: Case) -> None:
    case = _streaming(host, case)
    base = host.fields["sapphire.base"]
    # An address and its complement set every bit between them.
    top = (1 << base.width) - 1
    units = int(case.random().integers(_ROOM, top - _ROOM))
    for place in (units, top - units):
        host.set(base.name, place)
        host.pins.attach_memory(case.image.external, _LONG_LATENCY, base.place(place))
        require_exact(host, case.model, case.images[-1:])


EVERY_SEED = (random_model, large_model, odd_detectors)
TESTS = {
    "neue": (
        random_model,
        large_model,
        many_frames,
        models_in_turn,
        delta_register,
        wrong_frame_size,
        table_with_a_loop,
    ),
    "sapphire": (
        random_model,
        large_model,
        odd_detectors,
        many_frames,
        models_in_turn,
        threshold_registers,
        wrong_frame_size,
        long_record,
        memory_error,
        memory_slow_and_moved,
    ),
    "system": (random_model, models_in_turn, wrong_frame_size),
}
