"""Any common picture file as upright 8-bit RGB, stretched to a model's size."""

import contextlib
import struct
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from lanner_model.data.colour import plain
from lanner_model.data.ranges import DARK, Pixels, from_16_bits
from lanner_model.data.reading import Reading, Size
from lanner_model.io.files import StrPath
from lanner_model.models.shrink import Shrink
from lanner_model.ops.downscale import downscale
from lanner_spec.errors import InputError

Picture = Path | Image.Image | Pixels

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
_EXIF_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error)
_LARGE_PIXELS = 1 << 20
_REDUCING_GAP = 3
"""A large picture first shrinks by a whole factor, to no less than this many times its target."""

# Pillow warns of huge pictures and broken tags, which `_opened` refuses in one line or never uses.
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class UnreadableImageError(InputError):
    """A file is damaged, or is in a format that is not read."""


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


def image_size(picture: Picture) -> Size:
    """The upright size of a picture."""
    if isinstance(picture, np.ndarray):
        return picture.shape[1], picture.shape[0]
    with _opened(picture, picture) as image:
        # The TIFF reader has already allowed for the orientation.
        sideways = image.format != "TIFF" and _orientation(image) in _SIDEWAYS
        return (image.height, image.width) if sideways else image.size


def read_image(path: StrPath, size: Size | None = None, reading: Reading = Reading()) -> Pixels:
    """A picture file as uint8 [height, width, 3], stretched to `size` if one is given."""
    return read_picture(Path(path), path, size, reading)


def read_picture(picture: Picture, name: object, size: Size | None, reading: Reading) -> Pixels:
    """As `read_image`, for a file, a PIL image or an array, which messages call `name`."""
    # `Image.draft` would be quicker, but a JPEG would then differ from a PNG of its pixels.
    with _opened(picture, name) as image:
        deep_colour = isinstance(picture, Path) and _is_deep_colour(image)
        image.load()
        turn = _EXIF_TURNS.get(_orientation(image))
        try:
            if deep_colour and (reading.bit_depth or _is_dark(image)):
                image = _read_deep_colour(Path(str(picture)), reading.bit_depth)
            upright = plain(image, reading.bit_depth)
        except ValueError as error:
            raise InputError(f"{name}: {error}") from None
        if turn is not None:
            upright = upright.transpose(turn)
        window = reading.window(name, upright.size)
        seen = upright if window[2:] == upright.size else upright.crop(window)
        return _RESIZE[reading.shrink](seen, size or seen.size)


def stretch(image: Image.Image | Pixels, size: Size | None) -> Pixels:
    """Plain RGB at `size`."""
    return read_picture(image, "the image", size, Reading())


def _by_boxes(image: Image.Image, size: Size) -> Pixels:
    """The sides that shrink do so first, which keeps the picture small."""
    smaller = min(image.width, size[0]), min(image.height, size[1])
    if smaller != image.size:
        planes = np.atleast_3d(np.asarray(image))
        shrunk = downscale(planes[None], smaller)[0]
        image = Image.fromarray(shrunk if image.mode == "RGB" else shrunk[..., 0])
    return _bilinear(image, size)


def _bilinear(image: Image.Image, size: Size) -> Pixels:
    """Shrinking averages, so that fine detail does not alias."""
    if image.size != tuple(size):
        gap = _REDUCING_GAP if image.width * image.height > _LARGE_PIXELS else None
        image = image.resize(size, Image.Resampling.BILINEAR, reducing_gap=gap)
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


_RESIZE = {Shrink.BOXES: _by_boxes, Shrink.BILINEAR: _bilinear}


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation alone. `ImageOps.exif_transpose` fails if any other tag is odd."""
    try:
        value = image.getexif().get(ExifTags.Base.Orientation, 1)
        return int(value[0] if isinstance(value, bytes | tuple) else value)
    except (*_DAMAGE, IndexError):
        return 1  # Viewers, too, show a picture with unreadable tags as it is stored.


def _is_deep_colour(image: Image.Image) -> bool:
    """Whether a file, not yet loaded, has 16-bit colour, of which Pillow keeps the high bytes."""
    layouts = [str(tile.args) for tile in getattr(image, "tile", ())]
    deep = any(";16" in layout or "65535" in layout for layout in layouts)
    return deep and image.format != "BMP" and image.mode in ("RGB", "RGBA")


def _is_dark(image: Image.Image) -> bool:
    return bool(np.asarray(image)[..., :3].max() <= DARK)


def _read_deep_colour(path: Path, bit_depth: int | None) -> Image.Image:
    import av  # Slow to import, and few pictures need it.

    with path.open("rb") as file, av.open(file) as container:
        values = next(container.decode(video=0)).to_ndarray(format="rgba64le")
    colour, alpha = from_16_bits(values[..., :3], bit_depth), values[..., 3]
    opaque = (1 << (bit_depth or 16)) - 1
    alpha = alpha / max(opaque, alpha.max()) * 255
    return Image.fromarray(np.dstack([colour, alpha.round().astype(np.uint8)]))


@contextlib.contextmanager
def _opened(picture: Picture, name: object) -> Iterator[Image.Image]:
    too_large = f"{name}: has more than the limit of {MAX_PIXELS:,} pixels"
    try:
        with contextlib.ExitStack() as stack:
            if isinstance(picture, Path):
                file = stack.enter_context(picture.open("rb"))
                image: Image.Image = stack.enter_context(Image.open(file, formats=_FORMATS))
            else:
                image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            yield image
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except UnidentifiedImageError:
        raise UnreadableImageError(f"{name}: is damaged, or is not a {_READABLE} image") from None
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or error
        raise UnreadableImageError(f"{name}: cannot be read as an image: {cause}") from error
