"""The camera input's conversions against outside libraries, and the change gate."""

import cv2
import numpy as np
import pytest
from PIL import Image

from lanner_model.golden.camera import frames_for, to_rgb
from lanner_model.golden.change_gate import Gate
from lanner_spec.camera import ORDERS, Camera, ChangeGate, Encoding
from lanner_spec.errors import InputError

RAW = np.random.default_rng(0).integers(0, 256, (1, 12, 16, 3), np.uint8)


def converted(name, raw):
    return to_rgb(Camera(raw.shape[2:0:-1], name), raw)[0].astype(int)


def test_rgb565_is_opencvs_with_the_low_bits_filled():
    two = RAW[..., :2].copy()
    theirs = cv2.cvtColor(two[0], cv2.COLOR_BGR5652RGB)
    assert (converted("rgb565le", two) & (0xF8, 0xFC, 0xF8) == theirs).all()
    assert (converted("bgr565", two[..., ::-1]) == converted("rgb565le", two)[..., ::-1]).all()
    assert (converted("rgb565", np.full_like(two, 255)) == 255).all()


@pytest.mark.parametrize("name", ORDERS[Encoding.YUV422])
def test_yuv_is_jpegs(name):
    ycbcr = RAW[0].copy()
    ycbcr[:, 1::2, 1:] = ycbcr[:, ::2, 1:]
    parts = {"y": iter((ycbcr[:, ::2, 0], ycbcr[:, 1::2, 0])), "u": iter([ycbcr[:, ::2, 1]])}
    parts["v"] = iter([ycbcr[:, ::2, 2]])
    raw = np.stack([next(parts[letter]) for letter in name], -1).reshape(1, 12, 16, 2)
    theirs = Image.frombytes("YCbCr", (16, 12), ycbcr.tobytes()).convert("RGB")
    assert np.abs(converted(name, raw) - np.array(theirs)).max() <= 2


@pytest.mark.parametrize("name", ORDERS[Encoding.BAYER])
def test_bayer_gives_opencvs_colours_on_a_smooth_picture(name):
    ramp = np.add.outer(np.arange(12), np.arange(16))
    levels = np.reshape([{"r": 200, "g": 100, "b": 20}[each] for each in name], (2, 2))
    mosaic = (np.tile(levels, (6, 8)) + ramp).astype(np.uint8)
    theirs = cv2.cvtColor(mosaic, getattr(cv2, f"COLOR_Bayer{name.upper()}2RGB"))
    assert np.abs(converted(name, mosaic[None, ..., None]) - theirs)[1:-1, 1:-1].max() <= 2


def test_amds_order_has_green_lowest():
    assert (converted("gbr", RAW[..., [1, 2, 0]]) == RAW[0]).all()


def test_only_the_crop_is_seen():
    camera = Camera((16, 12), "rgb", crop=(3, 2, 8, 6))
    assert (frames_for(camera, RAW, (8, 6)) == RAW[:, 2:8, 3:11]).all()
    with pytest.raises(InputError, match="9x6 from the camera's 8x6"):
        camera.check_gives((9, 6))


def computed(frames, late=False, **settings):
    gate = Gate(ChangeGate(**settings), late=late)
    return [n for n, frame in enumerate(frames) if gate.computes(frame)]


STILL = np.full((96, 96, 3), 100, np.uint8)


def test_a_still_scene_is_refreshed():
    assert computed([STILL] * 120) == [0, 50, 100]


def test_a_slow_fade_adds_up():
    assert computed([STILL + np.uint8(n) for n in range(20)]) == [0, 8, 16]


@pytest.mark.parametrize(("late", "wanted"), [(False, [0, 3]), (True, [0, 4])])
def test_a_small_object_that_stays_is_computed_once(late, wanted):
    spotted = STILL.copy()
    spotted[40:42, 42:44] = 255
    assert computed([*[STILL] * 3, *[spotted] * 5], late) == wanted
