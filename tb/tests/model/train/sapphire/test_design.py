"""The settings that follow from a frame's size, and those that no model can hold."""

from dataclasses import replace

import numpy as np
import pytest

from lanner_model.golden.sapphire.front import front_end
from lanner_model.train.sapphire.design import design
from lanner_model.train.sapphire.settings import FeatureSettings
from lanner_spec.errors import InputError
from tests.support.scenes import SMALL


@pytest.mark.parametrize(
    "setting",
    [
        {"scale": 3},
        {"size": (8, 8)},
        {"size": (9000, 96)},
        {"tile": 1},
        {"patch": 17},
        {"grid": 0},
        {"clip": 0.0},
        {"clip": 1e-320},
        {"smoothing": 1e-200},
        {"smoothing": 1e200},
        {"smoothing": float("nan")},
        {"passes": 9},
        {"components": 0},
        {"components": 65},
        {"max_frames": 3},
        {"embedding": 18},
        {"embedding": 4},
    ],
)
def test_impossible_features(setting):
    with pytest.raises(InputError):
        design(replace(SMALL, **setting))


@pytest.mark.parametrize(
    "size", [(160, 120), (320, 240), (640, 480), (1280, 720), (1920, 1080), (3840, 2160)]
)
def test_frames_of_any_size_are_described_alike_down_to_the_bottom(size):
    front, _ = design(FeatureSettings(size=size))
    vga, _ = design(FeatureSettings())
    blocks = np.random.default_rng(0).integers(0, 256, (size[1] // 4, size[0] // 4, 3), np.uint8)
    found = front_end(front, blocks.repeat(4, 0).repeat(4, 1))
    assert found.positions[:, 1].max() > 240
    assert len(found.corners) == pytest.approx(vga.most_points((640, 480)), rel=0.2)
    assert 1 / 5 < front.patch * front.scale / size[1] < 1 / 3


@pytest.mark.parametrize("size", [(16, 16), (28, 28), (4000, 20)])
def test_a_frame_too_small_to_halve_is_taken_as_it_is(size):
    assert design(FeatureSettings(size=size))[0].scale == 1


@pytest.mark.parametrize("given", [{"patch": 20}, {"patch": 48}, {"cell": 4}, {"scale": 1}])
def test_the_other_lengths_suit_one_that_is_given(given):
    settings = FeatureSettings(size=(1920, 1080), **given)
    assert design(settings)[0].most_points(settings.size) < 1024
    assert all(getattr(settings, name) == value for name, value in given.items())
