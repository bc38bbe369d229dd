"""The N-block, and the queue behind it."""

import random

import cocotb
import numpy as np
import pytest
from cocotb.triggers import ClockCycles, RisingEdge

from lanner_hw.sapphire.back.descriptor_queue import DescriptorQueue
from lanner_hw.sapphire.back.normalise import Normalise
from lanner_hw.sapphire.front.ports import DESCRIPTOR
from lanner_model.golden.sapphire.front import FrontResult
from lanner_model.golden.sapphire.normalise import descriptors
from lanner_model.models.sapphire import Normalisation
from lanner_spec.sapphire.banks import Bank
from lanner_spec.sapphire.build import SapphireBuild
from lanner_tb import bench
from tests.hw.sapphire.back.bench import load, pack, pulse, until, watch, words
from tests.support.gated import run_gated


@pytest.mark.parametrize("longest", [20, 256])
def test_normalise(longest):
    block = Normalise(SapphireBuild.preset(max_dimensions=longest))
    run_gated(block, __name__, parameters={"longest": longest}, only="every_mode")


@pytest.mark.parametrize("lanes", [1, 4])
def test_queue(lanes):
    block = DescriptorQueue(Bank(words=64 // lanes, bits=8 * lanes), burst=24)
    run_gated(block, __name__, parameters={"lanes": lanes}, only="queue_")


def hard_descriptors(rng, length):
    """All zeros, all at the limit, a lone smallest and largest value, and three contrasts."""
    lone = np.eye(length, dtype=int)
    random_rows = [rng.integers(0, top, length) for top in (4, 700, 65536)]
    return np.array([0 * lone[0], 0 * lone[0] + 65535, lone[0], lone[-1] * 65535, *random_rows])


@cocotb.test()
async def every_mode(dut):
    await bench.start(dut)
    rng, seen = np.random.default_rng(0), watch(dut, "o")
    for length, settings in (
        (bench.parameters()["longest"], Normalisation(4095)),
        (4, Normalisation(255, passes=4, position=True)),
        (12, Normalisation(600, passes=2, root=True)),
        (16, Normalisation(700, position=True, root=True)),
    ):
        await load(
            dut,
            last_element=length - 1,
            unit=settings.unit,
            last_pass=settings.passes - 1,
            root=settings.root,
            position=settings.position,
        )
        pooled = hard_descriptors(rng, length)
        places = rng.integers(0, 256, (len(pooled), 2), dtype=np.uint8)
        beats = [
            pack(DESCRIPTOR, value=value, last=n == length - 1, x=x, y=y)
            for row, (x, y) in zip(pooled, places, strict=True)
            for n, value in enumerate(row)
        ]
        # A frame with points, and one with none.
        seen.clear()
        dut.room.value = 0
        ends = [pack(DESCRIPTOR, frame_end=1)] * 2
        cocotb.start_soon(bench.send(dut, "i", beats + ends, gaps=0.2))
        await ClockCycles(dut.clk, 3 * length + 300)
        assert not seen and not dut.busy.value, "there was no room"
        dut.room.value = 1
        for _ in ends:
            await until(dut, "end_valid")
            await ClockCycles(dut.clk, 9)
            await pulse(dut, "end_ready")
            assert (
                seen
                == descriptors(settings, FrontResult(None, pooled, places, places[:, :0]))
                .ravel()
                .tolist()
            )
        await bench.expect_silence(dut, "end")
        assert not dut.active.value


@cocotb.test()
async def queue_keeps_its_promise_of_room(dut):
    await bench.start(dut)
    lanes = bench.parameters()["lanes"]
    values = np.array([random.getrandbits(8) for _ in range(24 * 12)], np.uint8)

    async def fill():
        for burst in values.reshape(-1, 24):
            await until(dut, "room")
            await bench.send(dut, "i", burst, gaps=0)
            await ClockCycles(dut.clk, 3)

    assert dut.empty.value
    cocotb.start_soon(fill())
    await ClockCycles(dut.clk, 200)
    assert not dut.room.value and not dut.empty.value
    got = await bench.receive(dut, "o", len(values) // lanes, stalls=0.8)
    assert got == words(values, 8 * lanes)
    await RisingEdge(dut.clk)
    assert dut.empty.value and dut.room.value
