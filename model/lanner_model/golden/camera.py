"""The camera input in integers: from a camera's bytes to frames of the model's size."""

import numpy as np
from numpy.typing import NDArray

from lanner_model.ops.downscale import downscale
from lanner_spec import camera as spec
from lanner_spec.camera import Camera, Encoding

Pixels = NDArray[np.uint8]


def frames_for(camera: Camera, raw: Pixels, size: tuple[int, int]) -> Pixels:
    """RGB at `size`, from [N, H, W, bytes of a pixel] in the order in which they come."""
    left, top, width, height = camera.window
    return downscale(to_rgb(camera, raw)[:, top : top + height, left : left + width], size)


def to_rgb(camera: Camera, raw: Pixels) -> Pixels:
    name = camera.format
    match camera.encoding:
        case Encoding.GREY:
            return raw.repeat(3, axis=-1)
        case Encoding.RGB565:
            return _from_565(raw, name)
        case Encoding.YUV422:
            return _from_yuv(raw, name)
        case Encoding.BAYER:
            return _from_bayer(raw[..., 0], name)
        case Encoding.RGB888:
            return raw[..., [name.index(colour) for colour in "rgb"]]


def _from_565(raw: Pixels, name: str) -> Pixels:
    """Each field's high bits are repeated below it, so that white stays white."""
    word = raw @ ((1, 256) if name.endswith("le") else (256, 1))
    high, green, low = word >> 11, word >> 5 & 63, word & 31
    colours = [high << 3 | high >> 2, green << 2 | green >> 4, low << 3 | low >> 2]
    return np.stack(colours if name.startswith("rgb") else colours[::-1], -1).astype(np.uint8)


def _from_yuv(raw: Pixels, name: str) -> Pixels:
    pairs = raw.reshape(*raw.shape[:2], -1, 4).astype(np.int32)
    luma = raw[..., name.index("y")]
    u, v = (pairs[..., name.index(part)].repeat(2, axis=-1) - 128 for part in "uv")
    green = -spec.GREEN_FROM_U * u - spec.GREEN_FROM_V * v
    chroma = np.stack([spec.RED_FROM_V * v, green, spec.BLUE_FROM_U * u], -1)
    rounded = chroma + (1 << spec.YUV_FRACTION - 1) >> spec.YUV_FRACTION
    return np.clip(luma[..., None] + rounded, 0, 255).astype(np.uint8)


def _from_bayer(mosaic: Pixels, name: str) -> Pixels:
    """Each pixel takes the 2×2 samples that end at it. The first line and column stay grey."""
    rgb = mosaic[..., None].repeat(3, axis=-1)
    _, height, width = mosaic.shape
    colours = np.tile(np.reshape(list(name), (2, 2)), (height, width))[:height, :width]
    for channel, (colour, count) in enumerate((("r", 1), ("g", 2), ("b", 1))):
        own = np.where(colours == colour, mosaic, 0).astype(np.int32)
        total = own[:, 1:, 1:] + own[:, 1:, :-1] + own[:, :-1, 1:] + own[:, :-1, :-1]
        rgb[:, 1:, 1:, channel] = total // count
    return rgb
