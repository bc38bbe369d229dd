"""`train falcon` and `extend` on uneven classes, and on data with a validation part."""

import numpy as np
import pytest

import lanner
from lanner_spec.errors import InputError
from tests.support import command
from tests.support.tasks import write_part

UNEVEN = {"red rows": 200, "green rows": 30, "blue rows": 8}
NOISY = {"side": 8, "noise": 150}
"""So noisy that, weighed by their counts, the common class would take the others' images."""
QUICK = {"efficient": {"budget": 3, "epochs": 30}, "paper": {"epochs": 30}, "conv": {"epochs": 6}}


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    folder = tmp_path_factory.mktemp("uneven")
    write_part(folder / "train.npz", UNEVEN, **NOISY)
    write_part(folder / "test.npz", dict.fromkeys(UNEVEN, 100), seed=1, **NOISY)
    return folder


def recalls(model, data):
    return lanner.evaluate_falcon(model, data).class_accuracy


@pytest.mark.parametrize("recipe", QUICK)
def test_rare_classes_are_learnt_and_count_as_much(recipe, uneven, tmp_path, monkeypatch):
    monkeypatch.setenv("LANNER_CACHE", str(tmp_path))
    result = lanner.train_falcon(uneven, tmp_path / "m.lanner", recipe=recipe, **QUICK[recipe])
    assert {each.name: each.images for each in result.classes} == UNEVEN
    mean = np.mean([each.recall for each in result.classes])
    assert result.validation_accuracy == pytest.approx(mean)
    assert min(recalls(result.path, uneven).values()) > 0.4


def test_a_rare_class_that_is_added_is_learnt(uneven, tmp_path):
    common = write_part(tmp_path / "common.npz", {"red rows": 200, "green rows": 30}, **NOISY)
    old = lanner.train_falcon(common, tmp_path / "old.lanner", budget=1, epochs=30)
    grown = lanner.extend(old.path, uneven, tmp_path / "new.lanner")
    assert min(recalls(grown.path, uneven).values()) > 0.4


def test_the_classes_are_printed_before_training_and_with_their_recalls(uneven, tmp_path):
    options = "--budget", 1, "--epochs", 2, "-o", tmp_path / "m.lanner"
    first, *summary = command.lanner("train", "falcon", uneven, *options).stdout.splitlines()
    assert first == "Found 3 classes: blue rows (8), green rows (30), red rows (200)"
    rows = [line.split() for line in summary if line.endswith("% ")]
    assert {" ".join(row[:2]): int(row[2]) for row in rows} == UNEVEN


def swapped_validation(folder):
    """Easy data whose `val` part has the two classes' names the wrong way round."""
    write_part(folder / "train.npz", {"red rows": 40, "blue rows": 40}, side=8, noise=5)
    val = write_part(folder / "val.npz", {"red rows": 60, "blue rows": 60}, 1, side=8, noise=5)
    with np.load(val) as part:
        images, labels = part["images"], part["labels"]
    np.savez(val, images=images, labels=labels[::-1])
    return folder


@pytest.mark.parametrize("recipe", QUICK)
def test_the_val_part_validates_and_is_not_learnt(recipe, tmp_path, monkeypatch):
    monkeypatch.setenv("LANNER_CACHE", str(tmp_path))
    data = swapped_validation(tmp_path / "data")
    result = lanner.train_falcon(data, tmp_path / "m.lanner", recipe=recipe, **QUICK[recipe])
    assert (result.images, result.val_images) == (80, 120)
    assert result.validation_accuracy < 0.2


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["red rows"], "every class, and lacks: 'blue rows'"),
        (["red rows", "blue rows", "green rows"], "the training part lacks: 'green rows'"),
    ],
)
def test_the_val_part_must_have_the_training_parts_classes(names, cause, tmp_path):
    write_part(tmp_path / "data/train.npz", {"red rows": 5, "blue rows": 5})
    write_part(tmp_path / "data/val.npz", dict.fromkeys(names, 5), seed=1)
    with pytest.raises(InputError, match=cause):
        lanner.train_falcon(tmp_path / "data", tmp_path / "m.lanner")
