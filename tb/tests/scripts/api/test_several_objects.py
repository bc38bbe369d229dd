"""One detector for several objects, through every command that says which fired."""

import csv
import json

import numpy as np
import pytest
from PIL import Image

import lanner
from lanner.cli.views.evaluate import show_evaluation
from lanner.cli.views.filter import show_filtering
from lanner.cli.views.train_sapphire import show_training
from lanner_model.models.system import SystemModel
from tests.support import command
from tests.support.scenes import SMALL, scenes, write_video
from tests.support.system_models import system_case

OBJECTS = ("kite", "<red> sky")
COUNT = 60
SHOWN = np.stack([np.arange(COUNT) % 3 == 0, np.arange(COUNT) % 4 == 0])


def frames(seed):
    """Kites in a third of them, and a red sky in a quarter. Some have both."""
    images = scenes(seed, SHOWN[0])
    images[SHOWN[1], :24, :, 1:] //= 4
    images[SHOWN[1], :24, ::4, 0] = 255
    return images


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    for seed, part in enumerate(("train", "test")):
        rows = [("path", *OBJECTS)]
        for number, image in enumerate(frames(seed)):
            Image.fromarray(image).save(folder / f"{part}{number}.png")
            rows.append((f"{part}{number}.png", *SHOWN[:, number].astype(int)))
        with (folder / f"{part}.csv").open("w", newline="") as table:
            csv.writer(table).writerows(rows)
    return folder


@pytest.fixture(scope="module")
def training(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "both.lanner"
    return lanner.train_sapphire(data, OBJECTS, path, features=SMALL)


@pytest.fixture(scope="module")
def fired(training):
    """[objects, test frames], by `predict`."""
    answers = lanner.predict(training.model, frames(1))
    return np.array([[name in answer.fired for answer in answers] for name in OBJECTS])


def test_training_reports_each_object(training, capsys):
    assert [own.positives for own in training.objects.values()] == [20, 15]
    assert training.positives == SHOWN.any(axis=0).sum()
    assert lanner.inspect(training.model)["classes"] == ["other", *OBJECTS]
    show_training(training)
    assert OBJECTS[1] in capsys.readouterr().out


def test_predict_names_all_that_fired_and_labels_with_the_best(training, fired):
    for fires, shown in zip(fired, SHOWN, strict=True):
        assert fires[shown].mean() > fires[~shown].mean() + 0.3
    assert set(fired.sum(axis=0)) == {0, 1, 2}
    for answer in lanner.predict(training.model, frames(1)):
        best = max(answer.scores, key=answer.scores.get)
        assert answer.fired == [name for name in OBJECTS if answer.scores[name] >= 0]
        assert answer.label == (best if answer.fired else "other")
        assert answer.score == answer.scores[best]


def test_evaluate_gives_each_object_their_means_and_the_camera(training, data, fired, capsys):
    result = lanner.evaluate(training.model, data)
    for own, fires, shown in zip(result.objects.values(), fired, SHOWN, strict=True):
        assert own.coverage == fires[shown].mean()
        assert own.false_positive_rate == fires[~shown].mean()
    for key in ("coverage", "frames_transmitted", "frames_transmitted_at_90"):
        each = [getattr(own, key) for own in result.objects.values()]
        assert getattr(result, key) == pytest.approx(np.mean(each))
    assert result.any_object.false_positive_rate == fired.any(axis=0)[~SHOWN.any(axis=0)].mean()
    show_evaluation(result)
    assert "Any of them" in capsys.readouterr().out


def test_data_in_which_every_frame_shows_an_object(training, tmp_path):
    one = SHOWN.sum(axis=0) == 1
    np.savez(tmp_path / "d.npz", images=frames(1)[one], labels=np.where(SHOWN[0], *OBJECTS)[one])
    result = lanner.evaluate(training.model, tmp_path / "d.npz")
    assert result.any_object is None and result.coverage > 0.7 and result.energy_uj > 0


def test_filter_writes_a_column_and_counts_events_for_each_object(training, fired, tmp_path):
    video, labels = write_video(tmp_path / "v.mkv", frames(1)), tmp_path / "labels.csv"
    labels.write_text("frame,label\n0,kite\n3,kite\n6,dog\n")
    result = lanner.filter_video(training.model, video, tmp_path / "out", labels=labels)
    rows = list(csv.DictReader((tmp_path / "out/scores.csv").read_text().splitlines()))
    for name, fires in zip(OBJECTS, fired, strict=True):
        assert [row[f"fired:{name}"] == "1" for row in rows] == fires.tolist()
        assert result.objects[name].frames_fired == fires.sum()
    assert result.frames_sent == fired.any(axis=0).sum()
    kites, skies = (own.persistence for own in result.objects.values())
    assert (kites.events, kites.events_caught, skies) == (2, fired[0, [0, 3]].sum(), None)
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert list(summary["objects"]) == list(OBJECTS)
    show_filtering(result)


def test_a_system_keeps_a_frame_when_any_fires(training, data, fired, tmp_path):
    system = SystemModel(lanner.load_model(training.model), system_case()[0].falcon)
    answers = lanner.predict(system, frames(1))
    assert [answer.label != "dropped" for answer in answers] == fired.any(axis=0).tolist()
    assert ["kite" in answer.fired for answer in answers] == fired[0].tolist()
    result = lanner.report(system, data, tmp_path / "r.html", verify_images=0).evaluation
    assert result.cameras["both"].coverage == result.any_object.coverage
    assert "&lt;red&gt; sky" in (page := (tmp_path / "r.html").read_text()) and "<red>" not in page


def test_explore_trains_all_the_objects_again(training, data, tmp_path):
    sweep = {"embedding": [12, 20], "fisher_lanes": [1], "svm_lanes": [1]}
    result = lanner.explore(training.model, data, tmp_path / "out", sweep=sweep, confirm=0, jobs=1)
    assert lanner.load_model(result.model).positives == OBJECTS
    assert {point.algorithm["kernel"] for point in result.front} == {"linear"}


@pytest.mark.parametrize(
    ("objects", "svm", "cause"),
    [
        (["kite", "KITE"], {}, "given twice"),
        (OBJECTS, {"kernel": "rbf"}, "only linear machines"),
        (OBJECTS, {"coverage": 0.95}, "sky': a coverage of 0.95 needs 19"),
        (["kite"] * 17, {}, "1 to 16 positive labels, not 17"),
        ([], {}, "not 0"),
    ],
)
def test_refusals(data, tmp_path, objects, svm, cause):
    with pytest.raises(lanner.InputError, match=cause):
        lanner.train_sapphire(data, objects, tmp_path / "m", svm=lanner.SvmSettings(**svm))


def test_the_command_takes_several_labels_and_a_degree_asks_for_the_polynomial(data, tmp_path):
    options = "--positive", OBJECTS[0], "--positive", OBJECTS[1], "--degree", 2
    line = command.refusal("train", "sapphire", data, *options, "-o", tmp_path / "m")
    assert "several objects has only linear machines, not band" in line
