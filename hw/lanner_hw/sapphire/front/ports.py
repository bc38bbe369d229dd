"""What SAPPHIRE's front end hands to the rest of the engine."""

import typing

from amaranth import Signal
from amaranth.lib import data

from lanner_hw.lib.ports import Port
from lanner_spec.sapphire import front_formats as f

#: A point's beats are its pooled values, any colours, its position's x, and with `last` its y.
#: A beat with `frame_end` carries nothing else, and closes every frame, even one with no point.
DESCRIPTOR = data.StructLayout({"value": f.POOLED.shape, "last": 1, "frame_end": 1})

#: One per frame. `fault` means that the build lacks a unit that the model uses, or cannot take the
#: frame's size with it; such a frame has no points.
SUMMARY = data.StructLayout(
    {
        "bad": 1,
        "fault": 1,
        "points": f.MAX_POINTS.bit_length(),
        "corner_checksum": 2 * f.FLETCHER_SUM.bits,
        "pooled_checksum": 2 * f.FLETCHER_SUM.bits,
    }
)

TRACE_CHANNELS = len(f.STAGE_NAMES)


class Events(Port):
    """A `busy` flag is high for each cycle in which its block works, or for the detector and the
    T-block, in which it starts on a pixel.

    `points` counts points, and `stalled` the cycles in which a pixel is refused.
    """

    input_busy: Signal
    ipd_busy: Signal
    g_busy: Signal
    t_busy: Signal
    s_busy: Signal
    points: Signal
    stalled: Signal


EVENTS = Events.signature(**dict.fromkeys(typing.get_type_hints(Events), 1))
