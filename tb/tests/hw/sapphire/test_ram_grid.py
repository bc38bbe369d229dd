"""A memory on a grid of RAMs."""

import random

import cocotb
import pytest
from cocotb.triggers import FallingEdge

from lanner_hw.sapphire.ram_grid import RamGrid
from lanner_spec.sapphire.banks import DEEPEST, Bank
from lanner_tb import bench


@pytest.mark.parametrize(("words", "bits"), [(2 * DEEPEST + 5, 70), (20, 12)])
def test_ram_grid(words, bits):
    bench.run_bench(RamGrid(Bank(words, bits)), __name__, parameters={"words": words})


@cocotb.test()
async def a_word_holds_until_the_next_read(dut):
    await bench.start(dut)
    words = bench.parameters()["words"]
    places = [row + low for row in range(0, words, DEEPEST) for low in (0, 4)]
    stored, shown = {}, None
    for _ in range(200):
        await FallingEdge(dut.clk)
        assert shown is None or dut.rdata.value == shown
        place, value = random.choice(places), random.getrandbits(len(dut.wdata))
        enabled, write = random.random() < 0.8, place not in stored or random.random() < 0.4
        dut.en.value, dut.we.value, dut.addr.value, dut.wdata.value = enabled, write, place, value
        if enabled and write:
            stored[place] = value
        elif enabled:
            shown = stored[place]
    assert len(stored) == len(places)
