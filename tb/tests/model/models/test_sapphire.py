"""The SAPPHIRE model: its file, its checks, its compiler and its costs."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanner_model.compiler.sapphire import compile_model, enlarge
from lanner_model.compiler.sapphire.image import support_vectors
from lanner_model.cost import sapphire as cost
from lanner_model.golden import sapphire as golden
from lanner_model.models.embedding import Embedding
from lanner_model.models.file import load_model, save_model
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.svm import Svm
from lanner_spec.errors import InputError
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front import FrontConfig
from lanner_tb.cores.sapphire.detectors import random_frames, random_model

MODEL = random_model(position=True, root=True)
FRAMES = random_frames(0, 8)
BUILD = SapphireBuild.preset()


@pytest.mark.parametrize("kernel", ["linear", "polynomial", "band"])
def test_file_keeps_every_result(tmp_path, kernel):
    model = replace(random_model(kernel=kernel, passes=2), positive="café", notes={"seed": 3})
    save_model(model, tmp_path / "m.lanner")
    loaded = load_model(tmp_path / "m.lanner", "sapphire")
    assert loaded.describe() == model.describe()
    assert (loaded.kernel, loaded.classes) == (kernel, ("other", "café"))
    packets = [[one.packet.tolist() for one in golden.expected(m, FRAMES)] for m in (model, loaded)]
    assert packets[0] == packets[1]
    assert set(golden.predict(loaded, FRAMES)[0]) == {0, 1}


@pytest.mark.parametrize("settings", [{"kernel": "rbf"}, {"kernel": "linear", "objects": 16}])
def test_file_keeps_the_embedding_and_every_machine(tmp_path, settings):
    model = random_model(embedded=8, position=True, **settings)
    save_model(model, tmp_path / "m.lanner")
    loaded = load_model(tmp_path / "m.lanner", "sapphire")
    assert loaded.describe() == model.describe() and loaded.kernel == settings["kernel"]
    packets = [[one.packet.tolist() for one in golden.expected(m, FRAMES)] for m in (model, loaded)]
    assert packets[0] == packets[1]


def test_each_object_scores_as_it_would_alone():
    model = replace(random_model(kernel="linear", objects=3), threshold=f.SCORE.one // 4)
    alone = [golden.predict(model.only(name), FRAMES) for name in model.positives]
    fired, scores = np.array(alone).transpose(1, 2, 0)
    labels, best = golden.predict(model, FRAMES)
    assert {0, 1, 2} <= set(fired.sum(axis=1))
    assert labels.tolist() == np.where(fired.any(axis=1), 1 + scores.argmax(axis=1), 0).tolist()
    assert best.tolist() == scores.max(axis=1).tolist()
    tails = np.array([one.packet[11:].view(np.int32) for one in golden.expected(model, FRAMES)])
    assert np.array_equal(tails, np.column_stack([fired @ [1, 2, 4], scores * f.SCORE.one]))


@given(st.data())
def test_damaged_field_is_refused_or_harmless(data):
    meta, arrays = MODEL.pack()
    junk = st.sampled_from([None, -1, 0, 3, 2**40, 1.5, True, "x", [], {}])
    table = data.draw(st.sampled_from([meta, arrays, meta["normalisation"], meta["polynomial"]]))
    key = data.draw(st.sampled_from(sorted(table)))
    if table is arrays:
        old = arrays[key]
        changes = [old[:-1], old[None], old.astype(float), old * 0, ~old]
        arrays[key] = changes[data.draw(st.integers(0, len(changes) - 1))]
    else:
        table[key] = data.draw(junk)
    try:
        model = SapphireModel.unpack(meta, arrays)
    except (ValueError, LookupError, TypeError):
        return
    assert compile_model(model, BUILD).words().size
    assert golden.predict(model, FRAMES[:1])[0][0] in (0, 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"positive": "other"}, "positive label"),
        ({"size": (8, 8)}, "at least"),
        ({"band": -1}, "band"),
        ({"threshold": 0.5}, "threshold"),
        ({"front": FrontConfig.design()}, "dimensions"),
        ({"linear": MODEL.polynomial}, "linear machine"),
        ({"polynomial": Svm.linear(np.ones(8), 0)}, "takes 8 elements"),
        ({"others": {"cup": MODEL.linear}}, "only linear machines"),
        ({"others": {"object": MODEL.linear}}, "named twice"),
        ({"others": dict.fromkeys("abcdefghijklmnop", MODEL.linear)}, "count of objects"),
        ({"embedding": Embedding.quantise(np.eye(8), 0)}, "embedding takes 8"),
    ],
)
def test_inconsistent_model_is_refused(change, cause):
    with pytest.raises(ValueError, match=cause):
        replace(MODEL, **change)


def test_coefficient_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match="dual coefficient"):
        Svm.quantise(np.ones((1, 8)), [1e9], degree=1, beta=0, bias=0, bits=4)


@pytest.mark.parametrize(
    "change",
    [{"max_components": 4}, {"max_terms": 256}, {"max_dimensions": 32}, {"fisher_lanes": 8}],
)
def test_misfit_names_the_parameter(change):
    with pytest.raises(InputError, match=next(iter(change))):
        compile_model(random_model(components=8, position=True), BUILD.changed(change))


@pytest.mark.parametrize(
    ("settings", "build", "advice"),
    [
        ({"kernel": "rbf"}, {}, "set rbf=true"),
        ({"kernel": "band"}, {"polynomial": False}, "set polynomial=true"),
        ({"embedded": 8}, {"embedding_bytes": 0}, "raise embedding_bytes from 0 to 1024"),
        (
            {"kernel": "linear", "objects": 9},
            {"linear_bytes": 1024},
            "linear_bytes from 1024 to 2048",
        ),
    ],
)
def test_absent_unit_is_refused_with_what_to_set(settings, build, advice):
    model, lacking = random_model(**settings), BUILD.changed(build)
    with pytest.raises(InputError, match=advice):
        compile_model(model, lacking)
    assert compile_model(model, enlarge(model, lacking)).words().size


def test_support_vectors_are_laid_out_as_documented():
    vectors = np.array([[1, -1, 7, -8, 0, 0, 0, 2]], np.int8)
    machine = Svm(vectors, np.array([258], np.int32), np.array([-2], np.int32), 4, 2, 0, 0)
    assert support_vectors(machine).hex(" ", 4) == "f1870020 00000000 02010000 feffffff"


def test_off_chip_bytes_cost_energy_only_inside_the_band():
    frames = list(golden.run(MODEL, FRAMES))
    ran = np.array([frame.polynomial_ran for frame in frames])
    inside, outside = (cost.estimate(MODEL, BUILD, frames, shares) for shares in (ran, ~ran))
    external = len(compile_model(MODEL, BUILD).external)
    assert inside.parts["off_chip"] == pytest.approx(external * 100e-6)
    assert outside.parts["off_chip"] == 0
    assert inside.energy_uj == pytest.approx(sum(inside.parts.values()))
    assert inside.energy_uj == pytest.approx(inside.each_energy_uj[ran].mean())


def test_band_of_zero_and_everywhere():
    for band, ran in ((0, False), (f.BAND_EVERYWHERE, True)):
        model = replace(MODEL, band=band, threshold=-f.SCORE.max if ran else 0)
        assert {frame.polynomial_ran for frame in golden.run(model, FRAMES)} == {ran}


def test_safe_pace_follows_the_slowest_block():
    def model(tile, components):
        front = FrontConfig.design(scale=4, kernel_size=3, tile=tile)
        return random_model(size=(320, 240), front=front, components=components)

    assert cost.safe_pace(model(16, 3), BUILD) == 1
    heavy = model(8, 64)
    least = cost.worst_case(heavy, BUILD).cycles / (320 * 240)
    assert 1 < least <= cost.safe_pace(heavy, BUILD) < 2 * least


def test_default_build_fits_the_papers_sram():
    assert sum(b.copies * b.depth * b.width for b in cost.banks(BUILD).values()) <= 207_000 * 8
