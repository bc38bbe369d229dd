"""The eight colour components, from hue, saturation and value."""

import numpy as np
from numpy.typing import NDArray
from skimage.color import rgb2hsv

Floats = NDArray[np.float64]

_PLANES = {
    "luma": ((0.25, 0.5, 0.25), 0.0),
    "redgreen": ((0.5, -0.5, 0.0), 127.5),
    "blueyellow": ((-0.25, -0.25, 0.5), 127.5),
}


def colours(rgb: Floats) -> Floats:
    """[..., 3] to [..., 8]: six hues, which share V·S by nearness, then white and black."""
    hue, saturation, value = np.split(rgb2hsv(rgb / 255), 3, axis=-1)
    distance = np.abs((6 * hue - np.arange(6) + 3) % 6 - 3)
    hues = np.maximum(1 - distance, 0) * saturation * value
    return 255 * np.concatenate([hues, value * (1 - saturation), 1 - value], -1)


def grey_plane(rgb: Floats, plane: str) -> Floats:
    """Brightness or a colour difference, from 0 to 255."""
    weights, offset = _PLANES[plane]
    return rgb @ np.array(weights) + offset
