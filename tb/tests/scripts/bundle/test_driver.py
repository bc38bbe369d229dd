"""The C driver on the Verilated bus shell of a core."""

from ctypes import c_size_t, c_uint16, c_uint32

import numpy as np
import pytest

from lanner_tb.host import Host
from lanner_tb.native import NativeTransport, build_native
from lanner_tb.tools import run_tool
from lanner_tb.transport import beats_of
from tests.hw.shell import adder_engine as adder
from tests.support.driver import READ, Driver, buffer

WORDS = adder.image().words()
COUNTED, POLLED = 1, 2


class AdderDriver(Driver):
    def load(self, words=WORDS, how="load"):
        return super().load(words, how)

    def assert_works(self):
        frames = adder.frames(1)
        self.host.classify(frames)
        assert self.get("wait_result", c_uint16) == ("OK", adder.packets_for(frames)[0][0])


@pytest.fixture
def driver(compiled):
    with NativeTransport(build_native(adder.design()), stress=1) as pins:
        yield AdderDriver(compiled, Host(pins, "sapphire"))


def test_it_needs_no_library_and_so_no_heap(compiled):
    needed = run_tool(["nm", "-u", "lanner.so"], cwd=compiled).split()
    assert set(needed) <= {"U", "__stack_chk_fail", "_GLOBAL_OFFSET_TABLE_"}


def test_identify_load_classify_and_count(driver):
    assert (driver.device.core, driver.device.build) == (2, adder.BUILD.build_id)
    assert driver.get("wait_result", c_uint16)[0] == "NO_MODEL"
    assert driver.load() == "OK"
    driver.assert_works()
    assert driver.get("wait_result", c_uint16)[0] == "TIMED_OUT"
    frames = driver.host.fields["common.frames"].address
    assert driver.get("read_counter", c_uint32, frames) == ("OK", 1)
    assert driver.call("clear_counters") == "OK"
    assert driver.get("read_counter", c_uint32, frames) == ("OK", 0)


@pytest.mark.parametrize("word", [0, 0xFFFFFFFF, 0x4C4E0202, 0x4C4E0107])
def test_other_hardware_is_not_taken_for_a_core(driver, word):
    def read(context, offset, value):
        value[0] = word
        return 0

    assert driver.call("open", READ(read), driver.callbacks[1], None) == "NO_CORE"


def test_settings_reach_their_registers_and_only_those_of_this_core(driver):
    assert driver.call("set_threshold", -5) == "OK"
    assert driver.host.get("sapphire.threshold") == 2**32 - 5
    assert driver.call("set_vectors_address", 0x1200) == "OK"
    assert driver.call("set_vectors_address", 0x1210) == "BAD_VALUE"
    assert driver.host.get("sapphire.base") == 0x12
    assert driver.call("set_delta", 5) == "WRONG_CORE"
    assert driver.get("read_counter", c_uint32, 0x110)[0] == "WRONG_CORE"
    assert driver.get("take_errors", c_uint32) == ("OK", 0)


def test_a_bad_image_is_refused_and_the_old_model_lives_on(driver):
    assert driver.load() == "OK"
    other = adder.image(adder.BUILD.changed({"svm_lanes": 1}))
    assert driver.load(other.words()) == "WRONG_BUILD"
    for length in range(len(WORDS)):
        assert driver.load(WORDS[:length].copy()) == "BAD_IMAGE"
    assert driver.load(np.append(WORDS, WORDS[:1])) == "BAD_IMAGE"
    for bit in range(32 * len(WORDS)):
        damaged = WORDS.copy()
        damaged[bit // 32] ^= 1 << bit % 32
        assert driver.load(damaged, "recover" if bit % 2 else "load") == "BAD_IMAGE"
    swapped = WORDS.copy()
    swapped[[-9, -10]] = WORDS[[-10, -9]]
    assert driver.load(swapped) == "BAD_IMAGE"
    driver.assert_works()


def test_a_malformed_frame_is_reported_and_raises_the_interrupt(driver):
    assert driver.load() == "OK"
    assert driver.call("enable_interrupt", False, True) == "OK"
    driver.host.pins.exchange(beats_of(adder.frames(1))[np.r_[0:2, 4:15]], 1, 1000)
    assert driver.get("wait_result", c_uint16) == ("BAD_FRAME", 0xFFFF)
    assert driver.host.pins.irq
    short = driver.host.fields["common.error.line_short"].mask
    assert driver.get("take_errors", c_uint32) == ("OK", short)
    driver.host.pins.idle(4)
    assert not driver.host.pins.irq
    driver.assert_works()


def test_a_camera_that_stops_in_a_frame_times_out_and_is_recovered_from(driver):
    assert driver.load() == "OK"
    driver.host.pins.exchange(beats_of(adder.frames(1))[:7], 0, 1000)
    assert driver.get("wait_result", c_uint16)[0] == "TIMED_OUT"
    assert driver.load() == "TIMED_OUT"
    assert driver.host.get("common.hold") == 0
    assert driver.load(how="recover") == "OK"
    driver.assert_works()
    assert driver.get("take_errors", c_uint32) == ("OK", 0)


def test_a_time_out_is_resumed_from_with_no_reload(driver):
    assert driver.call("resume") == "NO_MODEL"
    assert driver.load() == driver.call("set_threshold", 7) == "OK"
    assert driver.call("enable_interrupt", True, True) == "OK"
    pins, beats = driver.host.pins, beats_of(adder.frames(1))
    pins.exchange(beats[:7], 0, 1000)
    assert driver.get("wait_result", c_uint16)[0] == "TIMED_OUT"
    assert driver.call("resume") == "TIMED_OUT"  # Nothing takes the cut frame's result.
    pins.exchange(beats[7:], 1, 1000)
    assert driver.call("resume") == "OK"
    pins.idle(4)
    assert not pins.irq
    assert driver.host.get("sapphire.threshold") == 7
    driver.assert_works()


def test_a_mapped_core_is_read_and_written_in_place(driver):
    registers = np.zeros(1024, np.uint32)

    def word(name):
        return driver.host.fields[f"common.{name}"].address // 4

    for name in ("id.core", "build"):
        registers[word(name)] = driver.host.pins.read(4 * word(name))
    registers[word("status.loaded")] = 1
    assert driver.call("open_mapped", c_size_t(registers.ctypes.data)) == "OK"
    assert driver.load() == "OK"
    assert registers[word("load_data")] == WORDS[-1]


def test_a_bus_error_at_any_point_of_a_load_is_reported_and_recovered_from(driver):
    before = driver.accesses
    assert driver.load() == "OK"
    for step in range(1, driver.accesses - before + 1):
        driver.failing = driver.accesses + step
        assert driver.load() == "BUS_ERROR"
        assert driver.load(how="recover") == "OK"
        driver.assert_works()


def test_frames_and_whole_packets_go_through_registers(driver):
    frames = adder.frames(3)
    assert driver.call("write_frame", *buffer(frames[0])) == "NO_MODEL"
    assert driver.load() == "OK"
    assert driver.call("write_frame", *buffer(frames[0])) == "WRONG_MODE"
    assert driver.read_packet()[0] == "WRONG_MODE"
    assert driver.call("set_streams", 4) == "BAD_VALUE"
    assert driver.call("set_streams", COUNTED | POLLED) == "OK"
    assert driver.call("write_frame", *buffer(frames[:2])) == "BAD_VALUE"
    assert driver.read_packet()[0] == "TIMED_OUT"
    for frame, wanted in zip(frames, adder.packets_for(frames), strict=True):
        assert driver.call("write_frame", *buffer(frame)) == "OK"
        assert driver.call("write_frame", *buffer(frame)) == "TIMED_OUT"  # Its packet is unread.
        status, packet = driver.read_packet()
        assert (status, packet.tolist()) == ("OK", wanted)
    assert driver.get("take_errors", c_uint32) == ("OK", 0)


def test_a_packet_that_is_cut_short_leaves_the_next_one_whole(driver):
    frames = adder.frames(3)
    first, second, third = adder.packets_for(frames)
    assert driver.load() == driver.call("set_streams", COUNTED | POLLED) == "OK"
    assert driver.call("write_frame", *buffer(frames[0])) == "OK"
    status, packet = driver.read_packet(capacity=1)
    assert (status, packet.tolist()) == ("TOO_LONG", first[:1])
    assert driver.call("write_frame", *buffer(frames[1])) == "OK"
    assert driver.get("wait_result", c_uint16) == ("OK", second[0])
    assert driver.call("write_frame", *buffer(frames[2])) == "OK"
    assert driver.read_packet()[1].tolist() == third


def test_a_bus_error_in_a_written_frame_or_its_packet_is_resumed_from(driver):
    (frame,) = frames = adder.frames(1)
    assert driver.load() == driver.call("set_streams", COUNTED | POLLED) == "OK"

    def classify():
        status = driver.call("write_frame", *buffer(frame))
        driver.host.pins.idle(20)
        return driver.read_packet() if status == "OK" else (status, None)

    before = driver.accesses
    classify()
    for step in range(1, driver.accesses - before + 1):
        driver.failing = driver.accesses + step
        assert classify()[0] == "BUS_ERROR"
        assert driver.call("resume") == "OK"
        assert classify()[1].tolist() == adder.packets_for(frames)[0]


def test_a_build_with_no_camera_or_power_domains_says_so_with_no_bus_error(driver):
    assert driver.call("set_camera", None) == driver.call("set_power_saving", True) == "WRONG_CORE"
    assert driver.call("set_change_gate", 8, 50) == "WRONG_CORE"
    assert driver.call("watch", None, c_size_t(0), True) == "WRONG_CORE"
    assert driver.get("dropped_frames", c_uint32)[0] == "WRONG_CORE"
    assert driver.get("take_errors", c_uint32) == ("OK", 0)
