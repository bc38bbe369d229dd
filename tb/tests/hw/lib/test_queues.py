"""The stream queues keep order, lose nothing, and run at one value per cycle."""

import random

import cocotb
import pytest
from cocotb.simtime import get_sim_time

from lanner_hw.lib.fifo import Fifo
from lanner_hw.lib.skid import Skid
from lanner_tb import bench
from lanner_tb.simulate import PERIOD_NS


@cocotb.test()
@cocotb.parametrize(gaps=[0, 0.6], stalls=[0, 0.6])
async def in_order(dut, gaps, stalls):
    await bench.start(dut)
    values = [random.getrandbits(9) for _ in range(200)]
    began = get_sim_time("ns")
    cocotb.start_soon(bench.send(dut, "i", values, gaps=gaps))
    assert await bench.receive(dut, "o", len(values), stalls=stalls) == values
    if not gaps and not stalls:
        assert get_sim_time("ns") - began == PERIOD_NS * (len(values) + 1)
    await bench.expect_silence(dut, "o")


@pytest.mark.parametrize("depth", [2, 5])
def test_fifo(depth):
    bench.run_bench(Fifo(9, depth), __name__)


def test_skid():
    bench.run_bench(Skid(9), __name__)
