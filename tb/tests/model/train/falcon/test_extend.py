from dataclasses import replace

import numpy as np
import pytest

from lanner.api.evaluate_falcon import evaluate_falcon
from lanner.api.extend import extend
from lanner.api.train_falcon import train_falcon
from lanner_model.models.file import load_model, save_model
from lanner_spec.errors import InputError
from lanner_tb.cores.neue.trees import random_images, tree_model
from tests.support.tasks import CLASSES, node_bytes, write_task


@pytest.mark.parametrize("recipe", ["efficient", "paper"])
def test_extending_learns_the_new_classes_and_keeps_other_nodes(recipe, task, tmp_path):
    fewer = write_task(tmp_path / "fewer", CLASSES[:4])
    quick = {"budget": 3, "epochs": 60} if recipe == "efficient" else {}
    old = load_model(train_falcon(fewer, tmp_path / "old.lanner", recipe=recipe, **quick).path)
    result = extend(tmp_path / "old.lanner", task, tmp_path / "new.lanner")
    new = load_model(result.path)
    assert new.classes == (*old.classes, "blue columns", "blue rows")
    assert {"add a sibling", "retrain"} <= {option.action for option in result.options}
    before, after = ({node.name: node_bytes(node) for node in m.nodes} for m in (old, new))
    assert all(before[name] == after[name] for name in result.reused_nodes)
    assert set(after) == {*result.reused_nodes, *result.trained_nodes}
    assert [(each.name, each.images) for each in result.classes] == [(n, 30) for n in new.classes]
    assert np.mean([each.recall for each in result.classes]) == pytest.approx(
        result.validation_accuracy
    )
    scores = evaluate_falcon(new, task)
    assert scores.accuracy > 0.6 and min(scores.class_accuracy.values()) > 0.3


def test_nodes_that_others_read_only_gain_siblings(tmp_path):
    images = random_images(0, 40, (16, 16))
    old = replace(tree_model(1, images, conv=True), classes=(*CLASSES[:5], "red rising"))
    save_model(old, tmp_path / "old.lanner")
    data = write_task(tmp_path / "data", [*CLASSES, "red rising"], each=10)
    result = extend(tmp_path / "old.lanner", data, tmp_path / "new.lanner")
    assert {node.name for node in old.groups[0]} <= set(result.reused_nodes)
    assert evaluate_falcon(result.path, data).images == 70


def test_extending_needs_old_and_new_classes(efficient, task, tmp_path):
    with pytest.raises(InputError, match="no class that the model lacks"):
        extend(efficient.path, task, tmp_path / "m.lanner")
    other = write_task(tmp_path / "other", ["red rows", "red rising"], each=3)
    with pytest.raises(InputError, match="lacks 'blue columns'"):
        extend(efficient.path, other, tmp_path / "m.lanner")
