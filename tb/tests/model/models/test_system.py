"""The system model, its golden model and its compiler."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from lanner_model import kinds
from lanner_model.compiler.system import compile_model
from lanner_model.golden import falcon, sapphire
from lanner_model.golden import system as golden
from lanner_model.models.file import load_model, save_model
from lanner_model.models.system import SystemModel
from lanner_model.reference import system as reference
from lanner_spec.errors import InputError
from lanner_spec.system import DROPPED, KEPT_BIT, SystemBuild
from lanner_tb.cores.neue import trees as neue_models
from tests.support.system_models import system_case


@pytest.mark.parametrize("size", [(32, 32), (75, 49), (7, 5), (640, 480)])
def test_the_reference_is_pillows_box_filter(size):
    image = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    want = Image.fromarray(image[..., 1].astype(np.float32)).resize(size, Image.Resampling.BOX)
    assert abs(reference.downscale(image, size)[..., 1] - np.array(want)).max() < 1e-3


def test_the_golden_downscaler_rounds_the_reference():
    rng = np.random.default_rng(0)
    for _ in range(100):
        frame = rng.integers(1, 128, 2)
        size = tuple(rng.integers(1, frame + 1).tolist())
        image = rng.integers(0, 256, (*frame[::-1], 3), np.uint8)
        error = golden.downscale(image[None], size)[0] - reference.downscale(image, size)
        assert abs(error).max() <= 0.5 + 1e-9


def test_the_tree_labels_only_what_the_detector_keeps():
    model, frames = system_case()
    kept = sapphire.predict(model.sapphire, frames)[0] == 1
    named, _ = falcon.predict(model.falcon, golden.downscale(frames, model.falcon.size))
    labels, _ = golden.predict(model, frames)
    assert np.array_equal(labels, np.where(kept, named, model.classes.index(DROPPED)))
    headers = np.array([one.packet[0] for one in golden.expected(model, frames)])
    assert np.array_equal(headers, labels | kept << KEPT_BIT)
    assert (golden.predict(model, frames[~kept])[0] == model.dropped).all()


def test_stage_errors_cover_all_three_parts():
    model, frames = system_case()
    errors = reference.stage_errors(model, frames[:2])
    assert {name.split(".")[0] for name in errors} == {"sapphire", "thumbnail", "neue"}
    assert 0 < errors["thumbnail"] <= 0.501 / 255


def test_a_saved_model_compiles_to_the_same_image(tmp_path):
    model, _ = system_case()
    save_model(model, tmp_path / "system.lanner")
    images = [
        compile_model(one, SystemBuild.preset()).words()
        for one in (model, load_model(tmp_path / "system.lanner"))
    ]
    assert np.array_equal(*images)


def test_parts_that_make_no_system_are_refused():
    model, _ = system_case()
    large = neue_models.dense_model(0, neue_models.random_images(0, 4, (100, 8)))
    with pytest.raises(ValueError, match="100x8 from the detector's 96x96"):
        SystemModel(model.sapphire, large)
    clashing = replace(model.falcon, classes=(DROPPED, *model.falcon.classes[1:]))
    with pytest.raises(ValueError, match="rename"):
        SystemModel(model.sapphire, clashing)


def test_a_misfit_names_the_parameter():
    model, _ = system_case()
    tree = neue_models.dense_model(0, neue_models.random_images(0, 4, (32, 32)))
    model = SystemModel(model.sapphire, tree)
    with pytest.raises(InputError, match="raise thumbnail_pixels"):
        compile_model(model, SystemBuild.preset(thumbnail_pixels=512))
    with pytest.raises(InputError, match=r"--set neue.weight_kib="):
        kinds.compile_model(model, SystemBuild.preset(**{"neue.weight_kib": 2}))
