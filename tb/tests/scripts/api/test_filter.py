"""`train sapphire`, `evaluate` and `filter`, on generated scenes and video."""

import csv
import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import lanner as api
from lanner.api.filter import filter_video
from lanner.api.train_sapphire import train_sapphire
from lanner_model.data import read_image
from lanner_model.golden import sapphire as golden
from lanner_model.golden import system
from lanner_model.models.file import load_model, save_model
from lanner_model.train.sapphire.settings import SvmSettings
from lanner_spec.errors import InputError
from tests.support.command import lanner, lanner_json, refusal
from tests.support.scenes import SMALL, scenes, write_npz, write_video
from tests.support.system_models import system_case

LABEL = "=kite"  # A spreadsheet would take it for a formula.
EVENTS = (range(4, 13), range(20, 26), range(31, 33))
SHOWN = np.isin(np.arange(40), np.concatenate(EVENTS))
FRAMES = scenes(2, SHOWN)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filtre é")
    (folder / "data").mkdir()
    write_npz(folder / "data/train.npz", 0, label=LABEL)
    write_npz(folder / "data/test.npz", 1, label=LABEL)
    write_video(folder / "clip.mkv", FRAMES)
    (folder / "events.csv").write_text("\n".join(map(str, ["frame", *np.flatnonzero(SHOWN)])))
    train_sapphire(
        folder / "data", LABEL, folder / "model", features=SMALL, svm=SvmSettings(coverage=0.96)
    )
    return folder


def rows(out):
    with (out / "scores.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_command_trains_the_same_bytes(folder, tmp_path):
    options = (
        "--size 96x96 --scale 1 --patch 16 --tile 8 --no-position --components 12 --coverage 0.96"
    )
    arguments = [
        "train",
        "sapphire",
        folder / "data",
        "--positive",
        LABEL.upper(),
        *options.split(),
    ]
    result = lanner_json(*arguments, "--pattern", "s1", "-o", tmp_path / "model")
    assert (result["positive"], result["images"], result["positives"]) == (LABEL, 80, 30)
    assert (tmp_path / "model").read_bytes() == (folder / "model").read_bytes()


@pytest.mark.parametrize(
    ("counts", "label", "cause"),
    [
        ((2, 9), "kite", "needs 9 positive images, and there are 2"),
        ((9, 0), "kite", "every image shows"),
        ((9, 9), "kyte", "has no class 'kyte'; it has 'kite', 'street'"),
    ],
)
def test_data_that_cannot_train(tmp_path, counts, label, cause):
    with pytest.raises(InputError, match=rf"few\.npz: .*{cause}"):
        train_sapphire(write_npz(tmp_path / "few.npz", 0, *counts), label, tmp_path / "model")


def test_evaluate(folder):
    result = lanner_json(
        "evaluate", folder / "model", folder / "data", "--radio-mj", 20, "--fps", 2
    )
    sent, _ = golden.predict(
        load_model(folder / "model"), np.load(folder / "data/test.npz")["images"]
    )
    share = 0.05 * sent[:30].mean() + 0.95 * sent[30:].mean()
    assert result["coverage"] == sent[:30].mean() > 0.8
    assert result["frames_transmitted"] == pytest.approx(share) and share < 0.2
    millijoules = 1.7 + result["energy_uj"] / 1000 + share * 28
    assert result["system_energy_gain"] == pytest.approx(29.7 / millijoules)
    idle = result["idle_power_uw"] / 2 / 1000  # A frame takes next to none of its half second.
    hours = 6660 / (millijoules + idle) / 7.2
    assert result["system"]["filtering_battery_hours"] == pytest.approx(hours, rel=1e-3)
    curve = [point["frames_transmitted"] for point in result["curve"]]
    assert curve == sorted(curve) and result["frames_transmitted_at_90"] in curve
    assert "Frames transmitted" in lanner("evaluate", folder / "model", folder / "data").stdout


def test_evaluate_needs_both_kinds(folder, tmp_path):
    only = write_npz(tmp_path / "only.npz", 5, 3, 0, LABEL)
    assert "every image shows" in refusal("evaluate", folder / "model", only)


def test_filter_keeps_what_the_model_passes(folder, tmp_path):
    arguments = folder / "model", folder / "clip.mkv", "--labels", folder / "events.csv"
    result = lanner_json("filter", *arguments, "-o", tmp_path)
    sent, scores = golden.predict(load_model(folder / "model"), FRAMES)
    table = rows(tmp_path)
    assert [float(row["score"]) for row in table] == pytest.approx(scores, abs=1e-5)
    assert [row["label"] for row in table] == [f"'{LABEL}" if s else "other" for s in sent]
    files = [tmp_path / row["file"] for row in table if row["sent"] == "1"]
    assert files == sorted((tmp_path / "frames").iterdir()) and len(files) == result["frames_sent"]
    assert np.abs(read_image(files[0]).astype(int) - FRAMES[sent.argmax()]).mean() < 8
    assert result["persistence"] == {
        "events": 3,
        "events_caught": 3,
        "event_coverage": 1,
        "coverage": sent[SHOWN].mean(),
        "frames_per_event": 17 / 3,
    }
    assert json.loads((tmp_path / "summary.json").read_text()) == result


def test_subsampling_misses_only_the_short_event(folder, tmp_path):
    arguments = folder / "model", folder / "clip.mkv", tmp_path
    whole = filter_video(*arguments)
    result = filter_video(*arguments, fps=10, labels=folder / "events.csv")
    assert [int(row["frame"]) for row in rows(tmp_path)] == list(range(0, 40, 3))
    assert (result.persistence.events, result.persistence.events_caught) == (3, 2)
    assert len(list((tmp_path / "frames").iterdir())) == result.frames_sent < whole.frames_sent
    hours = whole.system.streaming_battery_hours
    assert result.system.streaming_battery_hours == pytest.approx(3 * hours)
    readout = result.device.camera.readout_seconds
    longer = (1 / 10 - readout) / (1 / 30 - readout)
    assert result.system.idle_mj == pytest.approx(longer * whole.system.idle_mj, rel=0.01)
    assert result.average_power_uw > 10 * result.energy_uj


def test_folder_of_frames_with_a_system_model(tmp_path):
    model, frames = system_case()
    save_model(model, tmp_path / "model")
    (tmp_path / "in").mkdir()
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(tmp_path / f"in/{number}.png")
    both = filter_video(tmp_path / "model", tmp_path / "in", tmp_path / "out", source_fps=2)
    table = rows(tmp_path / "out")
    names = [*model.classes, "NOT FOUND"]
    assert [row["label"] for row in table] == [names[i] for i in system.predict(model, frames)[0]]
    kept = next(row for row in table if row["file"])
    assert float(kept["time"]) == int(kept["frame"]) / 2
    assert np.array_equal(read_image(tmp_path / "out" / kept["file"]), frames[int(kept["frame"])])
    save_model(model.sapphire, tmp_path / "model")
    alone = filter_video(tmp_path / "model", tmp_path / "in", tmp_path / "out")
    assert alone.frames_sent == both.frames_sent and alone.energy_uj < both.energy_uj


def test_truncated_video_says_so(folder, tmp_path):
    content = (folder / "clip.mkv").read_bytes()
    (tmp_path / "cut.mkv").write_bytes(content[: len(content) // 2])
    done = lanner("filter", folder / "model", tmp_path / "cut.mkv", "-o", tmp_path / "out")
    assert "cut.mkv: is truncated" in done.stderr and "Sent" in done.stdout
    assert 10 < len(rows(tmp_path / "out")) < 30
    assert json.loads((tmp_path / "out/summary.json").read_text())["truncated"]


def test_memory_is_flat(folder, tmp_path):
    peaks = []
    for repeats in (1, 1, 10):  # The first run fills the caches.
        video = write_video(tmp_path / "long.mkv", np.tile(FRAMES[:24], (repeats, 1, 1, 1)))
        tracemalloc.start()
        filter_video(folder / "model", video, tmp_path / "out")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_refusals(folder, tmp_path):
    save_model(system_case()[0].falcon, tmp_path / "tree")
    for model, options, cause in (
        (tmp_path / "tree", {"labels": folder / "events.csv"}, "--labels needs --positive"),
        (tmp_path / "tree", {"positive": "kite"}, "has no class 'kite'"),
        (folder / "model", {"positive": LABEL}, "looks for '=kite' already"),
        (
            folder / "model",
            {"skip_unchanged": True, "build": api.BuildChoice("paper")},
            "no change",
        ),
        (folder / "model", {"device": api.Device(camera=api.Camera((64, 64)))}, "cannot make"),
    ):
        with pytest.raises(InputError, match=cause):
            filter_video(model, folder / "clip.mkv", tmp_path / "out", **options)
    with pytest.raises(InputError, match="fps must be above 0"):
        filter_video(folder / "model", folder / "clip.mkv", tmp_path / "out", fps=0)
    Image.fromarray(FRAMES[0]).save(tmp_path / "0.png")
    with pytest.raises(InputError, match="is inside the input"):
        filter_video(folder / "model", tmp_path, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_rtl_gives_the_same_table(folder, tmp_path):
    arguments = folder / "model", folder / "clip.mkv"
    modelled = filter_video(*arguments, tmp_path / "golden", fps=10)
    simulated = filter_video(*arguments, tmp_path / "rtl", fps=10, rtl=True)
    assert rows(tmp_path / "rtl") == rows(tmp_path / "golden")
    assert simulated.cycles_per_image == pytest.approx(modelled.cycles_per_image, rel=0.15)


def test_a_broken_frame_costs_only_itself(folder, tmp_path):
    (tmp_path / "in").mkdir()
    for number, frame in enumerate(FRAMES[:9]):
        Image.fromarray(frame).save(last := tmp_path / f"in/{number}.jpg")
    last.write_bytes(last.read_bytes()[:-200])
    (tmp_path / "in/3.jpg").write_bytes(b"")
    result = filter_video(folder / "model", tmp_path / "in", tmp_path / "out")
    assert [int(row["frame"]) for row in rows(tmp_path / "out")] == [0, 1, 2, 4, 5, 6, 7]
    assert result.truncated and "3.jpg" in result.warnings[0] and "8.jpg" in result.warnings[1]
    (tmp_path / "in/none").mkdir()
    (tmp_path / "in/none/0.jpg").touch()
    with pytest.raises(InputError, match=r"no frame can be read: .*0\.jpg"):
        filter_video(folder / "model", tmp_path / "in/none", tmp_path / "out")


def test_an_event_past_the_end(folder, tmp_path):
    (tmp_path / "late.csv").write_text("start,end\n0.1,0.4\n5,6")
    with pytest.raises(InputError, match=r"late\.csv, line 3: is past the end"):
        filter_video(
            folder / "model", folder / "clip.mkv", tmp_path / "out", labels=tmp_path / "late.csv"
        )
    assert not (tmp_path / "out").exists()


def test_frames_of_twice_the_aspect(folder, tmp_path):
    model, wide = folder / "model", np.pad(FRAMES[:8], ((0, 0), (0, 0), (48, 48), (0, 0)))
    video, data = write_video(tmp_path / "wide.mkv", wide), tmp_path / "wide.npz"
    np.savez(data, images=wide, labels=np.where(SHOWN[:8], LABEL, "street"))
    for call in (
        lambda: api.predict(model, wide),
        lambda: api.evaluate(model, data),
        lambda: api.report(model, data, tmp_path / "page.html", verify_images=0),
        lambda: filter_video(model, video, tmp_path / "out"),
    ):
        with pytest.raises(InputError, match=r"is 192x96.*--fit crop .* --fit stretch"):
            call()
    sent, scores = golden.predict(load_model(model), FRAMES[:8])
    lanner("filter", model, video, "-o", tmp_path / "out", "--fit", "crop")
    assert [float(row["score"]) for row in rows(tmp_path / "out")] == pytest.approx(
        scores, abs=1e-5
    )
    assert api.evaluate(model, api.Source(data, fit="crop")).coverage == sent[SHOWN[:8]].mean()
    assert [each.score for each in api.predict(model, wide, fit="stretch")] != scores.tolist()


def test_copies_of_training_frames_are_counted_and_left_out(folder, tmp_path):
    parts = [np.load(folder / f"data/{part}.npz") for part in ("train", "test")]
    mixed = {key: np.concatenate([parts[0][key][:7], parts[1][key]]) for key in parts[0]}
    np.savez(tmp_path / "mixed.npz", **mixed)
    clean = api.evaluate(folder / "model", folder / "data")
    result = api.evaluate(folder / "model", tmp_path / "mixed.npz")
    assert result == replace(clean, training_copies=7) and not result.on_training_set
    assert (
        "Training score" in lanner("evaluate", folder / "model", folder / "data/train.npz").stdout
    )
