"""`merge` of FALCON trees."""

import pytest

import lanner
from lanner_model.data.photographs import write_task
from lanner_model.models.file import load_model
from lanner_spec.errors import InputError
from tests.support import command
from tests.support.tasks import CLASSES, node_bytes, write_part


def tree_of(folder, name, classes):
    data = write_part(folder / f"{name}.npz", dict.fromkeys(classes, 30), seed=2)
    return lanner.train_falcon(data, folder / f"{name}.lanner", budget=1).path


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    """One for each tint, so none has had any use for colour."""
    folder = tmp_path_factory.mktemp("trees")
    return [tree_of(folder, n, CLASSES[n : n + 2]) for n in (0, 2, 4)]


@pytest.fixture(scope="module")
def merged(trees, task):
    lanner.merge(trees, path := trees[0].with_name("merged.lanner"), data=task)
    return path


def test_merged_trees_come_near_one_tree_of_all_the_classes(merged, efficient, task):
    ours, whole = (lanner.evaluate_falcon(model, task) for model in (merged, efficient.path))
    assert ours.accuracy > max(whole.accuracy - 0.06, 0.9)


def test_only_the_chooser_is_new(merged, trees):
    chooser, *kept = load_model(merged).nodes
    assert chooser.name == "chooser"
    assert list(map(node_bytes, kept)) == [
        node_bytes(n) for t in trees for n in load_model(t).nodes
    ]


def test_the_rtl_runs_the_merged_tree(merged, task):
    check = lanner.verify(merged, task, limit=12, backend="native", jobs=1)
    assert check.images == 12 and check.mismatches == 0


def test_classes_of_the_data_that_no_tree_has_are_left_out_and_named(trees, task, tmp_path):
    said = command.lanner("merge", *trees[:2], "--data", task, "-o", tmp_path / "m").stdout
    assert "Found 4 classes: red columns (30)," in said and "Recall" in said
    assert "no tree has them: blue columns, blue rows" in said


def test_trees_may_share_a_class(trees, task, tmp_path):
    other = tree_of(tmp_path, "other", ["red rows", "blue rows"])
    model = lanner.merge([trees[0], other], tmp_path / "m", data=task)
    assert model.classes == ("red columns", "red rows", "blue rows")
    assert min(model.notes["validation_recalls"]) > 0.8


def test_the_papers_rule_needs_no_data(trees, tmp_path):
    model = lanner.merge(trees, tmp_path / "m", recipe="paper")
    assert len(model.groups[0]) == len(model.nodes) == 3


def test_with_neither_data_nor_the_papers_rule_it_names_both(trees, tmp_path):
    line = command.refusal("merge", *trees, "-o", tmp_path / "m")
    assert "--data" in line and "--recipe paper" in line and not list(tmp_path.iterdir())


def test_data_that_lacks_a_class_is_refused(trees, tmp_path):
    with pytest.raises(InputError, match="all the trees' classes, and lacks 'green columns'"):
        lanner.merge(trees, tmp_path / "m", data=trees[0].with_suffix(".npz"))


@pytest.mark.long
def test_the_demos_classes_in_four_trees(tmp_path):
    write_task(data := tmp_path / "images")
    names, trees = sorted(folder.name for folder in (data / "train").iterdir()), []
    for first in range(0, len(names), 2):
        (pair := tmp_path / f"pair{first}").mkdir()
        for name in names[first : first + 2]:
            (pair / name).symlink_to(data / "train" / name)
        trees.append(lanner.train_falcon(pair, f"{pair}.lanner", size=(32, 32), budget=5).path)
    merged = lanner.merge(trees, tmp_path / "merged.lanner", data=data)
    assert lanner.evaluate_falcon(merged, data).accuracy >= 0.9
