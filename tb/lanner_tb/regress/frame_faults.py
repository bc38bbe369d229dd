"""Faults on the streams. Each sets its error or completes, and the next frame is right."""

import numpy as np

from lanner_spec.streams import BAD_FRAME_BIT
from lanner_tb.host import Host
from lanner_tb.regress.case import AnyCase
from lanner_tb.regress.steps import golden_packets, require, require_errors, require_next_frame
from lanner_tb.transport import FIRST, LAST, Words, beats_of

STALL_CYCLES = 1_000_000


def _frame(case: AnyCase) -> tuple[Words, int]:
    """One frame's beats, and the place just after one of its lines, but not the last."""
    width, height = case.model.size
    return beats_of(case.images[:1]), width * int(case.random().integers(1, height))


def _require_golden(case: AnyCase, packet: Words, which: int) -> None:
    (expected,) = golden_packets(case.model, case.images[which][None])
    require(packet.tolist() == expected, "the golden model's result packet")


def _survives(host: Host, case: AnyCase, beats: Words, error: str) -> None:
    """A malformed frame gets a packet marked bad, with a good frame right behind it."""
    host.load(case.image)
    stream = np.concatenate([beats, beats_of(case.images[-1:])])
    bad, good = host.pins.exchange(stream, 2, host.timeout)
    require(bad[0] >> BAD_FRAME_BIT & 1, "the malformed frame's result to be marked bad")
    _require_golden(case, good, -1)
    require_errors(host, error)
    require_next_frame(host, case)


def tlast_early(host: Host, case: AnyCase) -> None:
    beats, end = _frame(case)
    _survives(host, case, np.delete(beats, end), "line_short")


def tlast_late(host: Host, case: AnyCase) -> None:
    beats, end = _frame(case)
    _survives(host, case, np.insert(beats, end, [1, 2, 3]), "line_long")


def tlast_missing(host: Host, case: AnyCase) -> None:
    beats, end = _frame(case)
    beats[(end if case.seed % 2 else len(beats)) - 1] ^= LAST
    _survives(host, case, beats, "line_long")


def start_in_mid_frame(host: Host, case: AnyCase) -> None:
    beats, end = _frame(case)
    _survives(host, case, beats[: end + case.seed % 2], "frame_short")


def stray_pixels(host: Host, case: AnyCase) -> None:
    beats, end = _frame(case)
    host.load(case.image)
    (packet,) = host.pins.exchange(np.concatenate([beats[end:], beats]), 1, host.timeout)
    _require_golden(case, packet, 0)
    require_errors(host, "stray_pixel")
    require_next_frame(host, case)


def _drops_a_frame(host: Host) -> None:
    host.pins.exchange(np.array([FIRST, 0, LAST], np.uint32), 0, host.timeout)
    host.pins.idle(10)
    require_errors(host, "no_model")
    require(not host.get("common.status.busy"), "the frame to be dropped")


def frame_with_no_model(host: Host, case: AnyCase) -> None:
    """And with a model, but a width or a height of zero."""
    _drops_a_frame(host)
    host.load(case.image)
    for side, size in zip(("common.width", "common.height"), case.model.size, strict=True):
        host.set(side, 0)
        _drops_a_frame(host)
        host.set(side, size)
    require_next_frame(host, case)


def output_stalled(host: Host, case: AnyCase) -> None:
    beats, _ = _frame(case)
    host.load(case.image)
    host.pins.exchange(beats, 0, host.timeout)
    began, before = host.pins.cycles, host.get("common.cycles")
    host.pins.idle(stall := min(STALL_CYCLES, host.timeout))
    counted = host.get("common.cycles") - before
    require(
        stall <= counted <= host.pins.cycles - began, f"{stall} more busy cycles, not {counted}"
    )
    require(host.get("common.status.busy"), "the core to be busy until its result leaves")
    first, second = host.pins.exchange(beats_of(case.images[-1:]), 2, host.timeout)
    _require_golden(case, first, 0)
    _require_golden(case, second, -1)
    require_next_frame(host, case)


def _interrupt(host: Host, case: AnyCase) -> None:
    """Leave the core in mid-frame: taking pixels, or working on them."""
    beats, end = _frame(case)
    host.load(case.image)
    host.pins.exchange(beats[:end] if case.seed % 2 else beats, 0, host.timeout)
    host.pins.idle(int(case.random().integers(20, 300)))


def _require_empty_then_right(host: Host, case: AnyCase) -> None:
    state = [host.get(f"common.status.{flag}") for flag in ("busy", "loaded", "loading")]
    require(not any(state), "an idle core with no model")
    host.take_errors()  # the frame's last pixels may still have been in the input register
    host.load(case.image)
    require_next_frame(host, case)


def reset_in_mid_frame(host: Host, case: AnyCase) -> None:
    _interrupt(host, case)
    host.pins.reset()
    require_errors(host)
    _require_empty_then_right(host, case)


def abort_in_mid_frame(host: Host, case: AnyCase) -> None:
    _interrupt(host, case)
    host.set("common.control.abort")
    _require_empty_then_right(host, case)


def cut_in_mid_frame(host: Host, case: AnyCase) -> None:
    """The source stops, and later sends the rest of its frame. No reload is needed."""
    beats, end = _frame(case)
    host.load(case.image)
    host.set("common.control.cut")
    require_errors(host)
    host.pins.exchange(beats[:end], 0, host.timeout)
    host.pins.idle(int(case.random().integers(20, 300)))
    host.set("common.control.cut")
    (packet,) = host.pins.exchange(beats[end:], 1, host.timeout)
    require(packet[0] >> BAD_FRAME_BIT & 1, "the cut frame's result to be marked bad")
    require_errors(host, "frame_short")
    require_next_frame(host, case)


def load_while_busy(host: Host, case: AnyCase) -> None:
    beats, end = _frame(case)
    host.load(case.image)
    host.pins.exchange(beats[:end], 0, host.timeout)
    host.write_image(case.image.words()[:40])
    require_errors(host, "busy", "bus")
    require(not host.set("common.width", 1), "a new frame size to be refused")
    require_errors(host, "busy", "bus")
    (packet,) = host.pins.exchange(beats[end:], 1, host.timeout)
    _require_golden(case, packet, 0)
    require_next_frame(host, case)


TESTS = (
    tlast_early,
    tlast_late,
    tlast_missing,
    start_in_mid_frame,
    stray_pixels,
    frame_with_no_model,
    output_stalled,
    reset_in_mid_frame,
    abort_in_mid_frame,
    cut_in_mid_frame,
    load_while_busy,
)
