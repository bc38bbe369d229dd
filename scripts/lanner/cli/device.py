"""Options that describe the camera round the core."""

from typing import Annotated

from typer import Option

from lanner.cli.common import parse_size
from lanner_model.cost.device import Device
from lanner_spec.camera import Camera
from lanner_spec.errors import InputError

DEVICE = Device()
"""The options' defaults."""

SensorMj = Annotated[float, Option("--sensor-mj", help="Energy to sense a frame.")]
EncoderMj = Annotated[float, Option("--encoder-mj", help="Energy to compress a frame.")]
RadioMj = Annotated[float, Option("--radio-mj", help="Energy to send a frame.")]
BatteryMah = Annotated[float, Option("--battery-mah", help="Battery capacity, at 3.7 V.")]
CameraSize = Annotated[
    str | None,
    Option(
        "--camera",
        metavar="WxH",
        help="Estimate the power of the always_on build behind this camera.",
    ),
]
CameraFormat = Annotated[
    str | None,
    Option("--camera-format", help="Such as grey, rggb, yuyv or rgb; rgb565 by default."),
]
PixelMhz = Annotated[
    float | None,
    Option("--pixel-mhz", help="The camera's pixel rate. Default: 12 up to QVGA, else 25."),
]
OffLeakage = Annotated[
    float,
    Option("--off-leakage", metavar="SHARE", help="What a domain still leaks while it is off."),
]


def camera_of(size: str | None, format: str | None, pixel_mhz: float | None) -> Camera | None:
    if (sides := parse_size(size, "--camera")) is not None:
        return Camera(sides, (format or Camera.format).lower(), pixel_mhz=pixel_mhz)
    if format is not None or pixel_mhz is not None:
        raise InputError("--camera-format and --pixel-mhz need --camera WxH")
    return None
