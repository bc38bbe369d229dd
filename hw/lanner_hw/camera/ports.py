"""What passes between the blocks of the camera input."""

from amaranth.lib import data

from lanner_spec.camera import Encoding
from lanner_spec.streams import CHANNEL_BITS, PIXEL_BITS, SIZE_BITS

SIZE = data.StructLayout({"width": SIZE_BITS, "height": SIZE_BITS})
ORIGIN = data.StructLayout({"left": SIZE_BITS, "top": SIZE_BITS})
ORDER_BITS = 3
FORMAT = data.StructLayout({"encoding": range(len(Encoding)), "order": ORDER_BITS})

RAW = data.StructLayout({"bytes": PIXEL_BITS, "line_start": 1})
"""One pixel as the camera codes it, with its first byte lowest."""
PLACE = data.StructLayout({"in_crop": 1, "line_end": 1, "frame_end": 1})
"""The ends are those of the crop."""
PLACED = data.StructLayout(
    {"bytes": PIXEL_BITS, "place": PLACE, "column": SIZE_BITS, "first_line": 1, "odd_line": 1}
)


def pixel_of(channels: str) -> data.StructLayout:
    return data.StructLayout(
        dict.fromkeys(channels, CHANNEL_BITS) | {"line_end": 1, "frame_end": 1}
    )


RGB_PIXEL = pixel_of("rgb")
