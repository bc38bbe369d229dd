"""What SAPPHIRE's front end hands to the rest of the engine."""

from amaranth.lib import data
from amaranth.lib.wiring import Out, Signature

from lanner_spec.sapphire import front_formats as f

#: One pooled value; `x` and `y`, the point's position, are valid with `last`, the end of a
#: descriptor. A beat with `frame_end` carries nothing else, and closes every frame, even one
#: with no point.
DESCRIPTOR = data.StructLayout(
    {"value": f.POOLED.bits, "last": 1, "x": f.POSITION.bits, "y": f.POSITION.bits, "frame_end": 1}
)

#: One per frame. `fault` means that the frame's size is one that the build cannot take with this
#: model; such a frame has no points.
SUMMARY = data.StructLayout(
    {
        "bad": 1,
        "fault": 1,
        "points": f.MAX_POINTS.bit_length(),
        "corner_checksum": 2 * f.FLETCHER_SUM.bits,
        "pooled_checksum": 2 * f.FLETCHER_SUM.bits,
    }
)

#: Each is high for a cycle in which its block works. `points` counts points, and `stalled` the
#: cycles in which a pixel is refused.
EVENTS = Signature(
    {
        name: Out(1)
        for name in ("input_busy", "ipd_busy", "g_busy", "t_busy", "s_busy", "points", "stalled")
    }
)

TRACE_CHANNELS = 2
