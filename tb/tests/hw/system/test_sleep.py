"""NeuE stays awake for a fixed time after the last call for it, and no longer."""

import random

import cocotb
from cocotb.triggers import RisingEdge

from lanner_hw.system.sleep import LINGER_CYCLES, Sleep
from lanner_tb import bench


@cocotb.test()
async def running_lingers_after_each_wake(dut):
    await bench.start(dut)
    asleep, wakes = 0, []
    for cycle in range(3000):
        dut.wake.value = wake = cycle == 0 or random.random() < 0.04
        await RisingEdge(dut.clk)
        if cycle >= 2:
            assert bool(dut.running.value) == any(wakes[-LINGER_CYCLES - 1 : -1])
        asleep += not dut.running.value
        wakes.append(wake)
    assert 500 < asleep < 2500


def test_sleep():
    bench.run_bench(Sleep(gated=True), __name__)
