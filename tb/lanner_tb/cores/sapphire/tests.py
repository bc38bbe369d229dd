"""SAPPHIRE's own tests: its largest and oddest detectors, its settings, and its read port."""

from dataclasses import replace

import numpy as np

from lanner_model.golden.sapphire import run as run_detector
from lanner_spec.sapphire.formats import BAND, SCORE
from lanner_spec.sapphire.layout import POLYNOMIAL_BIT, SETTINGS, Region, absent_units
from lanner_spec.streams import FAULT_BIT, LOAD_ADDRESS_BITS
from lanner_tb.cores.sapphire.draw import DetectorCase
from lanner_tb.cores.sapphire.edges import EDGE_DETECTORS, tiny_detector
from lanner_tb.cores.sapphire.odd_detectors import large_detector, small_detector
from lanner_tb.host import Host
from lanner_tb.regress.steps import (
    check_whole,
    require,
    require_errors,
    require_exact,
    require_next_frame,
)
from lanner_tb.transport import MEMORY_LATENCY

_LONG_LATENCY = 3000
_ROOM = 1 << 12
"""For the support vectors, in the units of `base`."""
_LONG_RECORD = 1 << 15
_ODD_DETECTORS = 4


def large_model(host: Host, case: DetectorCase) -> None:
    case.covered.update(check_whole(host, case.core.case(case.build, case.seed, large_detector)))


def odd_detectors(host: Host, case: DetectorCase) -> None:
    for n in range(_ODD_DETECTORS):
        odd = case.core.case(case.build, case.seed * _ODD_DETECTORS + n, small_detector)
        case.covered.update(check_whole(host, odd))


def edge_detectors(host: Host, case: DetectorCase) -> None:
    for draw in EDGE_DETECTORS:
        edge = case.core.case(case.build, case.seed, draw)
        host.load(edge.image)
        require_exact(host, edge.model, edge.images)


def threshold_registers(host: Host, case: DetectorCase) -> None:
    """A score at the threshold passes, and one just under it does not. The band's edge is out."""
    case, random = case.core.case(case.build, case.seed, tiny_detector), case.random()
    host.load(case.image)
    linear, images = replace(case.model, band=0), case.images[-1:]
    (frame,) = run_detector(linear, images)
    settings = [(0, 0), (1, 0), (0, 1)]
    for bit in range(SCORE.bits - 2):
        offset = int(random.integers(1 << bit, 2 << bit) * random.choice([-1, 1]))
        settings.append((offset, abs(offset) + int(random.integers(2))))
        settings.append((offset, abs(offset) ^ 1 << int(random.integers(BAND.bits))))
    for offset, band in settings:
        model = replace(case.model, threshold=frame.score + offset, band=band)
        host.set("sapphire.threshold", model.threshold)
        host.set("sapphire.band", band)
        require_exact(host, model, images)


def absent_unit(host: Host, case: DetectorCase) -> None:
    """An image that asks for a unit that the build lacks makes its frames faults."""
    for name in absent_units(case.build):
        settings = case.image.segments[Region.SETTINGS.base].copy()
        settings[list(SETTINGS).index(name)] = 1
        host.load(
            replace(case.image, segments={**case.image.segments, Region.SETTINGS.base: settings})
        )
        (packet,) = host.classify(case.images[:1])
        require(packet[0] >> FAULT_BIT & 1, f"a fault for the setting {name}")
        require_errors(host, "model")
    host.load(case.image)
    require_next_frame(host, case)


def long_record(host: Host, case: DetectorCase) -> None:
    """Far more words than a small detector has, for load addresses that SAPPHIRE does not use."""
    words = np.zeros(case.random().integers(_LONG_RECORD, 2 * _LONG_RECORD), np.uint32)
    segments = {(1 << LOAD_ADDRESS_BITS) - len(words): words, **case.image.segments}
    host.load(replace(case.image, segments=segments))
    require_next_frame(host, case)


def _streaming(host: Host, case: DetectorCase) -> DetectorCase:
    """A case whose every frame reads support vectors, loaded."""
    while case.model.kernel != "polynomial":
        case = case.following()
    host.load(case.image)
    return case


def memory_error(host: Host, case: DetectorCase) -> None:
    if not case.build.polynomial:
        return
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


def memory_slow_and_moved(host: Host, case: DetectorCase) -> None:
    if not case.build.polynomial:
        return
    case = _streaming(host, case)
    base = host.fields["sapphire.base"]
    # An address and its complement set every bit between them.
    top = (1 << base.width) - 1
    units = int(case.random().integers(_ROOM, top - _ROOM))
    for place in (units, top - units):
        host.set(base.name, place)
        host.pins.attach_memory(case.image.external, _LONG_LATENCY, base.place(place))
        require_exact(host, case.model, case.images[-1:])
