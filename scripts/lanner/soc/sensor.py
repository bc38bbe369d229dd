"""The example's camera: an OV7670 that sends VGA frames in RGB565."""

import math

import numpy as np
from numpy.typing import NDArray

from lanner_model.data.reading import Reading
from lanner_model.models.model import Model
from lanner_spec.camera import Camera
from lanner_spec.errors import InputError

SIZE = (640, 480)
_SIZE_WITH_BLANKING = (784, 510)
XCLK_DIVIDER = 4
"""Cycles of the SoC's clock in one of the sensor's."""
_CYCLES_PER_SCALED_PIXEL = 12
"""What the core's scaler needs on the last line that adds to a pixel."""


def camera_for(model: Model) -> Camera:
    """The sensor, cropped to the middle of its frame that has an aspect which `model` knows."""
    if any(side > most for side, most in zip(model.size, SIZE, strict=True)):
        have, want = ("{}x{}".format(*size) for size in (SIZE, model.size))
        raise InputError(
            f"the camera's {have} frames are smaller than the model's {want}; "
            "train with a smaller --size, or simulate with --input stream"
        )
    left, top, right, bottom = Reading(fit="crop").for_model(model).window("the camera", SIZE)
    width, height = max(right - left, model.size[0]), max(bottom - top, model.size[1])
    camera = Camera(
        SIZE, "rgb565", ((SIZE[0] - width) // 2, (SIZE[1] - height) // 2, width, height)
    )
    camera.check_gives(model.size)
    return camera


def pclk_divider(camera: Camera, size: tuple[int, int]) -> int:
    """By how much the sensor must divide its clock, for the scaler to keep up."""
    if camera.window[2:] == tuple(size):
        return 1
    narrowest_box = camera.window[2] // size[0]
    cycles = narrowest_box * camera.encoding.bytes * XCLK_DIVIDER
    return math.ceil(_CYCLES_PER_SCALED_PIXEL / cycles)


def frame_cycles(camera: Camera, size: tuple[int, int]) -> int:
    """A frame's period, in cycles of the SoC's clock."""
    periods = math.prod(_SIZE_WITH_BLANKING) * camera.encoding.bytes
    return periods * pclk_divider(camera, size) * XCLK_DIVIDER


def photograph(camera: Camera, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The sensor's bytes, [H, W, 2], for a scene in which `image` fills the crop.

    Noise lies around it, so that a wrong crop changes the scores.
    """
    left, top, width, height = camera.window
    scene = np.random.default_rng(0).integers(256, size=(*camera.size[::-1], 3), dtype=np.uint16)
    # Each pixel takes the one that covers its centre. A tie goes as in the core's scaler.
    rows, columns = (
        ((2 * np.arange(large) + 1) * small - 1) // (2 * large)
        for large, small in zip((height, width), image.shape[:2], strict=True)
    )
    scene[top : top + height, left : left + width] = image[np.ix_(rows, columns)]
    red, green, blue = np.moveaxis(scene, -1, 0)
    words = red >> 3 << 11 | green >> 2 << 5 | blue >> 3
    return words.astype(">u2")[..., None].view(np.uint8)
