import gc
import random

import cocotb
import pytest
from cocotb.triggers import ClockCycles

from lanner_hw.lib.ram_fifo import RamFifo
from lanner_tb import bench


def test_ram_fifo():
    bench.run_bench(RamFifo(12, 8), __name__)


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
def test_depth_must_be_a_power_of_two():
    with pytest.raises(ValueError, match="power of two"):
        RamFifo(8, 12)
    gc.collect()


@cocotb.test()
async def keeps_order_through_full_and_empty(dut):
    await bench.start(dut)
    for gaps, stalls in ((0, 0), (0.7, 0.1), (0.1, 0.7)):
        values = [random.getrandbits(12) for _ in range(100)]
        cocotb.start_soon(bench.send(dut, "i", values, gaps=gaps))
        await ClockCycles(dut.clk, 100)
        assert (dut.level.value, dut.i_ready.value) == (8, 0)
        assert await bench.receive(dut, "o", len(values), stalls=stalls) == values
        await bench.expect_silence(dut, "o")
        assert dut.level.value == 0
