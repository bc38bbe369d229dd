"""The whole system, against its golden model."""

from dataclasses import replace

import numpy as np
import pytest

from lanner_hw.system.sleep import LINGER_CYCLES
from lanner_model.compiler.system import compile_model
from lanner_model.cost import neue as neue_cost
from lanner_model.cost.system import filtering
from lanner_model.golden import falcon, sapphire
from lanner_model.golden import system as golden
from lanner_spec.sapphire.formats import SCORE
from lanner_spec.streams import BAD_FRAME_BIT, FAULT_BIT
from lanner_spec.system import SystemBuild
from lanner_tb.check import check, check_batch
from lanner_tb.design import core_design
from lanner_tb.run import Setup, run
from lanner_tb.transport import beats_of
from tests.support.system_models import system_case

BUILD = SystemBuild.preset(trace=True, thumbnail_pixels=512)
"""A queue so short that the next frame has to wait for it."""


def play(scenario, stress=1):
    return run(core_design(BUILD), "system", scenario, Setup("native", stress=stress))


def assert_works(host, model, frames):
    outcome = check_batch(host, model, frames)
    assert outcome.mismatches == 0, outcome.first
    return outcome


def with_threshold(model, threshold):
    return replace(model, sapphire=replace(model.sapphire, threshold=threshold))


@pytest.mark.parametrize("stress", [None, 1, 2])
def test_kept_and_dropped_frames_back_to_back(stress):
    model, frames = system_case()
    outcome = check(model, BUILD, frames, stress=stress)
    assert outcome.mismatches == 0, outcome.first
    kept = (golden.predict(model, frames)[0] != model.dropped).sum()
    assert outcome.counters["system.kept_frames"] == kept


def test_the_cycle_model_counts_the_waits_for_the_queue_and_the_downscaler():
    model, frames = system_case()
    # Without NeuE, whose work on these tiny frames would set the pace.
    model = with_threshold(model, SCORE.max)
    cost = filtering(model, BUILD, sapphire.run(model.sapphire, frames), None)
    assert check(model, BUILD, frames).cycles / len(frames) == pytest.approx(cost.cycles, rel=0.02)
    waiting = cost.cycles / cost.alone.cycles - 1
    assert waiting > 2 * 0.02  # So that a model with no waits would fail above.
    assert cost.energy_uj > cost.alone.energy_uj + waiting * cost.alone.parts["leakage"]


def test_neue_sleeps_through_dropped_frames_and_counts_only_its_own_work():
    model, frames = system_case()

    def scenario(host):
        host.load(compile_model(model, BUILD))
        host.pins.idle(2 * LINGER_CYCLES)
        host.set("sapphire.threshold", SCORE.max)
        none = assert_works(host, with_threshold(model, SCORE.max), frames).counters
        host.set("sapphire.threshold", -SCORE.max)
        return none, assert_works(host, with_threshold(model, -SCORE.max), frames).counters

    none, every = play(scenario, stress=None)
    assert none["system.awake_cycles"] == none["system.kept_frames"] == none["neue.macs"] == 0
    assert every["system.kept_frames"] == len(frames)
    walks = falcon.run(model.falcon, golden.downscale(frames, model.falcon.size))
    cost = neue_cost.estimate(model.falcon, BUILD.neue, walks)
    assert every["neue.macs"] == round(cost.macs * len(frames))
    assert every["system.awake_cycles"] / len(frames) == pytest.approx(cost.latency, rel=0.1)


def test_models_of_other_sizes_follow_one_another():
    cases = system_case(), system_case(1, (128, 80), (12, 40)), system_case()

    def scenario(host):
        for model, frames in cases:
            host.load(compile_model(model, BUILD))
            assert_works(host, model, frames)

    play(scenario)


def test_a_malformed_frame_is_dropped_and_the_next_is_right():
    model, frames = system_case()
    model = with_threshold(model, -SCORE.max)

    def scenario(host):
        host.load(compile_model(model, BUILD))
        beats = np.concatenate([beats_of(frames[:1])[:-500], beats_of(frames[1:2])])
        bad, good = host.pins.exchange(beats, 2, host.timeout)
        assert bad[0] == model.dropped | 1 << BAD_FRAME_BIT
        assert np.array_equal(good, golden.expected(model, frames[1:2])[0].packet)
        assert host.take_errors() == ["frame_short"]

    play(scenario)


def test_a_frame_smaller_than_the_thumbnail_is_a_fault_and_no_hang():
    model, frames = system_case()

    def scenario(host):
        host.load(compile_model(model, BUILD))
        host.set("common.height", 16)
        (packet,) = host.classify(frames[:1, :16])
        assert packet[0] == model.dropped | 1 << FAULT_BIT
        assert host.take_errors() == ["model"]
        host.set("common.height", model.size[1])
        assert_works(host, model, frames)

    play(scenario)


def test_an_abort_at_any_time_leaves_nothing_behind():
    model, frames = system_case()
    model = with_threshold(model, -SCORE.max)
    image = compile_model(model, BUILD)

    def scenario(host):
        for wait in range(0, 12_000, 1500):
            host.load(image)
            assert_works(host, model, frames[:1])
            host.pins.exchange(beats_of(frames[1:2]), 0, host.timeout)
            host.pins.idle(wait)
            host.set("common.control.abort")
            host.pins.idle(10)
            # The frame's last pixels may still have been in the input register.
            assert set(host.take_errors()) <= {"stray_pixel"}

    play(scenario)


@pytest.mark.long
def test_icarus_agrees():
    model, frames = system_case()
    kept = golden.predict(model, frames)[0] != model.dropped
    pair = frames[[kept.argmin(), kept.argmax()]]
    outcome = check(model, BUILD, pair, backend="cocotb", simulator="icarus", stress=1)
    assert outcome.mismatches == 0, outcome.first


@pytest.mark.long
@pytest.mark.parametrize("name", ["paper", "ecp5"])
def test_other_builds(name):
    model, frames = system_case()
    outcome = check(model, SystemBuild.preset(name), frames, stress=1)
    assert outcome.mismatches == 0, outcome.first
