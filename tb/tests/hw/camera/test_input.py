"""A camera that is faster than the engine."""

import functools

from lanner_model import kinds
from lanner_model.golden.camera import frames_for
from lanner_spec.camera import Camera, Source
from lanner_spec.registers import shell_fields
from lanner_tb.camera import Timing, film
from lanner_tb.cores.neue.core import NEUE
from lanner_tb.cores.neue.trees import dense_model, random_images
from lanner_tb.design import core_design
from lanner_tb.regress.suite import always_on_build
from lanner_tb.run import Setup, run

BUILD, CAMERA = always_on_build(NEUE, 0), Camera((16, 16), "grey")
FRAME_CYCLES = 1000
"""Of the camera, at two cycles a pixel, with its blanking."""


def watch(host, model, raw):
    host.fields = host.fields | shell_fields(BUILD)
    host.load(kinds.compile_model(model, BUILD))
    host.classify(frames_for(CAMERA, raw[:1], model.size))
    engine_cycles = host.get("common.cycles")
    host.set_all(CAMERA.registers | {"camera.control.source": Source.DVP, "power.enable": 1})
    packets = film(host, list(raw), Timing(half_period_ns=10, blanking_cycles=0, line_gap=1))
    errors = host.take_errors() + ["shape"] * host.get("camera.error.shape")
    return engine_cycles, [each.tolist() for each in packets], host.get("camera.dropped"), errors


def test_three_times_too_fast_loses_only_whole_frames():
    raw = random_images(0, 24, CAMERA.size)[..., :1] | 1  # With no zero for the engine to skip.
    frames = frames_for(CAMERA, raw, CAMERA.size)
    model = dense_model(0, frames, widths=(40, 10))
    scenario = functools.partial(watch, model=model, raw=raw)
    cycles, packets, dropped, errors = run(core_design(BUILD), "neue", scenario, Setup("cocotb"))

    wanted = iter(each.packet.tolist() for each in kinds.kind_of(model).expected(model, frames))
    assert all(packet in wanted for packet in packets)
    assert (len(packets) + dropped, errors) == (len(raw), [])
    assert dropped >= len(raw) // 3
    assert len(packets) >= len(raw) * FRAME_CYCLES // cycles, "the engine is kept busy"
