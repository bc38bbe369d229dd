"""The shell around the smallest engine, on every backend."""

import numpy as np
import pytest

from lanner_tb.run import Setup, run
from lanner_tb.transport import Hang, beats_of
from tests.hw.shell import adder_engine as adder

SETUPS = [
    Setup("native"),
    Setup("native", stress=1),
    Setup("cocotb", "icarus"),
    Setup("cocotb", "icarus", stress=2),
    Setup("cocotb", "verilator", stress=3),
]


def play(scenario, setup=SETUPS[1]):
    return run(adder.design(), "sapphire", scenario, setup)


def assert_works(host, count=2):
    frames = adder.frames(count)
    assert [packet.tolist() for packet in host.classify(frames)] == adder.packets_for(frames)
    assert host.take_errors() == []


def frames_in_results_out(host):
    assert host.get("common.id.magic") == 0x4C4E
    assert host.get("common.build") == adder.BUILD.build_id
    host.load(adder.image())
    assert_works(host, 9)
    assert host.get("common.result.label") == adder.packets_for(adder.frames(9))[-1][0]
    assert not host.get("common.status.busy")
    counters = host.take_counters()
    assert counters["common.frames"] == 9
    assert counters["common.cycles"] >= 9 * adder.WIDTH * adder.HEIGHT
    assert host.get("common.frames") == 0
    return host.pins.take_trace()


@pytest.mark.parametrize("setup", SETUPS, ids=str)
def test_frames_in_results_and_trace_out(setup):
    trace = play(frames_in_results_out, setup)
    assert (
        trace.astype(np.int32).tolist() == (-adder.frames(9)[..., 1].astype(int)).ravel().tolist()
    )


def wait_for_nothing(host):
    host.pins.exchange(np.empty(0, np.uint32), 1, 100)


@pytest.mark.parametrize("setup", [SETUPS[0], SETUPS[2]], ids=str)
def test_a_wait_for_a_result_that_never_comes_ends(setup):
    with pytest.raises(Hang):
        play(wait_for_nothing, setup)


def test_every_single_bit_error_in_an_image_is_caught():
    def scenario(host):
        words = adder.image().words()
        for bit in range(32 * len(words)):
            damaged = words.copy()
            damaged[bit // 32] ^= 1 << bit % 32
            host.write_image(damaged)
            assert {"image_corrupt", "image_build"} & set(host.take_errors()), bit
            assert not host.get("common.status.loaded")
        host.load(adder.image())
        assert_works(host)

    play(scenario)


def test_an_image_cut_anywhere_is_caught():
    def scenario(host):
        words = adder.image().words()
        for length in range(len(words)):
            host.write_image(words[:length])
            assert host.take_errors() == ["image_short"]
            assert not host.get("common.status.loaded")
        host.load(adder.image())
        assert_works(host)

    play(scenario)


def test_the_interrupt_follows_its_enables():
    def scenario(host):
        def irq():
            host.pins.idle(4)
            return host.pins.irq

        host.load(adder.image())
        assert_works(host)
        assert not irq()
        host.set("common.irq_enable.done")
        assert irq()
        host.set("common.done")
        assert host.pins.read(0xFFC) is None
        assert not irq()
        host.set("common.irq_enable.error")
        assert irq()
        assert host.take_errors() == ["bus"]
        assert not irq()

    play(scenario)


def test_hold_keeps_a_frame_waiting_until_it_is_lifted():
    def scenario(host):
        host.load(adder.image())
        host.set("common.hold")
        frames = adder.frames(1)
        beats = beats_of(frames)
        host.pins.exchange(beats[:2], 0, 100)
        host.pins.idle(50)
        assert not host.get("common.status.busy")
        host.load(adder.image())
        host.set("common.hold", 0)
        assert host.pins.exchange(beats[2:], 1, 100)[0].tolist() == adder.packets_for(frames)[0]

    play(scenario)


def test_counters_carry_into_their_upper_part():
    def scenario(host):
        host.load(adder.image())
        host.pins.exchange(beats_of(adder.frames(1))[:3], 0, 100)
        host.pins.idle(10)
        before = host.get("common.cycles")
        host.pins.idle(100_000)
        assert 100_000 <= host.get("common.cycles") - before <= 100_005

    play(scenario, SETUPS[0])


@pytest.mark.parametrize("size", [(1, 1), (1, 4), (4, 1), (2, 2)])
def test_the_narrowest_frames(size):
    def scenario(host):
        host.load(adder.image())
        host.set("common.width", size[0])
        host.set("common.height", size[1])
        frames = np.random.default_rng(0).integers(0, 256, (5, size[1], size[0], 3), np.uint8)
        assert [p.tolist() for p in host.classify(frames)] == adder.packets_for(frames)
        assert host.take_errors() == []

    play(scenario)
