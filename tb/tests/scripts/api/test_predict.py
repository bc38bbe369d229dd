"""`predict` answers alike for a picture in any form."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lanner
from tests.support.system_models import system_case

FORMS = {
    "stack": lambda frames: frames,
    "list": list,
    "generator": iter,
    "floats": lambda frames: frames / 255,
    "planes first": lambda frames: frames.transpose(0, 3, 1, 2),
    "list of planes": lambda frames: list(frames.transpose(0, 3, 1, 2)),
    "PIL": lambda frames: [Image.fromarray(frame).convert("RGBA") for frame in frames],
}


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    system, frames = system_case()
    files = [tmp_path_factory.mktemp("predict") / "a.png" for _ in frames]
    for file, frame in zip(files, frames, strict=True):
        Image.fromarray(frame).save(file)
    return system.falcon, frames, files


def answers(model, images, **options):
    return [(each.label, each.score) for each in lanner.predict(model, images, **options)]


@pytest.mark.parametrize("form", FORMS)
def test_images_in_memory(case, form):
    tree, frames, files = case
    assert answers(tree, FORMS[form](frames)) == answers(tree, files)
    assert len(set(answers(tree, files))) > 1


def test_one_image_or_a_mixture(case):
    tree, frames, files = case
    with Image.open(files[0]) as opened:
        mixed = [frames[0], opened, str(files[0])]
        assert [answers(tree, one) for one in mixed] == [answers(tree, files[:1])] * 3
        names = [each.path for each in lanner.predict(tree, mixed)]
    assert names == ["images[0]", "images[1]", str(files[0])]
    grey = frames[0, ..., 0]
    assert answers(tree, grey) == answers(tree, np.dstack([grey] * 3))
    assert answers(tree, frames * np.uint16(4), bit_depth=10) == answers(tree, files)


@pytest.mark.parametrize("bad", [np.zeros(5), np.full((4, 4), -3.0), [None], Path("absent.png")])
def test_what_is_no_image(case, bad):
    with pytest.raises(lanner.InputError):
        lanner.predict(case[0], bad)
