"""The C driver's calls for scores, the camera and power, on real cores."""

import ctypes
import re
from ctypes import byref, c_bool, c_int, c_size_t, c_uint8, c_uint16, c_uint32

import numpy as np
import pytest

from lanner.bundle.packet_layout import longest_packet, node_table
from lanner_model import kinds
from lanner_model.golden import sapphire
from lanner_model.golden.camera import frames_for
from lanner_spec.camera import FORMATS, Camera, Source
from lanner_spec.neue.formats import SCORE_ONE
from lanner_spec.registers import shell_fields
from lanner_spec.streams import NOT_FOUND, REPEATED_BIT
from lanner_tb.camera import raw_beats
from lanner_tb.cores.sapphire import detectors
from lanner_tb.cores.table import NEUE
from lanner_tb.design import core_design
from lanner_tb.host import Host
from lanner_tb.native import NativeTransport, build_native
from lanner_tb.regress.power import ASLEEP
from lanner_tb.regress.suite import always_on_build
from tests.support.driver import Driver, buffer
from tests.support.system_models import system_case

BUILD = always_on_build(NEUE, 0)
MODEL, IMAGES = NEUE.tiny(0, 8)
WIDTH, HEIGHT = MODEL.size
NO_SCORE = -(2**31)
COUNTED, POLLED = 1, 2
SAPPHIRE_CORE, SYSTEM_CORE = 2, 3


class CameraSettings(ctypes.Structure):
    _fields_ = (
        *(("source", c_int), ("format", c_int)),
        *((name, c_uint16) for name in ("width", "height", "left", "top", "across", "down")),
        *(("skip", c_uint8), ("live", c_bool), ("vsync_low", c_bool)),
    )


def code(name):
    return FORMATS[name].encoding | FORMATS[name].order << 4


def settings(camera, source=Source.STREAM, **more):
    crop = camera.crop or (0, 0, 0, 0)
    return byref(CameraSettings(source, code(camera.format), *camera.size, *crop, **more))


@pytest.fixture
def driver(compiled):
    with NativeTransport(build_native(core_design(BUILD))) as pins:
        host = Host(pins, "neue")
        host.fields = host.fields | shell_fields(BUILD)
        host.load(kinds.compile_model(MODEL, BUILD))
        driver = Driver(compiled, host)
        driver.device.max_polls = 100_000
        yield driver


def class_scores(driver, model, packet):
    nodes = np.array([*(word for node in node_table(model) for word in node), 0], np.uint16)
    scores = np.zeros(len(model.classes), np.int32)
    return driver.call("class_scores", *buffer(packet), buffer(nodes)[0], *buffer(scores)), scores


def object_scores(driver, packet, objects):
    fired, scores = c_uint32(), np.zeros(objects, np.int32)
    status = driver.call("object_scores", *buffer(packet), byref(fired), *buffer(scores))
    return status, fired.value, scores.tolist()


@pytest.mark.parametrize("objects", [1, 2, 16])
def test_each_objects_score_is_the_golden_models(driver, objects):
    model = detectors.random_model(objects=objects, kernel="linear")
    driver.device.core = SAPPHIRE_CORE
    for image in detectors.random_frames(0, 4, model.size):
        (frame,) = sapphire.run(model, image[None])
        (each,) = sapphire.expected(model, image[None])
        fired = sum(int(bit) << number for number, bit in enumerate(frame.fired))
        assert len(each.packet) == longest_packet(model)
        assert object_scores(driver, each.packet, objects) == ("OK", fired, frame.scores.tolist())
        assert object_scores(driver, each.packet, objects + 1)[0] == "BAD_VALUE"


@pytest.mark.parametrize("seed", range(12))
def test_the_highest_class_score_is_the_golden_models_answer(driver, seed):
    case = NEUE.case(NEUE.small_build, seed)
    kind = kinds.kind_of(case.model)
    answers = zip(*kind.predict(case.model, case.images), strict=True)
    for (label, score), each in zip(answers, kind.expected(case.model, case.images), strict=True):
        assert len(each.packet) <= longest_packet(case.model)
        status, scores = class_scores(driver, case.model, each.packet)
        assert status == "OK"
        if label >= 0:
            assert scores[label] == scores.max() == score * SCORE_ONE


def test_a_systems_packet_gives_both_kinds_of_score(driver):
    model, frames = system_case()
    driver.device.core = SYSTEM_CORE
    labels, tree_scores = kinds.kind_of(model).predict(model, frames)
    _, detector_scores = kinds.kind_of(model.sapphire).predict(model.sapphire, frames)
    for frame, each in enumerate(kinds.kind_of(model).expected(model, frames)):
        assert len(each.packet) <= longest_packet(model)
        kept = labels[frame] != model.dropped
        assert object_scores(driver, each.packet, 1) == (
            "OK",
            kept,
            [detector_scores[frame] * 65536],
        )
        status, scores = class_scores(driver, model, each.packet)
        if labels[frame] == model.dropped:
            assert (status, set(scores)) == ("NO_SCORES", {NO_SCORE})
        elif labels[frame] >= 0:
            assert (status, scores[labels[frame]]) == ("OK", tree_scores[frame] * SCORE_ONE)


def test_a_packet_with_no_scores_gives_none(driver):
    (whole,) = (each.packet for each in kinds.kind_of(MODEL).expected(MODEL, IMAGES[:1]))
    assert class_scores(driver, MODEL, whole[:1] | 1 << REPEATED_BIT)[0] == "NO_SCORES"
    assert class_scores(driver, MODEL, whole | np.uint32(1 << 16))[0] == "BAD_FRAME"
    assert class_scores(driver, MODEL, whole[:1])[0] == "BAD_VALUE"
    assert class_scores(driver, MODEL, whole[-2:] & np.uint32(0xFFF00000))[0] == "BAD_VALUE"
    assert object_scores(driver, whole, 1)[0] == "WRONG_CORE"


def test_the_header_names_every_pixel_format(compiled):
    named = re.findall(r"LANNER_(\w+) = (0x\d\d)\b", (compiled / "lanner.h").read_text())
    assert {name.lower(): int(value, 0) for name, value in named} == {n: code(n) for n in FORMATS}


@pytest.mark.parametrize("name", ["grbg", "rgb565le", "uyvy", "gbr"])
def test_a_cameras_frames_are_written_cropped_and_scaled_while_the_core_sleeps(driver, name):
    camera = Camera((2 * WIDTH + 6, 2 * HEIGHT + 3), name, (3, 1, 2 * WIDTH + 1, 2 * HEIGHT))
    shape = (2, *camera.size[::-1], camera.encoding.bytes)
    raw = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert driver.call("set_camera", settings(camera)) == "OK"
    assert driver.call("set_streams", COUNTED | POLLED) == "OK"
    assert driver.call("set_power_saving", True) == "OK"
    wanted = kinds.kind_of(MODEL).expected(MODEL, frames_for(camera, raw, MODEL.size))
    for frame, each in zip(raw, wanted, strict=True):
        driver.host.pins.idle(ASLEEP)
        assert driver.call("write_frame", *buffer(frame)) == "OK"
        assert driver.read_packet()[1].tolist() == each.packet.tolist()
    assert driver.host.get("power.enable")
    assert driver.call("set_camera", None) == driver.call("write_frame", *buffer(IMAGES[0])) == "OK"


def test_every_camera_setting_reaches_its_register(driver):
    camera = Camera((320, 240), "yvyu")
    more = {"skip": 9, "live": True, "vsync_low": True}
    assert driver.call("set_camera", settings(camera, Source.DVP, **more)) == "OK"
    wanted = camera.registers | {f"camera.control.{key}": value for key, value in more.items()}
    wanted["camera.control.source"] = Source.DVP
    assert {name: driver.host.get(name) for name in wanted} == wanted


@pytest.mark.parametrize(
    "values",
    [
        (Source.DIRECT, code("rgb"), 320, 240),
        (Source.DVP, code("rgb"), WIDTH - 1, 240),
        (Source.DVP, code("rgb"), 320, 128 * HEIGHT),
        (Source.DVP, code("rgb"), 4096, 240, 0, 0, 320),
        (Source.DVP, code("rgb"), 320, 240, 320),
        (Source.DVP, code("rgb"), 320, 240, 0, 1, 320, 240),
        (Source.DVP, code("uyvy"), 321, 240),
    ],
)
def test_a_camera_that_cannot_give_the_models_frames_is_refused(driver, values):
    assert driver.call("set_camera", byref(CameraSettings(*values))) == "BAD_VALUE"
    assert driver.host.get("camera.sensor.width") == 0


def test_only_a_watched_label_wakes_the_host_and_recovery_clears_every_cause(driver):
    pins = driver.host.pins
    labels, _ = kinds.kind_of(MODEL).predict(MODEL, IMAGES)
    chosen = np.array([labels.max()], np.uint16)
    assert len(set(labels)) > 1
    assert driver.call("watch", *buffer(np.array([0, NOT_FOUND], np.uint16)), False) == "BAD_VALUE"
    assert driver.call("watch", *buffer(chosen), False) == "OK"
    for image, label in zip(IMAGES, labels, strict=True):
        driver.host.classify(image[None])
        pins.idle(4)
        assert pins.irq == (label == chosen[0]) == driver.get("take_events", c_uint32)[1] & 1

    driver.host.classify(IMAGES[[labels.argmax()]])
    assert driver.call("set_camera", settings(Camera(MODEL.size, "rgb"))) == "OK"
    assert driver.call("enable_interrupt", True, True) == "OK"
    pins.exchange(np.delete(raw_beats(IMAGES[:1]), 1), 0, 1000)
    pins.idle(100)
    assert driver.host.get("camera.error.shape") and pins.irq
    assert driver.get("dropped_frames", c_uint32) == ("OK", 1)
    assert driver.load(kinds.compile_model(MODEL, BUILD).words(), "recover") == "OK"
    assert not pins.irq
    assert driver.call("set_streams", POLLED) == "OK"
    assert driver.call("watch", None, c_size_t(0), True) == "WRONG_MODE"


def test_an_unchanged_frame_repeats_the_answer_until_the_gate_is_off(driver):
    def repeated():
        packets = driver.host.pins.exchange(raw_beats(IMAGES[[0, 0, 0]]), 3, 100_000)
        return [packet[0] >> REPEATED_BIT & 1 for packet in packets]

    assert driver.call("set_camera", settings(Camera(MODEL.size, "rgb"))) == "OK"
    assert driver.call("set_change_gate", 8, 0) == "BAD_VALUE"
    assert driver.call("set_change_gate", 8, 2) == "OK"
    assert repeated() == [0, 1, 0]
    assert driver.call("set_change_gate", 0, 0) == "OK"
    assert repeated() == [0, 0, 0]
