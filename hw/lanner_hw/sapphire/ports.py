"""The links between SAPPHIRE's blocks."""

from amaranth import Signal
from amaranth.lib import data
from amaranth.lib.wiring import In

from lanner_hw.bus.engine import LOAD
from lanner_hw.lib.ports import Flow, Port


class Values(Flow):
    """Numbers, with no back-pressure."""

    payload: Signal


class Records(Flow):
    """Structures or arrays, with no back-pressure."""

    payload: data.View


class Handshake(Port):
    """A stream with no payload."""

    valid: Signal
    ready: Signal


HANDSHAKE = Handshake.signature(valid=1, ready=In(1))
LOAD_WORDS = Records.signature(payload=LOAD)
