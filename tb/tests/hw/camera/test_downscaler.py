"""The downscaler, on its exported Verilog."""

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles
from cocotb.utils import get_sim_time

from lanner_hw.camera.downscaler import Downscaler
from lanner_hw.camera.ports import SIZE
from lanner_model.ops.downscale import downscale
from lanner_tb import bench
from lanner_tb.simulate import PERIOD_NS


def beats(frames):
    words = frames @ (1, 1 << 8, 1 << 16)
    words[:, :, -1] |= 1 << 24
    words[:, -1, -1] |= 1 << 25
    return words.ravel().tolist()


async def resize(dut, frame, thumbnail):
    for port, (width, height) in ((dut.frame, frame), (dut.thumbnail, thumbnail)):
        port.value = SIZE.const({"width": width, "height": height}).as_bits()
    await ClockCycles(dut.clk, 2)


async def check(dut, frames, size, pauses):
    await resize(dut, frames.shape[2:0:-1], size)
    sending = cocotb.start_soon(bench.send(dut, "i", beats(frames), gaps=pauses))
    want = beats(downscale(frames, size))
    assert await bench.receive(dut, "o", len(want), stalls=pauses) == want, (frames.shape, size)
    await sending
    await bench.expect_silence(dut, "o")


@cocotb.test()
async def any_sizes_back_to_back(dut):
    await bench.start(dut)
    rng = np.random.default_rng(0)
    for k in range(25):
        frame = rng.integers(1, 20, 2)
        size = rng.integers(1, frame + 1).tolist() if k else frame.tolist()
        await check(dut, rng.integers(0, 256, (2, *frame[::-1], 3), np.uint8), size, k % 3 / 3)


@cocotb.test()
async def limits(dut):
    await bench.start(dut)
    rng = np.random.default_rng(0)
    await check(dut, np.full((1, 127, 127, 3), 255, np.uint8), (1, 1), 0)
    await check(dut, rng.integers(0, 256, (1, 1, 4095, 3), np.uint8), (32, 1), 0)
    await check(dut, rng.integers(0, 256, (1, 2, 300, 3), np.uint8), (255, 1), 0)


@cocotb.test()
async def boxes_twelve_wide_never_stall_the_camera(dut):
    await bench.start(dut)
    await resize(dut, (240, 4), (20, 2))
    dut.o_ready.value = 1
    began = get_sim_time("ns")
    await bench.send(dut, "i", beats(np.zeros((2, 4, 240, 3), np.uint8)), gaps=0)
    assert get_sim_time("ns") - began == 2 * 4 * 240 * PERIOD_NS


@cocotb.test()
async def sizes_that_do_not_fit_give_nothing_and_leave_nothing_behind(dut):
    await bench.start(dut)
    for frame, size in (((3, 3), (4, 2)), ((128, 2), (1, 2)), ((4, 4), (0, 0))):
        await resize(dut, frame, size)
        await bench.send(dut, "i", beats(np.ones((1, *frame[::-1], 3), np.uint8)))
        assert not dut.fit.value
        await bench.expect_silence(dut, "o")
    await check(dut, np.arange(90, dtype=np.uint8).reshape(1, 5, 6, 3), (4, 2), 0.3)


def test_downscaler():
    bench.run_bench(Downscaler(side_bits=8), __name__)
