"""The eight colour components, and the planes that texture is taken from."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.int16]


def colours(rgb: Plane, channels: Iterable[int]) -> Iterator[Plane]:
    """Each pixel as a mixture of the RGB cube's corners; the eight shares sum to 255.

    These are HSV's components with no division: black is 1 − V, white is V·(1 − S), and the
    two nearest hues share V·S.
    """
    r, g, b = rgb
    high, low = np.maximum(np.maximum(r, g), b), np.minimum(np.minimum(r, g), b)
    middle = r + g + b - high - low
    for channel in channels:
        if channel == 6:
            yield low
        elif channel == 7:
            yield 255 - high
        elif channel % 2 == 0:
            yield np.maximum((r, g, b)[channel // 2], middle) - middle
        else:
            yield middle - np.minimum((b, r, g)[channel // 2], middle)


def grey_plane(rgb: Plane, plane: str) -> Plane:
    """Brightness or a colour difference, from 0 to 255."""
    r, g, b = rgb
    if plane == "luma":
        return (r + g + g + b) >> 2
    if plane == "redgreen":
        return (r - g + 255) >> 1
    return (b + b - r - g + 510) >> 2
