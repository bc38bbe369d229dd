"""The framer on well-formed frames. The regression and the formal proofs have the faults."""

import cocotb
import pytest
from amaranth.lib import data
from cocotb.simtime import get_sim_time

from lanner_hw.bus.engine import PIXEL
from lanner_hw.bus.framer import BEAT, Framer
from lanner_tb import bench
from lanner_tb.simulate import PERIOD_NS
from tests.support.gated import run_gated


@pytest.mark.parametrize("registered", [False, True])
def test_framer(registered):
    run_gated(Framer(registered=registered), __name__)


@cocotb.test()
async def frames_back_to_back_never_wait(dut):
    await bench.start(dut)
    dut.loaded.value = 1
    for width, height in ((1, 1), (2, 9), (17, 2), (8, 1), (1, 7)):
        dut.width.value, dut.height.value = width, height
        area = width * height
        ends = [(n, n % width == width - 1, n == area - 1) for n in range(area)] * 3
        beats = [BEAT.const({"rgb": n, "first": not n, "last": last}) for n, last, _ in ends]
        receiver = cocotb.start_soon(bench.receive(dut, "o", len(beats), stalls=0))
        began = get_sim_time("ns")
        await bench.send(dut, "i", [beat.as_bits() for beat in beats], gaps=0)
        assert get_sim_time("ns") - began == len(beats) * PERIOD_NS
        got = [data.Const(PIXEL, bits) for bits in await receiver]
        assert [(pixel.r, pixel.line_end, pixel.frame_end) for pixel in got] == ends
