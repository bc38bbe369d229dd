"""Trees with a threshold, from `train falcon` and `import`, through every command."""

import csv
import importlib.util

import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

import lanner
from lanner_spec.errors import InputError
from tests.support.command import lanner_json, refusal
from tests.support.scenes import write_video
from tests.support.tasks import stripes, write_part

POSITIVE, KNOWN = "red rows", ["red rows", "red columns", "green rows"]
NOISE = 110
"""So much that no tree is always right, and the threshold matters."""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("thresholds") / "data"
    write_part(folder / "train.npz", dict.fromkeys(KNOWN, 160), 0, noise=NOISE)
    write_part(folder / "test.npz", dict.fromkeys(KNOWN, 200), 1, noise=NOISE)
    return folder


@pytest.fixture(scope="module")
def trained(data):
    path = data.with_name("filter.lanner")
    return lanner.train_falcon(
        data, path, recipe="efficient", budget=2, epochs=10, positive=POSITIVE
    )


@pytest.fixture(scope="module")
def perceptron():
    images, labels = stripes(KNOWN, 60, seed=9, noise=NOISE)
    network = MLPClassifier((8,), max_iter=300, tol=0.01, n_iter_no_change=60, random_state=0)
    return network.fit(images.reshape(len(images), -1) / 255, labels)


@pytest.mark.parametrize(
    ("recipe", "options"), [("efficient", {"budget": 2}), ("paper", {}), ("conv", {})]
)
def test_each_recipe_keeps_its_coverage_on_new_frames(data, tmp_path, recipe, options):
    path = tmp_path / "filter.lanner"
    made = lanner.train_falcon(
        data, path, recipe=recipe, positive="RED ROWS", coverage=0.8, epochs=6, **options
    )
    assert made.positive == POSITIVE and made.validation.coverage >= 0.8
    assert made.validation.positives == (160 if recipe == "conv" else 40)
    result = lanner.evaluate(path, data)
    assert 0.65 < result.coverage < 0.98 and result.false_positive_rate < result.coverage - 0.2


def test_a_frame_of_another_shape_is_refused_until_it_is_fitted(trained):
    wide = np.zeros((16, 64, 3), np.uint8)
    with pytest.raises(InputError, match=r"an aspect of 4\.00"):
        lanner.predict(trained.path, [wide])
    assert len(lanner.predict(trained.path, [wide], fit="crop")) == 1


def test_without_pytorch_the_default_is_a_dense_tree(data, tmp_path, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda n: None if n == "torch" else find(n))
    monkeypatch.setattr("lanner_model.train.falcon.efficient.CANDIDATES", ((0, 0, 0),))
    assert (
        lanner.train_falcon(data, tmp_path / "m", positive=POSITIVE, epochs=1).recipe == "efficient"
    )


def test_the_val_part_sets_the_threshold(tmp_path):
    write_part(tmp_path / "data/train.npz", dict.fromkeys(KNOWN, 20))
    write_part(tmp_path / "data/val.npz", dict.fromkeys(KNOWN, 11), seed=1)
    made = lanner.train_falcon(tmp_path / "data", tmp_path / "m", positive=POSITIVE, budget=1)
    assert (made.validation.images, made.validation.positives) == (33, 11)


def test_the_label_is_the_decision_in_every_command(trained, data, tmp_path):
    test = np.load(data / "test.npz")
    answers = lanner.predict(trained.path, test["images"])
    sent, shown = np.array([each.score >= 0 for each in answers]), test["labels"] == POSITIVE
    assert [each.label for each in answers] == [POSITIVE if s else "other" for s in sent]

    result = lanner_json("evaluate", trained.path, data, "--radio-mj", 20)
    share = 0.05 * sent[shown].mean() + 0.95 * sent[~shown].mean()
    assert result["coverage"] == sent[shown].mean() and result["images"] == 600
    assert result["frames_transmitted"] == pytest.approx(share)
    millijoules = 1.7 + result["energy_uj"] / 1000 + share * 28
    assert result["system_energy_gain"] == pytest.approx(29.7 / millijoules)
    assert result["float_accuracy"] == pytest.approx(result["accuracy"], abs=0.02)

    clip = write_video(tmp_path / "clip.mkv", test["images"][::20])
    lanner.filter_video(trained.path, clip, tmp_path / "out")
    with (tmp_path / "out/scores.csv").open(encoding="utf-8") as table:
        assert [row["sent"] == "1" for row in csv.DictReader(table)] == sent[::20].tolist()


def test_report_and_explore_take_it_as_a_detector(trained, data, tmp_path):
    device = lanner.Device(fps=5, camera=lanner.Camera((320, 240)))
    shown = lanner.report(trained.path, data, tmp_path / "a.html", verify_images=0, device=device)
    page = shown.path.read_text(encoding="utf-8")
    assert "Coverage against frames transmitted" in page and "320x240 rgb565" in page
    assert "Frames per second" in page and "engine leakage" in page and " days" in page
    sweep = {"lanes": [16]}
    found = lanner.explore(trained.path, data, tmp_path / "best", sweep=sweep, confirm=0, jobs=1)
    assert found.chosen.accuracy == 1 - trained.validation.frames_transmitted_at_90
    assert found.model.read_bytes() == trained.path.read_bytes()


def test_an_imported_filter(perceptron, data, tmp_path):
    reached = []
    for coverage in (0.5, 0.95):
        made = lanner.import_network(
            perceptron, data, tmp_path / "m", white=1, positive="green rows", coverage=coverage
        )
        assert made.classes == ("other", "green rows") and made.validation.coverage >= coverage
        reached.append(lanner.evaluate(tmp_path / "m", data).coverage)
    assert reached == pytest.approx([0.5, 0.95], abs=0.1)


def test_none_of_these(task, tmp_path):
    known = write_part(tmp_path / "known.npz", dict.fromkeys(KNOWN, 160), noise=45)
    made = lanner.train_falcon(known, tmp_path / "m", none_of_these=True, budget=1, epochs=20)
    assert 0 < made.none_of_these_share <= 0.1
    right = lanner.evaluate(tmp_path / "m", task).class_accuracy
    named = np.mean([right[name] for name in KNOWN])
    # The task has three other classes, which it must turn away more often than its own.
    assert named > 0.75 and right["none of these"] > 1 - named
    with pytest.raises(InputError, match="needs a tree that was made without --none-of-these"):
        lanner.extend(tmp_path / "m", task, tmp_path / "grown")


def test_the_rtl_applies_both_kinds_of_threshold(trained, perceptron, data, tmp_path):
    lanner.import_network(
        perceptron, data, tmp_path / "m", white=1, none_of_these=True, coverage=0.6
    )
    images = np.load(data / "test.npz")["images"][::20]
    for model, labels in ((trained.path, 2), (tmp_path / "m", 4)):
        assert len({each.label for each in lanner.predict(model, images)}) == labels
        assert lanner.verify(model, data, limit=30, backend="native", jobs=1).mismatches == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"positive": POSITIVE, "coverage": 0.999}, "needs 999 positive images, and there are 160"),
        ({"positive": POSITIVE, "coverage": 0.99, "budget": 1}, "half can be held out.*are 80"),
        ({"positive": POSITIVE, "coverage": 1}, "infinitely many"),
        ({"positive": POSITIVE, "coverage": 90}, "a share above 0"),
        ({"positive": "kite"}, "has no class 'kite'"),
        ({"positive": "Other"}, "frames that are not passed"),
        ({"positive": POSITIVE, "accuracy": 0.9}, "leave out --accuracy"),
        ({"positive": POSITIVE, "none_of_these": True}, "leave out --none-of-these"),
        ({"none_of_these": True, "coverage": 0.999}, "needs 999"),
        ({"coverage": 0.9}, "goes with --positive"),
    ],
)
def test_refusals(data, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        lanner.train_falcon(data, tmp_path / "m", **options)


def test_a_filter_stays_as_it_is(trained, data, tmp_path):
    with pytest.raises(InputError, match="made without --positive"):
        lanner.merge([trained.path] * 2, tmp_path / "m", recipe="paper")
    with pytest.raises(InputError, match="only to a tree that is no filter"):
        lanner.evaluate(trained.path, data, delta=1)
    labels = "--positive", "a", "--positive", "b"
    assert "--positive once" in refusal("train", "falcon", data, "-o", tmp_path / "m", *labels)
