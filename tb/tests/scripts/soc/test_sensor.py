from types import SimpleNamespace

import numpy as np
import pytest

from lanner.soc.sensor import camera_for, pclk_divider, photograph
from lanner_model.golden.camera import frames_for
from lanner_model.models.seen import Seen
from lanner_spec.errors import InputError


def model(size, aspects=None):
    return SimpleNamespace(size=size, seen=Seen(aspects=aspects), shrink=None)


@pytest.mark.parametrize(
    ("size", "aspects", "crop", "divider"),
    [
        ((32, 32), None, (80, 0, 480, 480), 1),
        ((75, 50), None, (0, 26, 640, 427), 1),
        ((96, 96), (0.7, 1.5), (0, 0, 640, 480), 1),
        ((640, 480), (1, 1), (0, 0, 640, 480), 1),
        ((500, 375), None, (0, 0, 640, 480), 2),
    ],
)
def test_the_core_sees_the_image_but_for_the_low_bits(size, aspects, crop, divider):
    camera = camera_for(model(size, aspects))
    assert (camera.window, pclk_divider(camera, size)) == (crop, divider)
    image = np.random.default_rng(0).integers(256, size=(*size[::-1], 3), dtype=np.uint8)
    (seen,) = frames_for(camera, photograph(camera, image)[None], size)
    assert np.abs(seen.astype(int) - image).max() < 8


def test_a_model_larger_than_the_sensor_is_refused():
    with pytest.raises(InputError, match="--input stream"):
        camera_for(model((800, 600)))
