"""Images reach a model's size as the hardware's scaler makes them, or as format 1 did."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lanner
from lanner_model import kinds
from lanner_model.data import stretch
from lanner_model.models.shrink import Shrink

RELEASED = Path(__file__).parents[1] / "models/released/0.1.0"


def noise(width, height, *channels):
    return np.random.default_rng(0).integers(0, 256, (height, width, *channels), np.uint8)


def box_means(image, size):
    """Each pixel joins the box in which its centre lies, or on a border the earlier one."""
    height, width, _ = image.shape
    rows, columns = (
        ((2 * np.arange(large) + 1) * small - 1) // (2 * large)
        for large, small in ((height, size[1]), (width, size[0]))
    )
    boxes = [[image[rows == y][:, columns == x] for x in range(size[0])] for y in range(size[1])]
    return np.floor(np.array([[box.mean((0, 1)) for box in line] for line in boxes]) + 0.5)


@pytest.mark.parametrize(
    ("picture", "size"),
    [((64, 48), (16, 12)), ((37, 29), (10, 7)), ((9, 21), (8, 20)), ((700, 900), (2, 3))],
)
def test_shrinking_takes_the_mean_of_each_box(picture, size):
    for image in (noise(*picture, 3), np.full((*picture[::-1], 3), 255, np.uint8)):
        assert np.array_equal(stretch(image, size), box_means(image, size))
    grey = noise(*picture)
    assert np.array_equal(stretch(grey, size), box_means(np.dstack([grey] * 3), size))


def test_a_side_that_grows_is_interpolated():
    image = noise(40, 5, 3)
    narrow = Image.fromarray(box_means(image, (10, 5)).astype(np.uint8))
    assert np.array_equal(stretch(image, (10, 12)), narrow.resize((10, 12), Image.BILINEAR))


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.lanner")), ids=lambda path: path.stem)
def test_a_model_shrinks_in_its_own_way(path, tmp_path):
    old = lanner.load_model(path)
    width, height = old.size
    image = noise(3 * width + 1, 3 * height + 2, 3)

    def check(model, pixels):
        lanner.save_model(model, tmp_path / "saved")
        (answer,) = lanner.predict(tmp_path / "saved", image)
        assert answer.score == kinds.kind_of(model).predict(model, np.array(pixels)[None])[1][0]

    assert old.shrink is Shrink.BILINEAR
    check(old, Image.fromarray(image).resize(old.size, Image.BILINEAR))
    if old.kind != "system":
        check(replace(old, shrink=Shrink.BOXES), stretch(image, old.size))
