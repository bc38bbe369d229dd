"""Pillow's many modes and colour profiles as plain 8-bit grey or sRGB."""

import functools
import io

import numpy as np
from PIL import ExifTags, Image, ImageCms

from lanner_model.data.ranges import from_16_bits

_WHITE_IS_ZERO = 0
_CHANNELS = {"L": 1, "RGB": 3, "CMYK": 4}
_SAME_COLOUR = 2
"""Levels by which the many editions of the sRGB profile differ from one another."""


def plain(image: Image.Image, bit_depth: int | None = None) -> Image.Image:
    """8-bit grey or sRGB, with anything transparent laid on white."""
    if image.mode == "F":
        raise ValueError("floating-point pixels have no fixed range; save it with 8 or 16 bits")
    if image.mode.startswith("I"):
        deep = np.asarray(image)
        grey = from_16_bits(deep, bit_depth)
        if image.getexif().get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
            grey = 255 - grey  # Pillow allows for it only at 8 bits.
        grey[deep == image.info.get("transparency", -1)] = 255
        return Image.fromarray(grey)
    profile = image.info.get("icc_profile")
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    if image.mode not in _CHANNELS:
        image = image.convert("RGB")
    if profile and (transform := _to_srgb(profile, image.mode)):
        return transform.apply(image)
    return image.convert("RGB") if image.mode == "CMYK" else image


@functools.lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that changes nothing, and for a broken one, which viewers ignore too."""
    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # Threads share the transform.
        )
    except ImageCms.PyCMSError:
        return None
    levels = np.arange(0, 256, 51, dtype=np.uint8)
    colours = np.stack(np.meshgrid(*[levels] * _CHANNELS[mode]), axis=-1)
    probe = Image.frombytes(mode, (colours[..., 0].size, 1), colours.tobytes())
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > _SAME_COLOUR else None
