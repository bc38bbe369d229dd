"""Pixel values of any type as 0 to 255, or a refusal where their range is in doubt."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

DARK = 64
"""Of 256. Sensors of 10 to 14 bits leave every 16-bit value below this share of full scale."""

_OVERSHOOT = 0.25
"""Of full scale. Sharp resampling filters ring by less than this."""
_ROUNDING = 0.01
"""Of full scale. An excess below this is rounding, however many values have it."""
_OVERSHOOT_SHARE = 0.05
"""Ringing touches only edges. Where more values than this are out of range, the range is wrong."""
_LEAST_PEAK = 32
"""Floats that stay below this do not plainly run to 255."""


def to_bytes(images: NDArray[Any], bit_depth: int | None) -> Pixels:
    """A stack of images as uint8. `ValueError` says why its range is unclear."""
    if images.dtype == np.uint8:
        return images
    if images.dtype.kind == "b":
        return images * np.uint8(255)
    if images.dtype.kind == "f":
        return _from_floats(images)
    if images.dtype.kind not in "iu":
        raise ValueError("its pixels are not numbers")
    if images.min() >= 0 and images.max() <= 255 and bit_depth is None:
        return images.astype(np.uint8)
    return from_16_bits(images, bit_depth)


def from_16_bits(values: NDArray[Any], bit_depth: int | None) -> Pixels:
    """The high 8 of the `bit_depth` bits that are in use."""
    low, peak = int(values.min()), int(values.max())
    if low < 0 or peak >> 16:
        raise ValueError(f"its values run from {low} to {peak}; they must run from 0 to 255")
    if bit_depth is None and peak >> 8 < DARK and not _widened_bytes(values):
        likely = max(8, peak.bit_length() + peak.bit_length() % 2)
        raise ValueError(
            f"its 16-bit values reach only {peak}; state how many bits are in use, as in "
            f"--bit-depth {likely} (16 if it really is that dark)"
        )
    bits = bit_depth or 16
    if peak >> bits:
        raise ValueError(f"its values reach {peak}, which is past --bit-depth {bits}")
    return (values >> (bits - 8)).astype(np.uint8)


def _widened_bytes(values: NDArray[Any]) -> bool:
    """Whether these are 8-bit values that were scaled to fill 16 bits."""
    return not (values % 256).any() or not (values % 257).any()


def _from_floats(images: NDArray[Any]) -> Pixels:
    peaks = images.reshape(len(images), -1).max(axis=1)
    low, peak = float(images.min()), float(peaks.max())
    white = 1 if peak <= 1 + _OVERSHOOT else 255
    clear = low >= -_OVERSHOOT * white and peak <= (1 + _OVERSHOOT) * white  # Not if one is NaN.
    if clear and (low < 0 or peak > white):
        outside = (images < -_ROUNDING * white) | (images > (1 + _ROUNDING) * white)
        clear = outside.mean() <= _OVERSHOOT_SHARE
    if not clear or 1 + _OVERSHOOT < peak < _LEAST_PEAK:
        raise ValueError(
            f"its values run from {low:.4g} to {peak:.4g}; they must run from 0 to 255, "
            "or from 0.0 to 1.0"
        )
    if white == 255:
        for index in np.flatnonzero(peaks <= 1 + _OVERSHOOT):
            if (images[index] % 1).any():
                raise ValueError(
                    f"image {index} runs from 0.0 to 1.0, but image {peaks.argmax()} reaches "
                    f"{peak:.4g}; give them all one range"
                )
    scaled = images * np.float32(255 / white)
    return np.rint(scaled.clip(0, 255, out=scaled), out=scaled).astype(np.uint8)
