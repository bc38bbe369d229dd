"""A cocotb test: a queue keeps order, loses nothing, and passes one value per cycle."""

import random

import cocotb
from cocotb.simtime import get_sim_time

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
