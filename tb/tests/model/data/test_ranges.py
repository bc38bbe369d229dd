"""Floats and 16-bit values are read by their real range, or refused."""

import av
import numpy as np
import pytest
from PIL import Image

from lanner_model.data import Reading, Source, open_data, read_image
from lanner_model.data.ranges import to_bytes
from lanner_spec.errors import InputError

BYTES = np.random.default_rng(0).integers(0, 256, (3, 8, 10, 3), np.uint8)
BYTES[:, 0, :2] = [[255], [0]]


def changed(values, place, value):
    values = values.copy()
    values[place] = value
    return values


@pytest.mark.parametrize("white", [1, 255])
@pytest.mark.parametrize("excess", [0, 1e-7, 0.003, 0.15])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_overshoot_is_clipped(white, excess, dtype):
    values = changed(BYTES / 255, (0, 0, slice(2)), [[1 + excess], [-excess]]) * white
    assert np.array_equal(to_bytes(values.astype(dtype), None), BYTES)


def test_half_floats():
    assert np.array_equal(to_bytes((BYTES / 255).astype(np.float16), None), BYTES)


@pytest.mark.parametrize(
    "values",
    [
        BYTES / 127.5 - 1,
        BYTES / 255 - 0.2,
        BYTES / 128,
        BYTES // 16 * 1.0,
        BYTES * 4.0,
        changed(BYTES / 255, (0, 0, 0), 200),
        changed(BYTES / 255, 1, BYTES[1]),
        changed(BYTES / 255, (0, 0, 0), np.nan),
    ],
    ids=["signed", "centred", "to 2", "to 15", "to 1020", "hot pixel", "mixed", "NaN"],
)
def test_an_unclear_range_is_refused(values):
    with pytest.raises(ValueError, match=r"from 0\.0 to 1\.0"):
        to_bytes(values, None)


def write_deep(path, values):
    """Pillow writes no 16-bit colour."""
    if values.ndim == 2:
        return Image.fromarray(values).save(path)
    encoder = av.CodecContext.create(path.suffix[1:], "w")
    encoder.height, encoder.width = values.shape[:2]
    encoder.pix_fmt = "rgb48le" if path.suffix == ".tiff" else "rgb48be"
    path.write_bytes(bytes(encoder.encode(av.VideoFrame.from_ndarray(values, "rgb48le"))[0]))


@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("name", ["a.png", "a.tiff", "a.ppm"])
@pytest.mark.parametrize("picture", [BYTES[0], BYTES[0, ..., 0]], ids=["colour", "grey"])
def test_sensor_depths(tmp_path, bits, name, picture):
    write_deep(tmp_path / name, picture.astype(np.uint16) << (bits - 8) | 1)
    with pytest.raises(InputError, match=f"{name}: .*--bit-depth {bits} "):
        read_image(tmp_path / name)
    assert (read_image(tmp_path / name, None, Reading(bits)) == np.atleast_3d(picture)).all()
    assert read_image(tmp_path / name, None, Reading(16)).max() == 255 >> (16 - bits)
    with pytest.raises(InputError, match=f"past --bit-depth {bits - 1}"):
        read_image(tmp_path / name, None, Reading(bits - 1))


@pytest.mark.parametrize(
    "picture", [BYTES[0], BYTES[0] // 16, BYTES[0] * 0], ids=["bright", "dark", "black"]
)
def test_bytes_widened_to_16_bits_need_no_option_however_dark(tmp_path, picture):
    write_deep(tmp_path / "a.png", picture * np.uint16(257))
    assert np.array_equal(read_image(tmp_path / "a.png"), picture)


def test_deep_arrays(tmp_path):
    np.savez(tmp_path / "a.npz", images=BYTES * np.uint16(4), labels=[0, 1, 2])
    with pytest.raises(InputError, match="--bit-depth 10"):
        open_data(tmp_path / "a.npz", "test")
    assert np.array_equal(open_data(Source(tmp_path / "a.npz", 10), "test").load((10, 8)), BYTES)
