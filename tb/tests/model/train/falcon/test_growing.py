from dataclasses import replace

import numpy as np
import pytest

from lanner.api.evaluate_falcon import evaluate_falcon
from lanner.api.extend import extend
from lanner.api.train_falcon import train_falcon
from lanner_model.golden import falcon as golden
from lanner_model.models.file import load_model, save_model
from lanner_model.train.falcon.merge import merge
from lanner_spec.errors import InputError
from lanner_tb.cores.neue.trees import SIGMOID, dense_model, random_images, tree_model
from tests.support.tasks import CLASSES, write_task

IMAGES = random_images(0, 60, (12, 10))


def node_bytes(node):
    parts = ("weights", "bias", "multiplier", "shift")
    return [getattr(layer, part).tobytes() for layer in node.layers for part in parts]


def root_scores(model):
    (walk,) = golden.run(model, IMAGES)
    return np.hstack([walk.tensors[node.name][:, 0, 0] for node in model.groups[0]])


def test_the_tree_with_the_highest_root_answers():
    first, second = dense_model(1, IMAGES), dense_model(2, IMAGES, (9, 4))
    second = replace(second, classes=("x", "class3", "y", "z"))
    merged = merge([first, second])
    assert merged.classes == (*first.classes, "x", "y", "z")
    assert list(map(node_bytes, merged.nodes)) == list(map(node_bytes, first.nodes + second.nodes))
    wins = root_scores(second).max(axis=1) > root_scores(first).max(axis=1)
    a, b, both = (np.take(m.classes, golden.predict(m, IMAGES)[0]) for m in (first, second, merged))
    assert 0 < wins.mean() < 1 and both.tolist() == np.where(wins, b, a).tolist()


def test_fallbacks_become_siblings():
    merged = merge([tree_model(1, IMAGES), tree_model(2, IMAGES, conv=True)])
    (walk,) = golden.run(merged, IMAGES)
    assert len(merged.groups[0]) == 4 and len(merged.groups[merged.fallback]) == 2
    assert walk.visited[:, merged.fallback].any() and (walk.labels >= 0).all()


def test_a_lone_fallback_serves_only_its_own_root():
    images = random_images(0, 60, (16, 16))
    root, flat = dense_model(1, images).nodes[0], dense_model(2, images, (3, 5, 10))
    layers = [replace(l, name=f"f{l.name}") for l in flat.layers]
    layers[1:] = [replace(l, inputs=(f"f{l.inputs[0]}",)) for l in layers[1:]]
    groups = (root,), (replace(flat.nodes[0], layers=tuple(layers)),)
    merged = merge([replace(flat, groups=groups, fallback=1, delta=300), dense_model(3, images)])
    assert merged.fallback is None and merged.delta == 0
    own, other = merged.groups[0]
    assert {(r.child, r.sure) for r in own.routes} == {(1, 300)}
    assert {r.child for r in other.routes} == {None}


def test_models_that_cannot_share_roots_are_refused():
    model = dense_model(1, IMAGES)
    with pytest.raises(InputError, match="12x10 and 8x8"):
        merge([model, dense_model(1, random_images(0, 20, (8, 8)))])
    with pytest.raises(InputError, match="logits or sigmoids"):
        merge([model, dense_model(2, IMAGES, last=SIGMOID)])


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
