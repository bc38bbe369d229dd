"""`lanner explore`: the front, the choice, what it is chosen on, and resuming."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanner
from lanner import BuildChoice, InputError, Limits
from lanner.exploring import detectors
from lanner.exploring.points import pareto_front
from lanner.exploring.resume import model_digest
from lanner.exploring.space import Space
from lanner.exploring.trees import unseen_rows
from lanner.results.explore import Point
from lanner_model import kinds
from lanner_model.data import Dataset, seen_in
from lanner_model.evaluate.recall import balanced_accuracy
from lanner_model.golden import falcon
from lanner_model.models.system import SystemModel
from lanner_model.train.falcon.split import split
from lanner_model.train.sapphire.design import design
from lanner_spec.neue.formats import MAX_MARGIN
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front import FrontConfig
from lanner_tb.cores.neue import trees
from lanner_tb.cores.sapphire.detectors import random_model
from tests.support import command, scenes

FEW = {"lanes": [4, 16], "weight_fifo_depth": [64], "t_buffer_depth": [16], "bank_kib": [8]}
ONE = {"clock_mhz": [250]} | {
    name: [getattr(SapphireBuild.preset(), name)]
    for name in ("g_rows", "s_lanes", "fisher_lanes", "svm_lanes")
}
QUICK = {"confirm": 0, "jobs": 1}


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LANNER_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    """A tree whose fallback is always right. The test part cannot even be opened."""
    folder, images = tmp_path_factory.mktemp("task"), trees.random_images(0, 60, (12, 10))
    model = trees.tree_model(0, images)
    truth = falcon.predict(replace(model, delta=MAX_MARGIN), images)[0]
    np.savez(folder / "train.npz", images=images, labels=np.take(model.classes, truth))
    (folder / "test.npz").write_bytes(b"never to be read")
    return model, folder


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    (data := folder / "data").mkdir()
    scenes.write_npz(data / "train.npz", 0, 10, 14)
    (data / "test.npz").write_bytes(b"never to be read")
    return lanner.train_sapphire(data, "kite", folder / "kite.lanner", features=scenes.SMALL).model


@pytest.fixture(scope="module")
def system(task, detector):
    return SystemModel(lanner.load_model(detector), task[0]), detector.parent / "data"


@given(st.lists(st.tuples(*[st.integers(1, 4)] * 4), max_size=40))
def test_the_front_is_what_nothing_beats(figures):
    points = [Point({}, {}, 1, a, True, 1, t, e, 1, s) for a, t, e, s in figures]
    costs = {point.costs for point in points}
    beaten = {c for c in costs for d in costs - {c} if all(np.less_equal(d, c))}
    assert [point.costs for point in pareto_front(points)] == sorted(costs - beaten)


def test_the_chosen_files_give_the_chosen_figures(task, tmp_path):
    model, data = task
    limits = Limits(min_accuracy=1.0, max_power_mw=15)
    options = {"sweep": FEW, "validation": data / "train.npz", "limits": limits}
    result = lanner.explore(model, data, tmp_path, **options, **QUICK)
    chosen, build = result.chosen, BuildChoice(config=result.config)
    assert all(point.accuracy == 1 and point.power_mw <= 15 for point in result.front)
    assert chosen.energy_uj == min(point.energy_uj for point in result.front)
    assert chosen.algorithm != {"delta": model.delta / 512}
    assert build.resolve("neue").parameters == chosen.build
    again = lanner.evaluate(result.model, data / "train.npz", build=build)
    assert again.accuracy == 1
    assert again.cycles_per_image == pytest.approx(chosen.cycles_per_image, rel=0.03)
    leakage = again.energy_parts_uj["leakage"] * (500 / chosen.clock_mhz - 1)
    assert again.energy_uj + leakage == pytest.approx(chosen.energy_uj, rel=0.03)
    rows = list(csv.DictReader((tmp_path / "points.csv").read_text().splitlines()))
    assert len(rows) == result.points
    assert sum(row["front"] == "True" for row in rows) == len(result.front)


def test_delta_is_not_chosen_on_images_that_the_tree_has_seen(task, tmp_path):
    model, data = task
    lanner.save_model(model, tmp_path / "tree.lanner")
    arguments = "--goal=accuracy", "--sweep=Lanes=4,16", "--set=table-kib=8", "--confirm=0"
    shown = command.lanner(
        "explore", "tree.lanner", data, "-o", "out", *arguments, "--jobs=1", cwd=tmp_path
    )
    assert "--validation" in shown.stdout
    result = json.loads((tmp_path / "out/summary.json").read_text())
    assert result["chosen"]["accuracy"] < max(point["accuracy"] for point in result["front"])
    assert {point["build"]["table_kib"] for point in result["front"]} == {8}
    assert (tmp_path / "out/model.lanner").read_bytes() == (tmp_path / "tree.lanner").read_bytes()


def test_large_data_is_judged_on_what_training_held_out(task):
    model, images = task[0], trees.random_images(1, 5000, (12, 10))
    labels, answers = np.arange(5000) % len(model.classes), falcon.predict(model, images)[0]
    held = split(labels, 3)[1]
    notes = {"seed": 3, "validation_accuracy": balanced_accuracy(answers[held], labels[held])}
    data = Dataset(None, images, model.classes, labels)
    assert unseen_rows(model, data) is None
    assert np.array_equal(unseen_rows(replace(model, notes=notes), data), held)
    reordered = Dataset(None, images[::-1], model.classes, labels[::-1])
    assert unseen_rows(replace(model, notes=notes), reordered) is None


@pytest.mark.parametrize(("learnt", "unseen"), [(40, list(range(40, 100))), (98, None)])
def test_partly_new_data_is_judged_on_the_new_images(task, learnt, unseen):
    model, images = task[0], trees.random_images(1, 100, (12, 10))
    data = Dataset(None, images, model.classes, np.arange(100) % len(model.classes))
    rows = unseen_rows(replace(model, seen=seen_in(data.subset(np.arange(learnt)))), data)
    assert (rows if rows is None else rows.tolist()) == unseen


def test_an_interrupted_run_resumes(task, tmp_path, own_cache):
    def stop(name, done, _):
        if (name, done) == ("Screening builds", 1):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lanner.explore(*task, tmp_path / "out", progress=stop, **QUICK)
    assert not (tmp_path / "out").exists()
    resumed = lanner.explore(*task, tmp_path / "out", **QUICK)
    assert resumed.jobs_reused == 2 and resumed.jobs_run > 0
    assert resumed.chosen.energy_uj < resumed.start.energy_uj
    assert resumed.chosen.area_mm2 < resumed.start.area_mm2
    assert lanner.explore(*task, tmp_path / "out", goal="area", **QUICK).jobs_run == 0
    assert lanner.explore(*task, tmp_path / "out", images=50, sweep=FEW, **QUICK).jobs_reused == 0


def test_a_detectors_features_and_kernels(detector, tmp_path):
    sweep = ONE | {"transform": ["t2a"], "patch": [16, 18], "fisher_lanes": [1, 2]}
    result = lanner.explore(detector, detector.parent / "data", tmp_path, sweep=sweep, **QUICK)
    rows = list(csv.DictReader((tmp_path / "points.csv").read_text().splitlines()))
    tried = {(row["transform"], row["kernel"]) for row in rows}
    assert tried == {(t, kernel) for t in ("T1b", "T2a") for kernel in detectors.KERNELS}
    assert result.notes[0].startswith("Left out") and "patch=18" in result.notes[0]
    own = lanner.load_model(detector).notes["validation"]["frames_transmitted_at_90"]
    assert result.chosen.accuracy >= result.start.accuracy == 1 - own
    chosen = lanner.load_model(result.model)
    assert (chosen.front.transform, chosen.kernel) == tuple(
        result.chosen.algorithm[name] for name in ("transform", "kernel")
    )
    kinds.compile_model(chosen, BuildChoice(config=result.config).resolve("sapphire"))


def test_a_kept_model_is_unchanged_and_two_builds_join(detector, task, tmp_path):
    one = lanner.explore(
        detector, detector.parent / "data", tmp_path / "a", keep_model=True, sweep=ONE, **QUICK
    )
    two = lanner.explore(*task, tmp_path / "b", keep_model=True, sweep=FEW, **QUICK)
    assert one.model.read_bytes() == detector.read_bytes()
    (tmp_path / "both.toml").write_text(one.config.read_text() + two.config.read_text())
    system = BuildChoice(config=tmp_path / "both.toml").resolve("system")
    assert system.sapphire.max_line == 96
    assert system.neue.weight_kib == two.chosen.build["weight_kib"]


@pytest.mark.parametrize("changes", [{}, {"pattern": "2r8s", "smoothing": 1.2, "clip": 1.6}])
def test_settings_are_recovered_from_the_tables(detector, changes):
    model = lanner.load_model(detector)
    tables = design(replace(scenes.SMALL, patch=48, **changes))
    vars(model).update(front=tables[0], normalisation=tables[1])
    assert design(detectors.settings_of(model)[0]) == tables


def test_an_embedding_of_four_values_is_recovered_as_one_that_can_be_asked_for():
    front = FrontConfig.design(patch=16, grid=1, transform="T1a")
    features, _ = detectors.settings_of(random_model(front=front, embedded=4))
    assert design(features)[0] == front


def test_a_detector_is_trained_again_with_its_own_svm_settings(detector, tmp_path):
    data, svm = (
        detector.parent / "data",
        lanner.SvmSettings(kernel="band", penalty=0.5, max_vectors=4),
    )
    path = tmp_path / "soft.lanner"
    lanner.train_sapphire(data, "kite", path, features=scenes.SMALL, svm=svm)
    sweep = ONE | {"transform": ["T1b"], "kernel": ["band"]}
    result = lanner.explore(path, data, tmp_path / "out", sweep=sweep, **QUICK)
    assert result.model.read_bytes() == path.read_bytes()


def test_a_finer_scale_still_sees_the_whole_frame():
    own = lanner.FeatureSettings()
    assert detectors.changed(own, {"scale": 1}) == lanner.FeatureSettings(scale=1)
    assert detectors.changed(own, {"scale": 2}).tile == 2 * own.tile
    assert detectors.changed(own, {"scale": 1, "tile": 8}).tile == 8


def test_the_usual_grid_changes_one_thing_at_a_time():
    first, *others = detectors.feature_choices(lanner.FeatureSettings(), {})
    assert len(others) == 11
    assert all(len(other.items() - first.items()) == 1 for other in others)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sweep": {"lane": [4]}}, "choose among delta, clock_mhz, .*lanes"),
        ({"sweep": {"lanes": [5]}}, "4, 8, 16 or 32"),
        ({"sweep": {"lanes": []}}, "a list of values"),
        ({"sweep": {"delta": ["nan"]}}, "delta=nan"),
        ({"sweep": {"clock_mhz": [2000]}}, "500"),
        ({"sweep": {"weight_kib": range(1, 100)}}, "the limit is 5,000"),
        ({"sweep": {"delta": [1]}, "keep_model": True}, "--keep-model"),
        ({"build": BuildChoice(settings={"feature_slots": 1})}, "raise feature_slots"),
        ({"sweep": FEW, "limits": Limits(max_area_mm2=0.001)}, r"the best reaches 0\.\d"),
        ({"goal": "speed"}, "no goal"),
    ],
)
def test_refusals(task, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        lanner.explore(*task, tmp_path / "out", **options, **QUICK)
    assert not (tmp_path / "out").exists()


def test_a_percentage_is_not_a_share():
    with pytest.raises(InputError, match="from 0 to 1"):
        Limits(min_accuracy=90)


def test_swept_memories_do_not_shrink(task):
    space = Space(BuildChoice().resolve("neue"), [], FEW | {"weight_kib": ["40", 40, 48]})
    assert sorted(build.weight_kib for build in space.builds(task[0])) == [40, 40, 48, 48]


def test_a_systems_files_give_its_figures(system, tmp_path):
    model, data = system
    # With no validation figures, the shares are measured on these frames, as `evaluate` does.
    model = replace(model, sapphire=replace(model.sapphire, notes={}))
    sweep = ONE | {"neue.lanes": [4, 16], "fisher_lanes": [1, 2], "gate_clock": ["true", "false"]}
    build = BuildChoice(settings={"neue.table_kib": 8})
    result = lanner.explore(
        model, data, tmp_path, sweep=sweep, build=build, keep_model=True, **QUICK
    )
    chosen, build = result.chosen, BuildChoice(config=result.config)
    assert build.resolve("system").parameters == chosen.build
    assert (chosen.build["thumbnail_pixels"], chosen.build["neue.table_kib"]) == (512, 8)
    assert chosen.build["gate_clock"] and chosen.energy_uj < result.start.energy_uj
    assert chosen.area_mm2 < result.start.area_mm2 / 2
    again = lanner.evaluate(result.model, data / "train.npz", build=build)
    assert again.energy_uj == pytest.approx(chosen.energy_uj, rel=0.03)
    assert again.cycles_per_image == pytest.approx(chosen.cycles_per_image, rel=0.03)


def test_a_systems_detector_changes_and_its_tree_stays(system, tmp_path):
    model, data = system
    sweep = ONE | FEW | {"transform": ["T2a"], "kernel": ["linear"]}
    result = lanner.explore(model, data, tmp_path, sweep=sweep, limits=Limits(0), **QUICK)
    chosen = lanner.load_model(result.model)
    assert (chosen.sapphire.front.transform, chosen.sapphire.kernel) == ("T2a", "linear")
    assert model_digest(chosen.falcon) == model_digest(model.falcon)
    kinds.compile_model(chosen, BuildChoice(config=result.config).resolve("system"))


@pytest.mark.parametrize(
    ("sweep", "cause"),
    [
        ({"delta": [1]}, "the tree alone"),
        ({"neue.clock_mhz": [100]}, "one clock"),
        ({"clock_mhz": [1000]}, "250"),
        ({"thumbnail_pixels": [600]}, "power of two"),
        ({"lanes": [4], "neue.lanes": [8]}, "given twice"),
    ],
)
def test_a_systems_refusals(system, tmp_path, sweep, cause):
    with pytest.raises(InputError, match=cause):
        lanner.explore(*system, tmp_path / "out", sweep=sweep, **QUICK)


@pytest.mark.long
@pytest.mark.parametrize("core", ["neue", "sapphire", "system"])
def test_the_rtl_confirms_the_choice(core, task, detector, system, tmp_path):
    inputs = {"neue": task, "sapphire": (detector, detector.parent / "data"), "system": system}[
        core
    ]
    result = lanner.explore(*inputs, tmp_path / "out", keep_model=True, confirm=1)
    (found,) = result.confirmed
    assert (found.point, found.mismatches) == (result.chosen, 0) and found.values_compared > 100
    assert found.rtl_cycles == pytest.approx(found.model_cycles, rel=0.02)
    lanner.generate(core, tmp_path / "ip", build=BuildChoice(config=result.config))
    assert (tmp_path / f"ip/rtl/lanner_{core}.v").is_file()
