"""Random models, on any core."""

from lanner_spec.streams import FAULT_BIT
from lanner_tb.host import Host
from lanner_tb.regress.case import AnyCase
from lanner_tb.regress.steps import (
    check_whole,
    require,
    require_errors,
    require_exact,
    require_next_frame,
)

_LONG_RUN = 300
"""Frames; enough to carry into the upper part of their counter."""


def random_model(host: Host, case: AnyCase) -> None:
    case.covered.update(check_whole(host, case))


def many_frames(host: Host, case: AnyCase) -> None:
    check_whole(host, case.tiny(_LONG_RUN))


def models_in_turn(host: Host, case: AnyCase) -> None:
    """Model A, then B, then A again, with no reset between."""
    other = case.following()
    for each in (case, other, case):
        host.load(each.image)
        require_exact(host, each.model, each.images[-2:])


def wrong_frame_size(host: Host, case: AnyCase) -> None:
    """A frame that the engine cannot take is a fault, and no hang."""
    host.load(case.image)
    width, height = case.model.size
    host.set("common.height", 2)
    (packet,) = host.classify(case.images[:1, :2])
    require(packet[0] >> FAULT_BIT & 1, f"a fault for a {width}x2 frame")
    require_errors(host, "model")
    host.set("common.height", height)
    require_next_frame(host, case)


RANDOM_TESTS = (random_model,)
TESTS = (many_frames, models_in_turn, wrong_frame_size)
