"""Copies of training images stay out of a score, and a detector is held to its aspects."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from lanner_model.data import Reading, open_data, open_test, open_validation, read_image, seen_in
from lanner_model.models.file import load_model, save_model
from lanner_model.models.seen import Seen
from lanner_spec.errors import InputError
from tests.support.system_models import system_case


@pytest.fixture
def tree():
    return system_case()[0].falcon


def test_copies_under_any_name_or_format_are_left_out(lay_out, tree):
    root = lay_out("train/a train/b val/a test/a test/b")
    shutil.copy(root / "train/a/0.png", root / "test/a/renamed.png")
    shutil.copy(root / "train/a/0.png", root / "val/a")
    shutil.copy(root / "val/a/2.png", root / "test/a")
    Image.open(root / "train/b/1.png").convert("RGBA").save(root / "test/a/other class.tiff")
    (root / "train/a/broken.png").touch()
    test, validation = open_test(root, tree), open_validation(root)
    assert (test.copies, test.labels.tolist(), validation.copies) == (3, [0, 1], 1)
    assert test.names == [str(root / "test/a/3.png"), str(root / "test/b/4.png")]
    assert np.array_equal(test.load((6, 4))[1], read_image(root / "test/b/4.png"))


@pytest.mark.parametrize("grey", [False, True])
def test_a_model_knows_its_training_images_in_another_form(lay_out, tree, grey):
    root = lay_out("pets/a pets/a")
    first = Image.open(root / "pets/a/0.png").convert("L" if grey else "RGB")
    first.save(root / "pets/a/0.png")
    np.savez(root / "a.npz", images=[first], labels=["a"])
    save_model(replace(tree, seen=seen_in(open_data(root / "a.npz", "train"))), root / "model")
    test = open_test(root / "pets", load_model(root / "model"))
    assert (test.copies, test.names) == (1, [str(root / "pets/a/1.png")])


def test_none_left(lay_out, tree):
    root = lay_out("train/a train/b")
    shutil.copytree(root / "train", root / "test")
    trained = replace(tree, seen=seen_in(open_data(root, "train")))
    for data, model in ((root, tree), (root, trained), (root / "test", trained)):
        with pytest.raises(InputError, match="all 2 images are copies of training images"):
            open_test(data, model)
    assert open_test(root / "train", trained).is_training_set


def test_a_system_keeps_both_records(tmp_path):
    system = system_case()[0]
    detector = replace(system.sapphire, seen=Seen(np.uint64([1, 2]), (1.0, 1.5)))
    tree = replace(system.falcon, seen=Seen(np.uint64([2, 3])))
    save_model(replace(system, sapphire=detector, falcon=tree), tmp_path / "model")
    seen = load_model(tmp_path / "model").seen
    assert (seen.fingerprints.tolist(), seen.aspects) == ([1, 2, 3], (1.0, 1.5))


@pytest.mark.parametrize(
    ("size", "cropped"), [((400, 100), (125, 0, 275, 100)), ((100, 200), (0, 50, 100, 150))]
)
def test_an_aspect_far_from_those_seen(size, cropped):
    seen = Reading(aspects=(1.0, 1.5))
    with pytest.raises(InputError, match=r"a: is \d+x\d+.* 1\.00 to 1\.50; give --fit crop"):
        seen.window("a", size)
    assert replace(seen, fit="crop").window("a", size) == cropped
    assert replace(seen, fit="stretch").window("a", size) == (0, 0, *size)
    assert seen.window("a", (160, 90)) == (0, 0, 160, 90)
