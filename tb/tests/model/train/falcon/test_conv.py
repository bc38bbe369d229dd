"""The conv recipe, and the models that it made for the package."""

import importlib.util
import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch

from lanner_model.compiler.neue import compile_model
from lanner_model.cost.neue import estimate
from lanner_model.data import open_data
from lanner_model.evaluate.recall import balanced_accuracy
from lanner_model.golden import falcon as golden
from lanner_model.models.falcon import PIXELS
from lanner_model.models.file import SHIPPED, load_model
from lanner_model.reference.falcon import run_layer
from lanner_model.train.falcon.conv import flat_ladder, leaves, shapes, train_conv
from lanner_model.train.falcon.conv.cascade import Cascade, Thresholds, blended, cheapest
from lanner_model.train.falcon.conv.course import Course
from lanner_model.train.falcon.conv.leaves import leaf_lessons, leaf_of_each_class
from lanner_model.train.falcon.conv.lesson import Lesson
from lanner_model.train.falcon.conv.network import Network
from lanner_model.train.falcon.conv.recipe import cascades
from lanner_model.train.falcon.conv.weights import Trained, trained
from lanner_model.train.falcon.split import SMALL, split
from lanner_spec.errors import InputError
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import MAX_MARGIN, Precision
from lanner_spec.progress import quiet
from tests.support import tasks
from tests.support.patterns import stripes

CLASSES = ("flat", "low", "high", "steep")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LANNER_CACHE", str(tmp_path))
    return tmp_path


def brief_course(size, count=32, classes=4):
    images, labels = stripes(0, count, size, classes)
    lesson = Lesson(images, labels, classes)
    return Course(shapes.ladder(size), lesson, shapes.Schedule(1, 16), 0, quiet)


def float_scores(towers, images):
    tensors = {PIXELS: images / np.float32(256)}
    for layer in itertools.chain(*towers):
        tensors[layer.name] = run_layer(layer, tensors)
        if layer.output_precision is Precision.INT4:
            step = layer.ceiling / 15
            tensors[layer.name] = np.rint(tensors[layer.name] / step) * step
    return [tensors[tower[-1].name][:, 0, 0] for tower in towers]


@pytest.mark.parametrize("size", [(8, 8), (21, 19), (75, 50), (128, 128)])
def test_the_layers_compute_what_pytorch_trained(size):
    course = brief_course(size, count=16)
    images = course.lesson.images
    batch = torch.from_numpy(images / np.float32(256)).permute(0, 3, 1, 2)
    for rung in course.root, course.deep:
        network = Network(rung.tower, 4).eval()
        network.resume(rung.arrays)
        with torch.no_grad():
            wanted = network(batch, rounded=True).numpy()
        errors = np.abs(float_scores([rung.layers("node")], images)[0] - wanted)
        # Now and then a sum lies so near a half step that the two round it differently.
        assert np.median(errors.max(axis=1)) < 1e-4


def test_it_learns_and_reports_what_the_integer_model_does():
    images, labels = stripes(0, 600)
    model = train_conv(images, labels, CLASSES, epochs=5, accuracy=1.0)
    _, held = split(labels, 0)
    reached = (golden.predict(model, images[held])[0] == labels[held]).mean()
    assert reached == pytest.approx(model.notes["validation_accuracy"])
    unseen, truth = stripes(1, 400)
    assert (golden.predict(model, unseen)[0] == truth).mean() > 0.8
    modest = train_conv(images, labels, CLASSES, epochs=5, accuracy=0.5)
    assert modest.fallback is None
    assert len(modest.groups) == 1


def test_it_learns_classes_that_are_each_others_mirror_images():
    classes = ["red rising", "red falling"]
    images, _ = tasks.stripes(classes, 100, noise=10)
    model = train_conv(images, np.arange(2).repeat(100), classes, epochs=4)
    unseen, _ = tasks.stripes(classes, 50, seed=1, noise=10)
    assert (golden.predict(model, unseen)[0] == np.arange(2).repeat(50)).mean() > 0.9


def test_the_default_build_holds_the_tree_for_100_classes_at_the_default_size(monkeypatch):
    monkeypatch.setattr(leaves, "SMALL", 1)
    course = brief_course((75, 50), count=100, classes=100)
    (cascade,) = cascades(course, [str(label) for label in range(100)])
    assert compile_model(cascade.linked(Thresholds()), NeueBuild.preset("default")).segments


def test_the_inner_layers_have_four_bits_and_keep_the_weights_that_were_trained():
    course = brief_course((16, 16))
    tree = cascades(course, CLASSES)[0].linked(Thresholds())
    for node, rung in zip(tree.nodes, (course.root, course.middle, course.deep), strict=True):
        for layer, real in zip(node.layers[:-1], rung.layers(node.name), strict=False):
            if layer.inputs == (PIXELS,):
                assert 7 < np.abs(layer.weights).max() <= 15
            else:
                assert layer.weight_precision is Precision.INT4
                assert tree.tensors[layer.inputs[0]].precision is Precision.INT4
                np.testing.assert_allclose(layer.weights * real.weight_step, real.weights, 1e-5)


def test_a_tower_learns_from_its_teacher_where_the_labels_say_nothing():
    images, truth = stripes(0, 256, classes=2, noise=10)
    teacher = 8 * np.eye(2, dtype=np.float32)[truth]
    lesson = Lesson(images, np.random.default_rng(0).permutation(truth), 2, teacher)
    schedule = shapes.Schedule(4, 32, flips=False)
    pupil = trained(shapes.ladder((16, 16)).root, lesson, schedule, 0)
    assert (pupil.logits.argmax(axis=1) == truth).mean() > 0.8


def test_leaves_take_the_classes_that_the_root_confuses_and_its_strays():
    labels = np.arange(SMALL) % 4
    logits = np.float32([[5, 0, 4, 0], [0, 5, 0, 4], [4, 0, 5, 0], [0, 4, 0, 5]])[labels]
    stray = 1
    logits[stray] = logits[0]
    root = Trained(shapes.ladder((8, 8)).root, (8, 8), {"logits": logits})
    lesson = Lesson(np.zeros((SMALL, 8, 8, 3), np.uint8), labels, 4)
    leaf_of = leaf_of_each_class(root, lesson, 0)
    assert leaf_of[0] == leaf_of[2] != leaf_of[1] == leaf_of[3]
    rows = [set(own.rows) for own in leaf_lessons(root, root, lesson, leaf_of)]
    assert rows[leaf_of[0]] == {stray, *range(0, SMALL, 2)}
    assert rows[leaf_of[1]] == set(range(1, SMALL, 2))
    assert leaf_of_each_class(root, replace(lesson, labels=labels[1:]), 0) == (0, 0, 0, 0)


def test_an_image_goes_to_the_leaf_of_the_class_that_the_root_picks(monkeypatch):
    monkeypatch.setattr(leaves, "SMALL", 1)
    course = brief_course((16, 16), count=128)
    _, divided = cascades(course, CLASSES)
    tree = divided.linked(Thresholds())
    assert [node.name for node in tree.nodes] == ["root", "leaf0", "leaf1", "deep"]
    (walk,) = golden.run(tree, course.lesson.images)
    leaf = np.array(course.leaf_of)[walk.tensors["root"][:, 0, 0].argmax(axis=1)]
    assert np.array_equal(walk.visited[:, 1:3], np.eye(2, dtype=bool)[leaf])
    assert walk.visited[:, tree.fallback].all()
    assert [len(divided.linked(Thresholds(*pair)).nodes) for pair in ((0, 9), (9, 0))] == [1, 3]


def test_blended_scores_are_a_running_average_of_the_towers():
    course = brief_course((16, 16))
    images = course.lesson.images
    towers = [getattr(course, name).layers(name) for name in ("root", "middle", "deep")]
    root, middle, deep = float_scores(towers, images)
    second = (root + 2 * middle) / 3
    wanted = root, second, (second + 2 * deep) / 3
    blends = list(itertools.accumulate(towers, lambda before, own: blended(own, before[-1])))
    np.testing.assert_allclose(float_scores(blends, images), wanted, atol=1e-4)


def test_the_thresholds_are_the_cheapest_that_reach_the_accuracy():
    model = load_model("cifar10-lean")
    images, _ = stripes(0, 24, (32, 32), noise=20)
    root, *middles, deep = (node.layers for node in model.nodes)
    middle_of = tuple((route.child or 1) - 1 for route in model.routes(0))
    cascade = Cascade(model.size, model.classes, root, tuple(middles), deep, middle_of)
    labels, _ = golden.predict(cascade.linked(Thresholds()), images)

    def measure(tree):
        (walk,) = golden.run(tree, images)
        cost = estimate(tree, NeueBuild.preset("default"), [walk])
        return balanced_accuracy(walk.labels, labels), cost.energy_uj

    wanted = (measure(cascade.linked(Thresholds(0, 0)))[0] + 1) / 2
    reached, least = measure(cheapest([cascade], images, labels, wanted))
    assert reached >= wanted
    for pair in itertools.product((256, 512, 1024, MAX_MARGIN), (0, 256, 1024)):
        accuracy, energy = measure(cascade.linked(Thresholds(*pair)))
        # The choice takes a stage to cost the same for every image.
        assert accuracy < wanted or energy >= 0.97 * least


def test_a_seed_repeats_a_run_and_the_cache_spares_pytorch(cache, monkeypatch):
    course = brief_course((16, 16))

    def weights(seed):
        return trained(course.ladder.root, course.lesson, course.schedule, seed).logits

    first = weights(0)
    (cached,) = cache.glob("conv/*.npz")
    cached.write_bytes(cached.read_bytes()[:1000])
    assert np.array_equal(weights(0), first)
    assert not np.array_equal(weights(1), first)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert np.array_equal(weights(0), first)
    with pytest.raises(InputError, match=r"pip install .*\[conv\]"):
        weights(2)


def test_the_ladder_is_flat_and_widens():
    images, labels = stripes(0, 40)
    rungs = list(flat_ladder(images, labels, CLASSES, epochs=1))
    sizes = [sum(layer.weights.size for layer in rung.layers) for rung in rungs]
    assert sizes == sorted(set(sizes))
    assert all(len(rung.nodes) == 1 for rung in rungs)


@pytest.mark.parametrize("size", [(7, 32), (225, 100), (128, 7)])
def test_sizes_that_cannot_work_are_refused(size):
    with pytest.raises(InputError, match="--size"):
        train_conv(*stripes(0, 8, size), CLASSES)


@pytest.mark.parametrize("name", ["cifar10-small", "cifar10-lean", "cifar10-accurate"])
def test_shipped_models_are_small_and_fit_the_default_build(name):
    assert (SHIPPED / f"{name}.lanner").stat().st_size < 1_000_000
    assert compile_model(load_model(name), NeueBuild.preset("default")).segments


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "accuracy", "energy_uj"),
    [
        ("cifar10-small", 0.79, 1.5),
        ("cifar10-lean", 0.86, 1.3),
        ("cifar10-accurate", 0.88, 2.0),
    ],
)
def test_shipped_models_meet_their_targets(cifar10, name, accuracy, energy_uj):
    model, data = load_model(name), open_data(cifar10, "test")
    images = data.load(model.size)
    assert (golden.predict(model, images)[0] == data.labels).mean() >= accuracy
    cost = estimate(model, NeueBuild.preset("default"), golden.run(model, images))
    assert cost.energy_uj <= energy_uj
    assert cost.cycles <= 200_000
