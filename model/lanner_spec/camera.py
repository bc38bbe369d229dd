"""The camera input and the change gate: their formats, constants and settings."""

import enum
import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

from lanner_spec.errors import InputError
from lanner_spec.streams import CHANNEL_BITS, SIZE_BITS

SHRINK_BITS = 7
"""A frame's sides are less than 2**SHRINK_BITS times those of what is made of it."""
BOX_SUM_BITS = CHANNEL_BITS + 2 * SHRINK_BITS

GATE_GRID = (16, 12)
"""The change gate's cells, across and down. A smaller frame has a cell for each pixel."""
GATE_SIDE_BITS = 9
"""Of the gate's scaler: far more than the grid needs, but a smaller RAM would be under 1 KiB."""
GATE_RAM_WORDS = 1024
"""Two grids of a byte for each cell, rounded up likewise."""

YUV_FRACTION = 6
RED_FROM_V, GREEN_FROM_U, GREEN_FROM_V, BLUE_FROM_U = 90, 22, 46, 113
"""BT.601 at full range, as in JPEG, with YUV_FRACTION fraction bits."""

_QVGA_PIXELS = 320 * 240


class Source(enum.IntEnum):
    """Where frames come from."""

    DIRECT = 0  # The stream, straight to the engine.
    STREAM = 1
    DVP = 2


class Encoding(enum.IntEnum):
    GREY = 0
    RGB565 = 1
    YUV422 = 2
    BAYER = 3
    RGB888 = 4

    @property
    def bytes(self) -> int:
        """For each pixel. The first to come is the lowest of a stream's beat."""
        return {Encoding.RGB565: 2, Encoding.YUV422: 2, Encoding.RGB888: 3}.get(self, 1)


ORDERS = {
    Encoding.GREY: ("grey",),
    Encoding.RGB565: ("rgb565", "rgb565le", "bgr565", "bgr565le"),
    Encoding.YUV422: ("yuyv", "uyvy", "yvyu", "vyuy"),
    Encoding.BAYER: ("rggb", "grbg", "gbrg", "bggr"),
    Encoding.RGB888: tuple(map("".join, itertools.permutations("rgb"))),
}
"""Each encoding's formats, by the value of the `order` field."""


class PixelFormat(NamedTuple):
    encoding: Encoding
    order: int


FORMATS = {
    name: PixelFormat(encoding, order)
    for encoding, names in ORDERS.items()
    for order, name in enumerate(names)
}


@dataclass(frozen=True)
class Camera:
    """What a camera sends, and the part of it that the model sees."""

    size: tuple[int, int]
    """Width, height."""
    format: str = "rgb565"
    crop: tuple[int, int, int, int] | None = None
    """Left, top, width, height. None is the whole frame."""
    pixel_mhz: float | None = None
    """Millions of pixels a second during a frame. None is 12 up to QVGA, and 25 above."""

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise InputError(f"no pixel format {self.format!r}; choose {', '.join(FORMATS)}")
        if not all(1 <= side < 1 << SIZE_BITS for side in self.size):
            raise InputError(f"a camera's sides must be from 1 to {(1 << SIZE_BITS) - 1}")
        if self.pixel_mhz is not None and not 0 < self.pixel_mhz < math.inf:
            raise InputError(f"the pixel rate must be above 0, not {self.pixel_mhz:g}")
        left, top, width, height = self.window
        if min(left, top, width - 1, height - 1) < 0 or not (
            left + width <= self.size[0] and top + height <= self.size[1]
        ):
            raise InputError("the crop must lie inside the camera's frame")
        if self.encoding is Encoding.YUV422 and self.size[0] % 2:
            raise InputError("a line of YUV 4:2:2 has an even number of pixels")

    @property
    def encoding(self) -> Encoding:
        return FORMATS[self.format].encoding

    @property
    def window(self) -> tuple[int, int, int, int]:
        return self.crop or (0, 0, *self.size)

    @property
    def readout_seconds(self) -> float:
        pixels = math.prod(self.size)
        return pixels * 1e-6 / (self.pixel_mhz or (12 if pixels <= _QVGA_PIXELS else 25))

    def check_gives(self, size: tuple[int, int]) -> None:
        """Refuse a model's size that the scaler cannot make of the crop."""
        sides = zip(self.window[2:], size, strict=True)
        if not all(small <= large < small << SHRINK_BITS for large, small in sides):
            have, want = ("{}x{}".format(*each) for each in (self.window[2:], size))
            raise InputError(
                f"the scaler shrinks each side by a factor from 1 to under {1 << SHRINK_BITS}, "
                f"so it cannot make the model's {want} from the camera's {have}"
            )

    @property
    def registers(self) -> dict[str, int]:
        """The fields of the `camera` registers that describe it."""
        values = (*self.size, *self.window, *FORMATS[self.format])
        names = ("sensor.width", "sensor.height", "origin.left", "origin.top")
        names_too = ("crop.width", "crop.height", "format.encoding", "format.order")
        return {f"camera.{name}": int(v) for name, v in zip(names + names_too, values, strict=True)}


@dataclass(frozen=True)
class ChangeGate:
    """A frame has changed if a cell is `threshold` levels or more from the last frame computed.

    At least one frame in every `refresh` is computed all the same.
    """

    threshold: int = 8
    refresh: int = 50

    def __post_init__(self) -> None:
        for name, value in (("threshold", self.threshold), ("refresh", self.refresh)):
            if not 1 <= value < 1 << CHANNEL_BITS:
                raise InputError(f"the change gate's {name} must be from 1 to 255, not {value}")

    @property
    def registers(self) -> dict[str, int]:
        fields = {"enable": 1, "threshold": self.threshold, "refresh": self.refresh}
        return {f"gate.control.{name}": value for name, value in fields.items()}
