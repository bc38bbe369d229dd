import json
import shutil
from dataclasses import replace

import pytest

from lanner.api.evaluate_falcon import evaluate_falcon
from lanner.api.train_falcon import train_falcon
from lanner.cli.common import emit
from lanner.cli.views.falcon import show_evaluation
from lanner_model.models.file import load_model
from lanner_model.train.falcon.baselines import RAW_WIDTHS
from lanner_model.train.falcon.nodes import without_floats
from lanner_model.train.falcon.trainer import Trainer
from lanner_spec.errors import InputError


def test_each_point_of_the_curve_is_what_that_delta_gives(paper, task):
    curve = evaluate_falcon(paper.path, task).curve
    assert curve[0].diverged_share == 0 and curve[-1].diverged_share == 1
    for point in curve[1::3]:
        result = evaluate_falcon(paper.path, task, delta=point.delta)
        assert (result.accuracy, result.fallback_share) == (point.accuracy, point.diverged_share)
        assert result.energy_uj == pytest.approx(point.energy_uj)


def test_not_found_counts_as_wrong(paper, task):
    model = load_model(paper.path)
    model = without_floats(replace(model, groups=model.groups[:-1], fallback=None))
    result = evaluate_falcon(model, task, delta=2)
    assert (result.accuracy, result.not_found_share, result.float_accuracy) == (0, 1, None)


def test_labels_are_matched_by_name(efficient, task, tmp_path):
    shutil.copytree(task / "test/red rows", tmp_path / "red rows")
    whole = evaluate_falcon(efficient.path, task).class_accuracy["red rows"]
    assert evaluate_falcon(efficient.path, tmp_path).accuracy == whole > 0.5
    with pytest.raises(InputError, match="training part"):
        evaluate_falcon(efficient.path, tmp_path, baselines=True)
    (tmp_path / "red rows").rename(tmp_path / "pink")
    with pytest.raises(InputError, match="no class 'pink'"):
        evaluate_falcon(efficient.path, tmp_path)


def test_baselines_follow_their_rules_and_are_cached(task, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("LANNER_CACHE", str(tmp_path))
    tree = train_falcon(task, tmp_path / "m.lanner", epochs=12, budget=1)
    result = evaluate_falcon(tree.path, task, baselines=True)
    raw, same = result.baselines["raw"], result.baselines["same_inputs"]
    assert [sum(rung.widths) for rung in raw.ladder] == list(RAW_WIDTHS) and raw.seeds == 3
    top = max(rung.validation_accuracy for rung in raw.ladder)
    for baseline, least in (raw, top - 0.01), (same, tree.validation_accuracy):
        enough = [rung for rung in baseline.ladder if rung.validation_accuracy >= least]
        assert baseline.chosen == min(enough, key=lambda rung: rung.energy_uj)
    assert all(set(rung.inputs) <= set(tree.tree["features"]) for rung in same.ladder)
    assert result.energy_saved_uj["features"] > 0

    monkeypatch.delattr(Trainer, "train")
    assert evaluate_falcon(tree.path, task, baselines=True) == result
    emit(result, True, show_evaluation)
    assert json.loads(capsys.readouterr().out)["baselines"]["raw"]["energy_uj"] == raw.energy_uj
    show_evaluation(result)
    assert "Baseline same_inputs" in capsys.readouterr().out
