"""The front end's settings: their limits, their tables, and what fits a build."""

import json

import numpy as np
import pytest

from lanner_spec.errors import InputError
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front import FrontConfig
from lanner_spec.sapphire.front_formats import MAX_PATCH_CELLS
from lanner_spec.sapphire.front_load import SETTINGS, front_segments, needs, settings, widest_line
from lanner_spec.sapphire.patterns import PATTERNS
from tests.support.front_cases import random_config

DEFAULT = SapphireBuild.preset()


def test_settings_survive_json():
    config = random_config(1)
    assert FrontConfig.model_validate(json.loads(json.dumps(config.model_dump()))) == config


@pytest.mark.parametrize(
    "change",
    [
        {"scale": 3},
        {"tile": 15},
        {"tile": 66},
        {"max_points": 0},
        {"threshold": 1 << 20},
        {"transform": "T5"},
        {"transform": "T3", "kernel": [[1] * 8] * 8},
        {"kernel": []},
        {"kernel": [[1, 2]]},
        {"kernel": [[200, 200], [0, 0]]},
        {"kernel": [[0]]},
        {"kernel": [[1] * 10] * 10},
        {"pooling": []},
        {"pooling": [[]]},
        {"pooling": [[[1]]]},
        {"pooling": [[[1, 1], [1]]]},
        {"pooling": [[[0, 0], [0, 0]]]},
        {"pooling": [[[256, 0], [0, 0]]]},
        {"pooling": [[[255] * 5] * 5]},
        {"pooling": [[[1, 1], [1, 1]]] * 33},
        {"unknown": 1},
    ],
)
def test_bad_settings_are_refused(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        FrontConfig.model_validate(FrontConfig.design().model_dump() | change)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"patch": 50}, "patch"),
        ({"patch": 10**9}, "patch"),
        ({"kernel_size": 10**9}, "kernel_size"),
        ({"grid": 10**9}, "regions"),
        ({"pattern": "S4", "segments": 12}, "regions"),
        ({"grid": 0}, "at least one"),
        ({"sigma": float("nan")}, "sigma"),
        ({"pattern": "S5"}, "S5"),
    ],
)
def test_bad_designs_are_refused(change, cause):
    with pytest.raises(ValueError, match=cause):
        FrontConfig.design(**change)


@pytest.mark.parametrize(
    ("pattern", "regions"), list(zip(PATTERNS, (9, 9, 17, 9, 25, 9, 17), strict=True))
)
def test_patterns_are_symmetric_and_balanced(pattern, regions):
    for cells in (2, 7, 12, MAX_PATCH_CELLS):
        weights = FrontConfig.design(pattern=pattern, patch=4 * cells).weights
        totals, together = weights.sum((1, 2)), weights.sum(0)
        assert len(weights) == regions and totals.min() > 0.98 * totals.max()
        assert np.array_equal(together, np.rot90(together))
        assert len({region.tobytes() for region in weights}) == regions or cells == 2


def test_rect_tiles_the_patch_in_raster_order():
    weights = FrontConfig.design(pattern="Rect", patch=24, grid=3).weights
    assert np.array_equal(weights.argmax(0), np.kron(np.arange(9).reshape(3, 3), np.ones((2, 2))))
    assert set(weights.ravel()) == {0, 255} and np.all(weights.sum(0) == 255)


@pytest.mark.parametrize("size", [(31, 480), (640, 31), (4096, 480)])
def test_frame_size_limits(size):
    with pytest.raises(ValueError, match="sides"):
        FrontConfig.design().scaled_size(size)


@pytest.mark.parametrize(
    ("parameter", "size", "design"),
    [
        ("max_line", (1920, 1080), {"cell": 8, "tile": 32}),
        ("g_columns", (640, 480), {"kernel_size": 7}),
        ("ring_cells", (640, 480), {"scale": 1, "kernel_size": 3}),
        ("point_fifo", (640, 480), {"scale": 1, "cell": 8, "tile": 8}),
    ],
)
def test_a_misfit_names_its_parameter_and_a_value_that_works(parameter, size, design):
    config = FrontConfig.design(**design)
    with pytest.raises(InputError, match=rf"raise {parameter} from \d+ to \d+$") as misfit:
        front_segments(config, size, DEFAULT)
    assert front_segments(config, size, DEFAULT.changed({parameter: str(misfit.value).split()[-1]}))
    assert front_segments(config, size, SapphireBuild.preset("paper"))


@pytest.mark.parametrize(
    ("unit", "design"),
    [("t3", {"transform": "T3"}), ("t4", {"transform": "T4"}), ("colour", {"patch_colour": True})],
)
def test_a_missing_unit_is_named(unit, design):
    config, build = FrontConfig.design(**design), DEFAULT.changed({"colour": False})
    with pytest.raises(InputError, match=f"this build: set {unit}=true$"):
        front_segments(config, (640, 480), build)
    assert front_segments(config, (640, 480), build.changed({unit: True}))


def test_a_build_needs_a_transform():
    with pytest.raises(InputError, match="one of t1, t2, t3 and t4"):
        DEFAULT.changed({"t1": False, "t2": False})


def test_the_default_build_takes_full_hd_at_scale_4():
    assert front_segments(FrontConfig.design(scale=4), (1920, 1080), DEFAULT)


@pytest.mark.parametrize("seed", range(20))
def test_the_hardware_and_the_compiler_agree_on_the_widest_line(seed):
    config, build = random_config(seed), DEFAULT.changed({"ring_cells": 512, "point_fifo": 128})

    def fits(line):
        least = needs(config, (line * config.scale, 480))
        return all(getattr(build, name) >= value for name, value in least.items())

    assert fits(widest_line(config, build)) and not fits(widest_line(config, build) + 2)


def test_the_largest_settings_fit_their_registers():
    config = FrontConfig(
        scale=4,
        threshold=(1 << 20) - 1,
        tile=64,
        kernel=[[1] * 9] * 9,
        cell=8,
        pooling=np.ones((32, 16, 16), int).tolist(),
    )
    build = DEFAULT.changed({"g_rows": 1, "max_line": 4096, "ring_cells": 32768})
    assert all(0 <= value < 1 << SETTINGS[name] for name, value in settings(config, build).items())
