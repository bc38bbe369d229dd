"""The conv recipe, and the models that it made for the package."""

import importlib.util
import itertools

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
from lanner_model.ops.walk import confidence
from lanner_model.reference.falcon import run_layer
from lanner_model.train.falcon.conv import fit, flat_ladder, shapes, train_conv
from lanner_model.train.falcon.conv.cascade import blended, cascade, cheapest
from lanner_model.train.falcon.conv.network import Network
from lanner_model.train.falcon.conv.recipe import train_shape
from lanner_model.train.falcon.conv.weights import trained_towers
from lanner_model.train.falcon.split import split
from lanner_spec.errors import InputError
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import MAX_MARGIN, Precision
from tests.support import tasks
from tests.support.patterns import stripes

CLASSES = ("flat", "low", "high", "steep")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LANNER_CACHE", str(tmp_path))
    return tmp_path


def random_tree(size, epochs=1):
    images, labels = stripes(0, 32, size)
    arguments = (shapes.tree_shape(size), images, labels, 4, shapes.Schedule(epochs, 16), 0)
    return images, arguments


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
    images, arguments = random_tree(size)
    network = fit.fit(*arguments, lambda epoch: None)
    batch = torch.from_numpy(images / np.float32(256)).permute(0, 3, 1, 2)
    with torch.no_grad():
        wanted = [logits.numpy() for _, logits in network(batch, rounded=True, selective=False)]
    errors = np.abs(np.subtract(float_scores(trained_towers(*arguments), images), wanted))
    # Now and then a sum lies so near a half step that the two round it differently.
    assert (np.median(errors.max(axis=2), axis=1) < 1e-4).all()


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


def test_at_the_default_size_the_later_nodes_start_from_the_root_and_the_tree_fits():
    images, (shape, _, labels, _, schedule, seed) = random_tree((75, 50))
    tree = train_shape(shape, images, labels, CLASSES, schedule, seed)
    root, middle, deep = tree.nodes
    assert middle.layers[0].inputs == deep.layers[0].inputs == (root.layers[0].name,)
    assert compile_model(tree, NeueBuild.preset("default")).segments


def test_the_inner_layers_have_four_bits_and_keep_the_weights_that_were_trained():
    images, (shape, _, labels, _, schedule, seed) = random_tree((32, 32))
    tree = train_shape(shape, images, labels, CLASSES, schedule, seed)
    towers = trained_towers(shape, images, labels, 4, schedule, seed)
    for node, tower in zip(tree.nodes, towers, strict=True):
        for layer, real in zip(node.layers[:-1], tower, strict=False):
            if layer.inputs == (PIXELS,):
                assert 7 < np.abs(layer.weights).max() <= 15
            else:
                assert layer.weight_precision is Precision.INT4
                assert tree.tensors[layer.inputs[0]].precision is Precision.INT4
                np.testing.assert_allclose(layer.weights * real.weight_step, real.weights, 1e-5)


def test_later_towers_learn_from_the_images_that_the_one_before_doubts_most():
    images, _ = stripes(0, 32)
    batch = torch.from_numpy(images / np.float32(256)).permute(0, 3, 1, 2)
    network = Network(shapes.tree_shape((16, 16)), 4).eval()
    with torch.no_grad():
        every = network(batch, rounded=False, selective=False)
        some = network(batch, rounded=False, selective=True)
    assert [len(rows) for rows, _ in some] == [32, 20, 14]
    for before, after, whole in zip(some, some[1:], every[1:], strict=False):
        leads, passed = confidence(before.logits.numpy()), np.isin(before.rows, after.rows)
        assert leads[passed].max() <= leads[~passed].min()
        np.testing.assert_allclose(after.logits, whole.logits[after.rows], atol=1e-5)


def test_blended_scores_are_a_running_average_of_the_towers():
    images, arguments = random_tree((16, 16))
    towers = trained_towers(*arguments)
    root, middle, deep = float_scores(towers, images)
    second = (root + 2 * middle) / 3
    wanted = root, second, (second + 2 * deep) / 3
    np.testing.assert_allclose(float_scores(blended(towers), images), wanted, atol=1e-4)


def test_the_thresholds_are_the_cheapest_that_reach_the_accuracy():
    model = load_model("cifar10-lean")
    images, _ = stripes(0, 24, (32, 32), noise=20)
    nodes = [node.layers for node in model.nodes]

    def linked(*thresholds):
        return cascade(model.size, model.classes, nodes, thresholds)

    (whole,) = golden.run(linked(MAX_MARGIN, MAX_MARGIN), images)

    def measure(tree):
        (walk,) = golden.run(tree, images)
        macs = [sum(map(tree.macs, node.layers)) for node in tree.nodes]
        return balanced_accuracy(walk.labels, whole.labels), walk.visited.mean(axis=0) @ macs

    wanted = (measure(linked(0, 0))[0] + 1) / 2
    reached, least = measure(cheapest(model, images, whole.labels, wanted))
    assert reached >= wanted
    for thresholds in itertools.product((256, 512, 1024, MAX_MARGIN), (0, 256, 1024)):
        accuracy, macs = measure(linked(*thresholds))
        assert accuracy < wanted or macs >= least
    assert [len(linked(*pair).nodes) for pair in ((0, 9), (9, 0), (9, 9))] == [1, 2, 3]


def test_a_seed_repeats_a_run_and_the_cache_spares_pytorch(cache, monkeypatch):
    _, (*arguments, _) = random_tree((16, 16))

    def weights(seed):
        return trained_towers(*arguments, seed)[0][0].weights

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
    ("name", "accuracy", "macs"),
    [
        ("cifar10-small", 0.79, 7e5),
        ("cifar10-lean", 0.86, 1.3e6),
        ("cifar10-accurate", 0.875, 2.5e6),
    ],
)
def test_shipped_models_meet_their_targets(cifar10, name, accuracy, macs):
    model, data = load_model(name), open_data(cifar10, "test")
    images = data.load(model.size)
    assert (golden.predict(model, images)[0] == data.labels).mean() >= accuracy
    cost = estimate(model, NeueBuild.preset("default"), golden.run(model, images))
    assert cost.macs <= macs
    assert cost.cycles <= 200_000
