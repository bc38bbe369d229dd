"""Parts are told from classes, or the doubt is named."""

from pathlib import Path

import numpy as np
import pytest

from lanner_model.data import Dataset, has_parts, open_data, open_images, open_validation
from lanner_spec.errors import InputError


def numbers(data):
    return [int(Path(name).stem) for name in data.names]


@pytest.mark.parametrize(
    "names",
    [
        "train val test",
        "train_set valid_set test_set",
        "Training Validation Testing",
        "TrainData dev holdout",
        "train2017 val2017 test2017",
        "seg_train seg_val seg_test",
        "train/train val/val test/test",
    ],
)
def test_parts_by_any_usual_name(lay_out, names):
    root = lay_out(
        " ".join(f"{part}/{name}" for part in names.split() for name in ("bus", "train"))
    )
    parts = open_data(root, "train"), open_validation(root), open_data(root, "test")
    assert [numbers(part) for part in parts] == [[0, 1], [2, 3], [4, 5]]
    assert {part.classes for part in parts} == {("bus", "train")}


@pytest.mark.parametrize(
    "folders",
    [
        "bus train",
        "bus/day freight_train/day",
        "invalid valid",
        "steam_train test_tube",
        "a/train b",
    ],
)
def test_classes_that_only_sound_like_parts(lay_out, folders):
    root = lay_out(folders)
    assert open_data(root, "test").classes == tuple(name.split("/")[0] for name in folders.split())
    assert not has_parts(root) and open_validation(root) is None


@pytest.mark.parametrize(
    ("folders", "cause"),
    [
        ("bus/day car/day train/day train/night", "'train' could be a part .* like 'bus'"),
        ("bus train/day train/night", "could be a part"),
        ("bus train test", "could be a part"),
        ("train/a test/a extra/a", "like 'extra'"),
        ("train/a train2/a test/a", "both 'train' and 'train2'"),
        ("train_set test_set", "has no class"),
        ("cat/train cat/test dog/train dog/test", "cat: holds parts"),
        ("pets/train/cat pets/test/cat", "pets: holds parts"),
    ],
)
def test_doubt_is_named(lay_out, folders, cause):
    with pytest.raises(InputError, match=cause):
        open_data(lay_out(folders), "train")


def test_validation_images_are_not_test_images(lay_out):
    with pytest.raises(InputError, match="has no test part; a validation part is for training"):
        open_data(lay_out("train/a val/a"), "test")


def test_other_things_may_lie_beside_the_parts(lay_out):
    root = lay_out("train/a test/a kept/frames")
    (root / "eval.csv").write_text("accuracy\n0.9\n")
    assert numbers(open_data(root, "test")) == [1]


@pytest.mark.parametrize(
    ("header", "cells", "validation"),
    [
        ("split", "train val test", [1]),
        ("Usage", "Training Validation Testing", [1]),
        ("Usage", "Training Training PublicTest", None),
        ("is_train", "1 1 0", None),
        ("is_train,is_valid", "1,0 0,1 0,0", [1]),
        ("is_test", "no no yes", None),
    ],
)
@pytest.mark.parametrize(("column", "value"), [("label", "a"), ("a", "1")])
def test_a_column_gives_the_parts(lay_out, header, cells, validation, column, value):
    file = lay_out("a a a") / "all.csv"
    rows = [f"a/{n}.png,{value},{cell}" for n, cell in enumerate(cells.split())]
    file.write_text("\n".join([f"path,{column},{header}", *rows]))
    test, held = open_data(file, "test"), open_validation(file)
    assert (numbers(test), test.classes, test.positives("a").tolist()) == ([2], ("a",), [True])
    assert (held and numbers(held)) == validation
    assert numbers(open_data(file, "train")) == ([0] if held else [0, 1])


def listed(lay_out, header, cells):
    file = lay_out("a a a") / "all.csv"
    rows = [f"a/{n}.png,a,{cell}" for n, cell in enumerate(cells.split())]
    file.write_text("\n".join([f"path,label,{header}", *rows]))
    return file


@pytest.mark.parametrize(
    ("header", "cells", "part", "rows"),
    [
        ("train", "1 0 1", "test", [1]),
        ("Test", "0 0 1", "train", [0, 1]),
        ("train,val,test", "0,0,1 0,1,0 1,0,0", "train", [2]),
        ("is_valid", "False True False", "train", [0, 2]),
        ("is_valid", "True True False", "train", [0, 1, 2]),
    ],
)
def test_flags_beside_a_label_give_the_parts(lay_out, header, cells, part, rows):
    assert numbers(open_data(listed(lay_out, header, cells), part)) == rows


@pytest.mark.parametrize(
    ("header", "cells"), [("train,test", "1,0 0,1 1,1"), ("set", "train train test-A")]
)
def test_a_row_in_no_one_part_is_named(lay_out, header, cells):
    with pytest.raises(InputError, match="line 4"):
        open_data(listed(lay_out, header, cells), "train")


def test_a_training_list_may_set_rows_aside(lay_out):
    root = lay_out("a a a")
    (root / "train.csv").write_text("path,label,split\na/0.png,a,train\na/1.png,a,val")
    (root / "test.csv").write_text("path,label\na/2.png,a")
    assert (numbers(open_data(root, "train")), numbers(open_validation(root))) == ([0], [1])


@pytest.mark.parametrize("cell", ["tset", "", "2"])
def test_a_slip_in_the_split_is_named(lay_out, cell):
    file = lay_out("a a") / "all.csv"
    file.write_text(f"path,label,split\na/0.png,a,train\na/1.png,a,{cell}")
    with pytest.raises(InputError, match=f"line 3: column 'split' is '{cell}'"):
        open_data(file, "train")


def test_an_array_gives_the_parts(tmp_path):
    images = np.arange(12, dtype=np.uint8).reshape(3, 2, 2)
    np.savez(tmp_path / "a.npz", images=images, labels=[0, 1, 1], split=["train", "test", "train"])
    assert np.array_equal(open_data(tmp_path / "a.npz", "test").load((2, 2))[..., 0], images[1:2])


def test_images_without_labels(lay_out):
    root = lay_out("flat flat sorted/a")
    (root / "list.csv").write_text("path\nflat/0.png\nflat/1.png")
    np.savez(root / "a.npz", images=np.zeros((2, 4, 4), np.uint8))
    for name in ("flat", "list.csv", "a.npz"):
        images = open_images(root / name, "train")
        assert len(images) == 2 and not isinstance(images, Dataset)
    assert open_images(root / "sorted", "train").classes == ("a",)
