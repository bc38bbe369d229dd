import tracemalloc

import numpy as np
import pytest

from lanner.api.evaluate_falcon import evaluate_falcon
from lanner.api.train_falcon import train_falcon
from lanner_model.golden.falcon import predict, run
from lanner_model.models.file import load_model
from lanner_model.train.falcon import efficient as search
from lanner_model.train.falcon.blend import blended_scores
from lanner_model.train.falcon.feature_sets import feature_sets
from lanner_model.train.falcon.paper import Consensus, select_features
from lanner_model.train.falcon.split import folds, split
from lanner_model.train.falcon.trainer import Plan, Trainer
from lanner_model.train.falcon.views import Views
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_spec.neue.features import feature_shape
from lanner_spec.neue.formats import Activation
from lanner_spec.progress import quiet
from tests.support.tasks import CLASSES, stripes, write_task


def trainer(classes, each, **options):
    images, _ = stripes(classes, each, side=options.pop("side", 16))
    return Trainer(images, np.arange(len(classes)).repeat(each), classes, 0, **options)


def test_folds_hold_each_image_out_once_and_keep_the_classes_even():
    labels = np.arange(3).repeat([50, 20, 2])
    cuts = folds(labels, 1)
    assert sorted(np.concatenate([held for _, held in cuts])) == list(range(72))
    assert all(set(labels[rows]) == {0, 1, 2} and not set(rows) & set(held) for rows, held in cuts)
    assert np.bincount(labels[split(labels, 1)[1]])[:2].tolist() == [5, 2]


def test_even_the_smallest_class_is_validated():
    labels = np.arange(3).repeat([52, 3, 4])
    assert set(labels[split(labels, 0)[1]]) == {0, 1, 2}


def test_feature_selection():
    confidences = np.array([[0.9, 0.8, 0.3, 0.2], [0.1, 0.2, 0.75, 0.6], [0.2, 0.1, 0.1, 0.5]])
    assert select_features(confidences, 0.6) == [Consensus((0,), (0, 1)), Consensus((1,), (2, 3))]
    assert select_features(confidences, 0.7)[1] == Consensus((1, 2), (2, 3))
    one_winner = np.array([[0.9, 0.9], [0.1, 0.8]])
    assert select_features(one_winner, 0.6) == [Consensus((0,), (0,)), Consensus((1,), (1,))]


def test_the_papers_tree_has_the_papers_shape(paper, task):
    model = load_model(paper.path)
    assert {layer.activation for layer in model.layers} == {Activation.SIGMOID}
    assert model.nodes[0].layers[0].inputs == model.nodes[-1].layers[0].inputs == ("pixels",)
    leaves = model.nodes[1:-1]
    assert leaves and all(set(leaf.layers[0].inputs) <= set(model.features) for leaf in leaves)
    result = evaluate_falcon(model, task)
    assert result.accuracy > 0.6 and abs(result.accuracy - result.float_accuracy) < 0.03


def test_the_efficient_tree_learns_and_a_lower_aim_costs_less(efficient, task, tmp_path):
    best = evaluate_falcon(efficient.path, task)
    assert best.accuracy > 0.85 and abs(best.accuracy - best.float_accuracy) < 0.03
    low = train_falcon(task, tmp_path / "low.lanner", accuracy=0.4, epochs=40, budget=6)
    cheap = evaluate_falcon(low.path, task)
    assert cheap.accuracy > 0.4 and cheap.energy_uj < best.energy_uj


def test_a_tree_outgrows_the_default_build_only_for_an_asked_accuracy(monkeypatch):
    def weights(model):
        return sum(layer.weights.size for layer in model.layers)

    learner = trainer(CLASSES, 20, epochs=20)
    free = search.train(learner, budget=6)
    monkeypatch.setattr(search, "fits_default", lambda model: weights(model) < weights(free))
    assert weights(search.train(learner, budget=6)) < weights(free)
    asked = search.train(learner, accuracy=1.0, budget=6)
    assert asked.notes["validation_accuracy"] >= free.notes["validation_accuracy"]


def test_the_search_predicts_what_the_assembled_tree_does():
    big = trainer(CLASSES, 850, flips=False, epochs=2, side=8)
    sets = feature_sets(big.size)
    root, flat = big.candidate(Plan(sets[0], ())), big.candidate(Plan(sets[4], (32,)))
    leaves = search._train_leaves(big, root, Plan(sets[4], (16,)), 2)
    tree = search._tune(big, search._Tree(root, leaves, flat), big.accuracy(root) + 0.03)
    assert 0 < tree.delta < tree.sure and tree.energy < np.inf
    labels, _ = predict(search._assemble(big, tree), big.images[big.held])
    assert np.mean(labels == big.truth) == pytest.approx(tree.accuracy)
    assert np.array_equal(labels, search._answers(tree))


@pytest.mark.parametrize("hidden", [(), (16,)])
def test_a_blended_fallback_averages_its_scores_with_the_roots(hidden):
    small = trainer(CLASSES, 10, flips=False, epochs=20)
    sets, rows = feature_sets(small.size), np.arange(60)
    root, flat = (small.candidate(Plan(sets[n], hidden)) for n in (2, 3))
    model = search._assemble(small, search._Tree(root, None, flat, blended=True, delta=65535))
    wanted = blended_scores(*(small.scores(each.layers, rows) for each in (root, flat)))
    (walk,) = run(model, small.images)
    assert np.abs(walk.tensors["fallback"][:, 0, 0] - wanted).max() < 0.03 * np.ptp(wanted)


def test_classes_are_grouped_by_confusion():
    truth = np.arange(6).repeat(5)
    scores = 2000 * (np.arange(6) % 3 == truth[:, None] % 3)
    groups = search.confusion_groups(scores, truth, 3, 0)
    assert len(set(groups)) == 3 and groups[:3].tolist() == groups[3:].tolist()


def test_flips_are_dropped_when_a_mirror_image_is_another_class():
    assert not trainer(["red rising", "red falling"], 60).flips
    assert trainer(["red rows", "blue rows"], 60).flips


def test_a_seed_repeats_a_run(task, tmp_path):
    files = [tmp_path / f"{n}.lanner" for n in range(3)]
    for file, seed in zip(files, (3, 3, 4), strict=True):
        train_falcon(task, file, seed=seed, epochs=4, budget=1)
    assert files[0].read_bytes() == files[1].read_bytes() != files[2].read_bytes()


@pytest.mark.parametrize("size", [(4, 4), (5, 128), (28, 28), (75, 50), (128, 128)])
@pytest.mark.parametrize("grey", [False, True])
def test_the_feature_sets_suit_every_size(size, grey):
    sets = feature_sets(size, grey)
    assert all(min(feature_shape(name, size)) > 0 for names in sets for name in names)


def test_a_grey_task_is_offered_no_constant_feature():
    images, _ = stripes(["red rows", "red columns"], 10)
    grey = Trainer(images[..., [0, 0, 0]], np.arange(2).repeat(10), "ab", 0, False, epochs=2)
    search.train(grey, budget=2)
    assert all(np.ptp(views[0], axis=0).any() for views in grey.views._tensors.values())


def test_passing_over_costly_trees_changes_no_choice(monkeypatch):
    small = trainer(CLASSES, 12, flips=False, epochs=20)
    sets = feature_sets(small.size)
    networks = [small.candidate(Plan(sets[n], (16 * n,))) for n in range(1, 5)]
    priced, price = [], search.energy_uj
    monkeypatch.setattr(search, "energy_uj", lambda *given: priced.append(1) or price(*given))
    target = np.median([small.accuracy(each) for each in networks])
    found, spent = search._search(small, networks, [], target, quiet), len(priced)
    every = [search._tune(small, shape, target) for shape in search._shapes(networks, [])]
    assert found == min(every, key=lambda tree: tree.energy)
    assert spent < len(priced) - spent


def test_views_are_made_without_copying_the_data():
    images = np.zeros((4000, 32, 32, 3), np.uint8)
    tracemalloc.start()
    Views(images, 0, flips=True, count=3).get(["pooled-grid2"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < images.nbytes / 2


@pytest.mark.parametrize("recipe", ["efficient", "paper"])
def test_three_tiny_images_a_class_are_enough(recipe, tmp_path):
    data = write_task(tmp_path / "data", ["red rows", "blue rows"], each=3, side=4, noise=0)
    result = train_falcon(data, tmp_path / "m.lanner", recipe=recipe, epochs=30, accuracy=1.0)
    assert evaluate_falcon(result.path, data).images == 6


def test_blank_images_give_a_tree_that_guesses(tmp_path):
    np.savez(tmp_path / "d.npz", images=np.zeros((20, 28, 28), np.uint8), labels=np.arange(20) % 2)
    result = train_falcon(tmp_path / "d.npz", tmp_path / "m.lanner", budget=2, epochs=3)
    assert result.validation_accuracy == 0.5


def test_a_tree_of_a_thousand_classes_can_be_evaluated(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (1000, 8, 8, 3), np.uint8)
    data = tmp_path / "d.npz"
    np.savez(data, images=images, labels=np.arange(1000))
    many = Trainer(images, np.arange(1000), list(map(str, range(1000))), 0, False, epochs=1)
    tree = many.flat(many.train(Plan(("pixels",), (64,)), many.every_class, np.arange(1000)))
    assert evaluate_falcon(tree, data).build == "default"
    with pytest.raises(InputError, match="fits with --set table_kib=17"):
        evaluate_falcon(tree, data, build=BuildChoice("paper"))


def test_a_class_of_two_images_is_refused(tmp_path):
    data = write_task(tmp_path / "data", ["red rows", "blue rows"], each=2, side=4)
    with pytest.raises(InputError, match=r"has 2 image.*at least 3"):
        train_falcon(data, tmp_path / "m.lanner")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"recipe": "best"}, "no recipe"),
        ({"accuracy": 80}, "--accuracy must be from 0 to 1"),
        ({"accuracy": float("nan")}, "--accuracy"),
        ({"size": (640, 480)}, "--size"),
        ({"size": (128, 128), "recipe": "paper"}, "smaller --size"),
        ({"budget": 0}, "--budget"),
        ({"fallback": False}, "belongs to --recipe paper"),
        ({"recipe": "paper", "divergence": "gap"}, "margin or spread"),
    ],
)
def test_bad_options_are_refused(options, cause, task, tmp_path):
    with pytest.raises(InputError, match=cause):
        train_falcon(task, tmp_path / "m.lanner", **options)
    assert not list(tmp_path.iterdir())
