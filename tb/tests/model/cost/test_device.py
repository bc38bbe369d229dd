"""The whole camera's energy and battery life."""

import pytest

from lanner_model.cost.device import CoreLoad, Device
from lanner_spec.errors import InputError


def test_the_papers_own_figures():
    energy = Device().energy(CoreLoad(energy_uj=3000), sent=0.30)
    assert energy.gain == pytest.approx(2.8, abs=0.02)
    assert energy.streaming_battery_hours == pytest.approx(6660 / 0.757 / 3600)
    assert energy.filtering_battery_hours == pytest.approx(6660 / 0.269 / 3600)


@pytest.mark.parametrize("figure", [{"radio_mj": 0}, {"sensor_mj": -1}, {"fps": float("nan")}])
def test_impossible_devices(figure):
    with pytest.raises(InputError, match="must be"):
        Device(**figure)


def test_the_battery_pays_for_the_time_between_frames():
    core = CoreLoad(energy_uj=30, busy_seconds=0.25, idle_power_uw=4000)
    energy = Device(fps=1).energy(core, sent=0.1)
    assert energy.idle_mj == pytest.approx(3)
    assert energy.filtering_battery_hours == pytest.approx(6660e3 / (1.7 + 0.03 + 7.4 + 3) / 3600)
    assert core.average_power_uw(1) == pytest.approx(3030)
    assert core.average_power_uw(4) == pytest.approx(120)


def test_a_rate_that_the_core_cannot_follow_is_refused():
    with pytest.raises(InputError, match="keep up with 4 frames/s, not with 5"):
        CoreLoad(busy_seconds=0.25).check_rate(5)
