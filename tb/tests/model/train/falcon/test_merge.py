from dataclasses import replace

import numpy as np
import pytest

from lanner_model.golden import falcon as golden
from lanner_model.train.falcon.merge import check_mergeable, merge_behind, merge_roots
from lanner_model.train.falcon.nodes import renamed
from lanner_spec.errors import InputError
from lanner_tb.cores.neue.trees import SIGMOID, dense_model, random_images, tree_model
from tests.support.tasks import node_bytes

IMAGES = random_images(0, 60, (12, 10))


def with_fallback(seed, classes):
    """A root that sends half of IMAGES to its fallback."""
    root, flat = (dense_model(seed + n, IMAGES, (9, len(classes))).nodes[0] for n in (0, 1))
    alone = replace(dense_model(seed, IMAGES, (9, len(classes))), classes=classes)
    flat = renamed(flat, {layer.name: f"f{layer.name}" for layer in flat.layers})
    delta = int(np.median(next(golden.run(alone, IMAGES)).leads))
    return replace(alone, groups=((root,), (flat,)), fallback=1, delta=delta)


def names(model):
    return np.take(model.classes, golden.predict(model, IMAGES)[0])


def test_behind_a_chooser_each_tree_answers_as_it_did_alone():
    trees = [with_fallback(1, tuple("abc")), with_fallback(3, tuple("def"))]
    chooser, owners = dense_model(5, IMAGES, (9, 6)), [0, 0, 0, 1, 1, 1]
    merged = merge_behind(chooser.layers, owners, trees)
    picked = np.take(owners, golden.predict(chooser, IMAGES)[0])
    assert names(merged).tolist() == np.choose(picked, list(map(names, trees))).tolist()
    assert next(golden.run(merged, IMAGES)).visited.any(axis=0).all()


def test_behind_a_chooser_leaves_siblings_and_sigmoids_keep_their_bytes():
    trees = [tree_model(1, IMAGES, conv=True), dense_model(2, IMAGES, last=SIGMOID)]
    merged = merge_behind(dense_model(5, IMAGES, (9, 2)).layers, [0, 1], trees)
    kept = [node_bytes(node) for tree in trees for node in tree.nodes]
    assert list(map(node_bytes, merged.nodes[1:])) == kept
    assert (golden.predict(merged, IMAGES)[0] >= 0).all()


def test_too_many_layers_are_refused_before_any_training():
    tree = dense_model(1, IMAGES, (9, 4))
    with pytest.raises(InputError, match="258 layers; the limit is 256"):
        check_mergeable([tree] * 128, more_layers=2)


def root_scores(model):
    (walk,) = golden.run(model, IMAGES)
    return np.hstack([walk.tensors[node.name][:, 0, 0] for node in model.groups[0]])


def test_the_tree_with_the_highest_root_answers():
    first, second = dense_model(1, IMAGES), dense_model(2, IMAGES, (9, 4))
    second = replace(second, classes=("x", "class3", "y", "z"))
    merged = merge_roots([first, second])
    assert merged.classes == (*first.classes, "x", "y", "z")
    assert list(map(node_bytes, merged.nodes)) == list(map(node_bytes, first.nodes + second.nodes))
    wins = root_scores(second).max(axis=1) > root_scores(first).max(axis=1)
    a, b, both = (np.take(m.classes, golden.predict(m, IMAGES)[0]) for m in (first, second, merged))
    assert 0 < wins.mean() < 1 and both.tolist() == np.where(wins, b, a).tolist()


def test_fallbacks_become_siblings():
    merged = merge_roots([tree_model(1, IMAGES), tree_model(2, IMAGES, conv=True)])
    (walk,) = golden.run(merged, IMAGES)
    assert len(merged.groups[0]) == 4 and len(merged.groups[merged.fallback]) == 2
    assert walk.visited[:, merged.fallback].any() and (walk.labels >= 0).all()


def test_a_lone_fallback_serves_only_its_own_root():
    images = random_images(0, 60, (16, 16))
    root, flat = dense_model(1, images).nodes[0], dense_model(2, images, (3, 5, 10))
    layers = [replace(l, name=f"f{l.name}") for l in flat.layers]
    layers[1:] = [replace(l, inputs=(f"f{l.inputs[0]}",)) for l in layers[1:]]
    groups = (root,), (replace(flat.nodes[0], layers=tuple(layers)),)
    merged = merge_roots(
        [replace(flat, groups=groups, fallback=1, delta=300), dense_model(3, images)]
    )
    assert merged.fallback is None and merged.delta == 0
    own, other = merged.groups[0]
    assert {(r.child, r.sure) for r in own.routes} == {(1, 300)}
    assert {r.child for r in other.routes} == {None}


def test_models_that_cannot_share_roots_are_refused():
    model = dense_model(1, IMAGES)
    with pytest.raises(InputError, match="12x10 and 8x8"):
        merge_roots([model, dense_model(1, random_images(0, 20, (8, 8)))])
    with pytest.raises(InputError, match="logits or sigmoids"):
        merge_roots([model, dense_model(2, IMAGES, last=SIGMOID)])
