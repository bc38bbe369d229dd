"""Average power behind a camera."""

import pytest

from lanner_model import kinds
from lanner_model.cost.device import Device
from lanner_model.cost.runs import Spent
from lanner_model.models.file import load_model
from lanner_model.prices.shell import LEAKAGE_UW_PER_UM2, SHELL_UM2
from lanner_spec.camera import Camera
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_spec.neue.build import NeueBuild

BUILD, QVGA = NeueBuild.preset("always_on"), Camera((320, 240))
SPENT = Spent(cycles=50_000, dynamic_uj=1.0, leakage_uj=0.2)


def load(build=BUILD, computed_share=None, **device):
    return kinds.core_load(build, (32, 32), SPENT, Device(camera=QVGA, **device), computed_share)


def test_the_parts_add_up():
    assert sum(load().parts_uw(30).values()) == pytest.approx(load().average_power_uw(30))
    assert load().parts_uw(30)["engine"] == pytest.approx(30)


def test_a_switch_that_stops_no_leakage_leaves_only_its_own_area():
    unswitched = load(BUILD.changed({"power_domains": False})).parts_uw(1)["logic leakage"]
    unswitched += SHELL_UM2["power_domains"] * LEAKAGE_UW_PER_UM2
    assert load(off_leakage=1).parts_uw(1)["logic, off"] == pytest.approx(1.05 * unswitched)
    assert load().parts_uw(1)["logic, off"] == pytest.approx(0.02 * 1.05 * unswitched)


def test_with_no_buffer_the_engine_leaks_through_the_readout():
    waiting, buffered = (load(BUILD.changed({"buffer_side": n})).frame_uj for n in (0, 32))
    ratio = waiting["engine leakage"] / buffered["engine leakage"]
    assert ratio == pytest.approx((6.4e-3 + 1e-4) / 1e-4, rel=0.01)


def test_only_computed_frames_cost_the_engine_anything():
    assert load(computed_share=0.25).frame_uj["engine"] == pytest.approx(0.25)


def test_a_rate_that_the_readout_cannot_give_is_refused():
    with pytest.raises(InputError, match=r"156\.2 frames/s"):
        load().check_rate(200)


@pytest.mark.parametrize(
    ("choice", "camera", "cause"),
    [
        (BuildChoice("default"), QVGA, "--build always_on"),
        (BuildChoice(), Camera((16, 16)), "32x32"),
    ],
)
def test_a_camera_that_the_build_cannot_take_is_refused(choice, camera, cause):
    with pytest.raises(InputError, match=cause):
        kinds.fit_build(load_model("cifar10-small"), choice, camera)
