"""SAPPHIRE's own tests: its largest and oddest detectors, its settings, and its read port."""

from dataclasses import replace

import numpy as np

from lanner_model.golden.sapphire import run as run_detector
from lanner_spec.image import MemoryImage
from lanner_spec.sapphire import front_load
from lanner_spec.sapphire.formats import BAND, BAND_EVERYWHERE, SCORE
from lanner_spec.sapphire.layout import POLYNOMIAL_BIT, SETTINGS, Region, absent_units
from lanner_spec.streams import FAULT_BIT, LOAD_ADDRESS_BITS
from lanner_tb.cores.sapphire import limits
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
from lanner_tb.regress.suite import SEEDS_PER_BUILD, TIMEOUT
from lanner_tb.transport import MEMORY_LATENCY, beats_of

_LONG_LATENCY = 3000
_OUTLASTING_LATENCY = 30_000
"""Half of it is enough to load a tiny detector and to run a frame."""
_ROOM = 1 << 12
"""For the support vectors, in the units of `base`."""
_LONG_RECORD = 1 << 15
_ODD_DETECTORS = 4


def large_model(host: Host, case: DetectorCase) -> None:
    """On every other build its frames are counted, so that those counters meet long sides too."""
    host.set("common.streams.counted", case.seed // SEEDS_PER_BUILD % 2)
    case.covered.update(check_whole(host, case.core.case(case.build, case.seed, large_detector)))


def widest_frames(host: Host, case: DetectorCase) -> None:
    for draw in (limits.widest_frame, limits.faintest_line):
        _at_a_limit(host, case, case.core.case(case.build, case.seed, draw))


def line_too_wide(host: Host, case: DetectorCase) -> None:
    """A line longer than the image allows would overrun a buffer, so its frame is a fault."""
    case = case.core.case(case.build, case.seed, limits.short_line)
    width, _ = case.model.front.scaled_size(case.model.size)
    place = list(front_load.SETTINGS).index("widest_line")
    bits = [1 << bit for bit in range(front_load.SETTINGS["widest_line"])]
    for limit in (width, width - 1, *bits, *(width ^ bit for bit in bits)):
        host.load(_with_word(case.image, front_load.SETTINGS_BASE, place, limit))
        if limit >= width:
            require_next_frame(host, case)
        else:
            _require_model_fault(host, case, f"a line of {width} past a limit of {limit}")


def full_queues(host: Host, case: DetectorCase) -> None:
    if case.seed % 2 == 0:
        _at_a_limit(host, case, case.core.case(case.build, case.seed, limits.most_points))
        return
    # A block that waits must hold still whether or not its clock stops.
    for gates_open in (True, False):
        host.pins.set_test_enable(gates_open)
        _at_a_limit(host, case, case.core.case(case.build, case.seed, limits.backlog))


def largest_sums(host: Host, case: DetectorCase) -> None:
    _at_a_limit(host, case, case.core.case(case.build, case.seed, limits.largest_sums))


def _at_a_limit(host: Host, case: DetectorCase, extreme: DetectorCase) -> None:
    """A tiny detector follows, in which nothing of the extreme one may linger."""
    host.timeout = TIMEOUT  # A full point FIFO takes long to empty.
    case.covered.update(check_whole(host, extreme))
    check_whole(host, case.core.case(case.build, case.seed, tiny_detector))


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
        host.load(_with_word(case.image, Region.SETTINGS.base, list(SETTINGS).index(name), 1))
        _require_model_fault(host, case, f"the setting {name}")
    host.load(case.image)
    require_next_frame(host, case)


def _with_word(image: MemoryImage, base: int, place: int, word: int) -> MemoryImage:
    segment = image.segments[base].copy()
    segment[place] = word
    return replace(image, segments={**image.segments, base: segment})


def _require_model_fault(host: Host, case: DetectorCase, cause: str) -> None:
    (packet,) = host.classify(case.images[:1])
    require(packet[0] >> FAULT_BIT & 1, f"a fault for {cause}")
    require_errors(host, "model")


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


def abort_while_reading(host: Host, case: DetectorCase) -> None:
    """The answers to an aborted frame's reads come while the next frame awaits its own."""
    if not case.build.polynomial:
        return
    tiny = case.core.case(case.build, case.seed, tiny_detector)
    case = replace(tiny, model=replace(tiny.model, band=BAND_EVERYWHERE))
    host.load(case.image)
    host.pins.attach_memory(case.image.external, _OUTLASTING_LATENCY)
    host.pins.exchange(beats_of(case.images[:1]), 0, host.timeout)
    host.pins.idle(_OUTLASTING_LATENCY // 2)
    require(host.get("common.status.busy"), "the frame to await its support vectors")
    host.set("common.control.abort")
    host.write_image(case.image.words())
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
