"""Every way of saving a picture gives the pixels of its plain RGB equivalent."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from lanner_model.data.images import image_size, read_image
from lanner_spec.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:::PIL.TiffImagePlugin", "ignore:::PIL.Image")

RGB = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)
GREY = RGB[..., 0]
GREY_RGB = np.dstack([GREY] * 3)

# How a camera stores an upright scene under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def saved(folder, image, name, **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(folder / name, lossless=True, **options)
    return folder / name


@pytest.mark.parametrize("name", ["a.png", "a.PNG", "a.bmp", "a.TIF", "a.webp", "a.ppm"])
def test_lossless_formats(tmp_path, name):
    assert np.array_equal(read_image(saved(tmp_path, RGB, name)), RGB)


@pytest.mark.parametrize("name", ["a.png", "a.pgm", "a.tiff", "a.bmp", "a.gif"])
@pytest.mark.parametrize("size", [None, (7, 31)])
def test_grey(tmp_path, name, size):
    plain = read_image(saved(tmp_path, GREY_RGB, "plain.png"), size)
    assert np.array_equal(read_image(saved(tmp_path, GREY, name), size), plain)


@pytest.mark.parametrize("name", ["a.png", "a.pgm", "a.tiff"])
@pytest.mark.parametrize("gain", [256, 257])
def test_16_bit_grey_is_not_white(tmp_path, name, gain):
    assert np.array_equal(read_image(saved(tmp_path, GREY * np.uint16(gain), name)), GREY_RGB)


def test_16_bit_tiff_in_which_zero_is_white(tmp_path):
    file = saved(tmp_path, (255 - GREY) * np.uint16(257), "a.tiff")
    black_is_zero = struct.pack("<HHIH", 262, 3, 1, 1)
    file.write_bytes(file.read_bytes().replace(black_is_zero, black_is_zero[:-2] + b"\0\0"))
    assert np.array_equal(read_image(file), GREY_RGB)


def test_a_large_picture_shrinks_in_steps_and_alike_in_every_format(tmp_path):
    upright = np.array(Image.fromarray(RGB).resize((1603, 901), Image.Resampling.BICUBIC))
    exif = Image.Exif()
    exif[0x0112] = 6
    file = saved(tmp_path, STORED[6](upright), "a.jpg", exif=exif)
    direct = Image.fromarray(read_image(file)).resize((75, 50), Image.Resampling.BILINEAR)
    assert 0 < np.abs(read_image(file, (75, 50)).astype(int) - direct).mean() < 2
    plain = saved(tmp_path, read_image(file), "plain.bmp")
    assert np.array_equal(read_image(file, (75, 50)), read_image(plain, (75, 50)))


def test_palette_is_resolved_before_stretching(tmp_path):
    palette = Image.fromarray(RGB).quantize(32)
    plain = read_image(saved(tmp_path, palette.convert("RGB"), "plain.png"), (9, 9))
    assert np.array_equal(read_image(saved(tmp_path, palette, "a.png"), (9, 9)), plain)


def test_cmyk(tmp_path):
    cmyk = Image.fromarray(RGB).convert("CMYK")
    assert np.array_equal(read_image(saved(tmp_path, cmyk, "a.tiff")), RGB)
    lossy = read_image(saved(tmp_path, cmyk, "a.JPG", quality=100))
    assert np.abs(lossy.astype(int) - RGB).max() <= 3


def test_colour_under_transparency_stays_hidden(tmp_path):
    alpha = np.where(GREY > 128, 255, 0).astype(np.uint8)
    for colour, plain in ((RGB, RGB), (GREY, GREY_RGB)):
        file = saved(tmp_path, np.dstack([colour, alpha]), "a.png")
        assert np.array_equal(read_image(file), np.where(alpha[..., None], plain, 255))


def test_transparent_palette_entry(tmp_path):
    palette = Image.fromarray(RGB).quantize(4)
    got = read_image(saved(tmp_path, palette, "a.png", transparency=2))
    assert np.array_equal((got == 255).all(axis=2), np.asarray(palette) == 2)


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("name", ["a.png", "a.tiff", "a.webp", "a.jpg"])
@pytest.mark.parametrize("upright", [RGB, GREY], ids=["rgb", "grey"])
def test_exif_orientation(tmp_path, orientation, name, upright):
    exif = Image.Exif()
    exif[0x0112] = orientation
    options = {"quality": 100, "subsampling": 0} if name == "a.jpg" else {}
    file = saved(tmp_path, STORED[orientation](upright), name, exif=exif, **options)
    error = np.abs(read_image(file).astype(int) - np.atleast_3d(upright)).max()
    assert error <= (4 if options else 0)
    assert image_size(file) == (20, 12)


@pytest.mark.parametrize("shape", [(1, 2), (3, 4000), (900, 10)])
def test_any_aspect_is_stretched_not_padded(tmp_path, shape):
    got = read_image(saved(tmp_path, np.full((*shape, 3), 77, np.uint8), "a.png"), (32, 24))
    assert got.shape == (24, 32, 3) and (got == 77).all()


@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "tiff", "webp", "ppm", "gif"])
@pytest.mark.parametrize("share", [0, 0.03, 0.7])
def test_truncated_image_is_named(tmp_path, suffix, share):
    file = saved(tmp_path, RGB, f"broken.{suffix}")
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(InputError, match=r"broken\.\w+: "):
        read_image(file)


@pytest.mark.parametrize("side", [9_000, 10_000, 60_000])
def test_huge_image_is_refused_by_its_header(tmp_path, side):
    content = bytearray(saved(tmp_path, RGB, "a.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match="limit of 80,000,000 pixels"):
        read_image(tmp_path / "a.png")


def test_postscript_is_never_interpreted(tmp_path):
    with pytest.raises(InputError, match="is not a PNG"):
        read_image(saved(tmp_path, RGB, "a.png", format="EPS"))


def test_float_pixels_are_refused(tmp_path):
    with pytest.raises(InputError, match="floating-point"):
        read_image(saved(tmp_path, GREY / np.float32(255), "a.tiff"))


@pytest.mark.parametrize(
    "tags",
    [
        [(0x112, 3, 1, b"\6"), (0x11A, 2, 3, b"72")],
        [(0x10F, 3, 1, b"\7"), (0x112, 3, 1, b"\6")],
        [(0x112, 3, 1, b"\6"), (0x8769, 4, 1, b"\xff\xff")],
        [(0x112, 4, 1, b"\6")],
        [(0x112, 1, 1, b"\6")],
        [(0x112, 2, 2, b"6")],
    ],
    ids=["resolution as text", "maker as number", "lost directory", "long", "byte", "text"],
)
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
def test_odd_exif_tags(tmp_path, tags, name):
    entries = b"".join(struct.pack("<HHI4s", *tag) for tag in tags)
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4)
    stored = read_image(saved(tmp_path, RGB, f"plain {name}"))
    file = saved(tmp_path, RGB, name, exif=exif)
    assert np.array_equal(read_image(file), np.rot90(stored, -1))
    assert image_size(file) == (12, 20)


def test_colour_profiles_are_applied(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    got = read_image(saved(tmp_path, RGB[..., ::-1], "a.png", icc_profile=swapped))
    assert np.abs(got.astype(int) - RGB).max() <= 1
    for harmless in (srgb, b"not a profile"):
        assert np.array_equal(read_image(saved(tmp_path, RGB, "a.png", icc_profile=harmless)), RGB)
