"""The camera that a recording stands for."""

import math
from dataclasses import replace

from lanner_model.data import Size
from lanner_spec.camera import SHRINK_BITS, Camera
from lanner_spec.streams import SIZE_BITS

_READOUT_SHARE = 0.8
"""The most of a frame's period that reading it out may take. The rest is blanking."""


def camera_for(frame: Size, model: Size, fps: float) -> Camera:
    """A camera of the `frame`'s size, or of the nearest that the scaler takes to the `model`'s.

    It has the usual pixel rate, unless that is too slow for `fps`.
    """
    width, height = (
        min(max(side, wanted), (wanted << SHRINK_BITS) - 1, (1 << SIZE_BITS) - 1)
        for side, wanted in zip(frame, model, strict=True)
    )
    camera = Camera((width, height))
    if camera.readout_seconds * fps <= _READOUT_SHARE:
        return camera
    return replace(camera, pixel_mhz=math.ceil(width * height * fps / _READOUT_SHARE * 1e-6))
