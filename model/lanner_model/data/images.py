"""Any common picture file as upright 8-bit RGB, stretched to a model's size."""

import contextlib
import struct
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from lanner_model.io.files import StrPath
from lanner_spec.errors import InputError

Size = tuple[int, int]
"""Width and height, in pixels."""

Pixels = NDArray[np.uint8]

MAX_PIXELS = 80_000_000

# Pillow knows more formats, but hands some (EPS) to outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
_READABLE = "PNG, JPEG, BMP, GIF, TIFF, WebP or PGM/PPM"
# Unreadable kinds of picture are listed too, so that they are refused and not passed over.
_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".pgm", ".ppm", ".pbm", ".pnm", ".heic", ".heif", ".avif", ".jxl", ".jp2", ".tga"),
    *(".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2"),
    *(".psd", ".pcx", ".svg", ".exr", ".dcm"),
}
_TURNED = (5, 6, 7, 8)  # The EXIF orientations that swap width and height.
_WHITE_IS_ZERO = 0
_LARGE_PIXELS = 1 << 20
_REDUCING_GAP = 3
"""A large picture first shrinks by a whole factor, to no less than this many times its target."""

# Pillow warns of huge pictures and broken tags, which `_opened` refuses in one line or never uses.
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def is_image(path: Path) -> bool:
    """Whether a file is meant as a picture, by its suffix or else by its first bytes."""
    if path.suffix.lower() in _SUFFIXES:
        return True
    if not path.is_file():
        return False
    try:
        Image.open(path, formats=_FORMATS).close()
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
    return True


def image_size(path: StrPath) -> Size:
    """The upright size of a picture."""
    with _opened(path) as image:
        # The TIFF reader has already allowed for the orientation.
        turned = (
            image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in _TURNED
        )
        return (image.height, image.width) if turned else image.size


def read_image(path: StrPath, size: Size | None = None) -> Pixels:
    """A picture as uint8 [height, width, 3], stretched to `size` if one is given."""
    with _opened(path) as image:
        # `Image.draft` would be quicker, but a JPEG would then differ from a PNG of its pixels.
        ImageOps.exif_transpose(image, in_place=True)
        return stretch(image, size)


def stretch(image: Image.Image | Pixels, size: Size | None) -> Pixels:
    """Plain RGB at `size`. Shrinking averages, so that fine detail does not alias."""
    plain = _plain(image if isinstance(image, Image.Image) else Image.fromarray(image))
    if size is not None and plain.size != tuple(size):
        gap = _REDUCING_GAP if plain.width * plain.height > _LARGE_PIXELS else None
        plain = plain.resize(size, Image.Resampling.BILINEAR, reducing_gap=gap)
    return np.array(plain if plain.mode == "RGB" else plain.convert("RGB"))


def _plain(image: Image.Image) -> Image.Image:
    """8-bit grey or RGB, with anything transparent laid on white."""
    if image.mode == "F":
        raise ValueError("floating-point pixels have no fixed range; save it with 8 or 16 bits")
    if image.mode.startswith("I"):
        deep = np.asarray(image)
        if deep.min() < 0 or deep.max() > 0xFFFF:
            raise ValueError("its pixels do not fit 16 bits; save it with 8 or 16 bits")
        grey = (deep >> 8).astype(np.uint8)
        if image.getexif().get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
            grey = 255 - grey  # Pillow allows for it only at 8 bits.
        grey[deep == image.info.get("transparency", -1)] = 255
        return Image.fromarray(grey)
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


@contextlib.contextmanager
def _opened(path: StrPath) -> Iterator[Image.Image]:
    too_large = f"{path}: has more than the limit of {MAX_PIXELS:,} pixels"
    try:
        with Path(path).open("rb") as file, Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            yield image
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except UnidentifiedImageError:
        raise InputError(f"{path}: is damaged, or is not a {_READABLE} image") from None
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read as an image: {cause}") from error
