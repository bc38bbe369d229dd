"""The C driver, compiled strictly, on the Verilated bus shell of a core."""

import ctypes
import re
from ctypes import CFUNCTYPE, POINTER, byref, c_int, c_size_t, c_uint16, c_uint32, c_void_p

import numpy as np
import pytest

from lanner.bundle.core_files import register_files
from lanner.bundle.render import write_files
from lanner_tb.host import Host
from lanner_tb.native import NativeTransport, build_native
from lanner_tb.tools import run_tool
from lanner_tb.transport import beats_of
from tests.hw.shell import adder_engine as adder

READ = CFUNCTYPE(c_int, c_void_p, c_uint32, POINTER(c_uint32))
WRITE = CFUNCTYPE(c_int, c_void_p, c_uint32, c_uint32)
WORDS = adder.image().words()


class Device(ctypes.Structure):
    _fields_ = (
        *(("read", READ), ("write", WRITE), ("context", c_void_p)),
        *(("max_polls", c_uint32), ("core", c_int), ("build", c_uint32)),
    )


class Driver:
    """Calls the driver on `host`'s core, and gives each status by its name."""

    def __init__(self, folder, host):
        self.host, self.device, self.accesses, self.failing = host, Device(), 0, None
        self.library = ctypes.CDLL(str(folder / "lanner.so"))
        header = (folder / "lanner.h").read_text()
        self.statuses = re.findall(r"^    LANNER_(\w+)", header, re.MULTILINE)
        self.callbacks = READ(self._read), WRITE(self._write)
        assert self.call("open", *self.callbacks, None) == "OK"
        self.device.max_polls = 50

    def _fails(self):
        self.accesses += 1
        return self.accesses == self.failing

    def _read(self, context, offset, value):
        word = None if self._fails() else self.host.pins.read(offset)
        value[0] = word or 0
        return word is None

    def _write(self, context, offset, value):
        return self._fails() or not self.host.pins.write(offset, np.array([value], np.uint32))

    def call(self, name, *arguments):
        return self.statuses[
            getattr(self.library, f"lanner_{name}")(byref(self.device), *arguments)
        ]

    def load(self, words=WORDS, how="load"):
        return self.call(how, c_void_p(words.ctypes.data), c_size_t(len(words)))

    def get(self, name, kind, *arguments):
        value = kind()
        return self.call(name, *arguments, byref(value)), value.value

    def assert_works(self):
        frames = adder.frames(1)
        self.host.classify(frames)
        assert self.get("wait_result", c_uint16) == ("OK", adder.packets_for(frames)[0][0])


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    write_files(folder, register_files("sapphire"))
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-O2"]
    run_tool(["cc", *strict, "-c", "-fPIC", "lanner.c"], cwd=folder / "driver")
    run_tool(["cc", "-shared", "-o", "lanner.so", "lanner.o"], cwd=folder / "driver")
    return folder / "driver"


@pytest.fixture
def driver(compiled):
    with NativeTransport(build_native(adder.design()), stress=1) as pins:
        yield Driver(compiled, Host(pins, "sapphire"))


def test_it_needs_no_library_and_so_no_heap(compiled):
    needed = run_tool(["nm", "-u", "lanner.o"], cwd=compiled).split()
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
