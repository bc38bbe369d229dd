import random

import cocotb
import pytest
from cocotb.triggers import FallingEdge

from lanner_hw.neue.shapes import write_shape
from lanner_hw.neue.t_buffer import TBuffer
from lanner_tb.bench import parameters, start
from tests.hw.neue.blocks import SMALL, answer, layer, offer, pulse, put, step, watch
from tests.support.gated import run_gated


@pytest.mark.parametrize("depth", [2, 128], ids=["flip-flops", "bank"])
def test_t_buffer(depth):
    build = SMALL.changed({"t_buffer_depth": depth})
    run_gated(TBuffer(build), __name__, parameters={"held": build.kept_sums})


@cocotb.test()
@cocotb.parametrize(extra=[-1, 0, 1, 30])
async def sums_come_back_in_order(dut, extra):
    await start(dut)
    held = parameters()["held"]
    count, memory = held + extra, {}

    async def play_memory():
        while True:
            await FallingEdge(dut.clk)
            dut.spill_ready.value = not dut.recall_valid.value
            await step(dut)
            if dut.spill_valid.value and dut.spill_ready.value:
                write = write_shape(SMALL).from_bits(int(dut.spill_payload.value))
                assert write.half and write.flush
                memory[write.address] = write.data

    async def recall(wanted):
        async def check(total):
            await step(dut, 3)
            assert dut.partial.value == total

        for total in wanted:
            await pulse(dut, "resume")
            cocotb.start_soon(check(total))
            await step(dut, random.choice([1, 1, 2]))
        await step(dut, 4)

    answer(dut, "recall_valid", "recall_address", "half", 3, lambda address: memory[address])
    await pulse(dut, "start", layer=layer(suspend=1, spill=800 - 4 * held))
    cocotb.start_soon(play_memory())
    spills = watch(dut, "spill_valid spill_ready")
    before = []
    for storing in (count, count, 0):
        await pulse(dut, "start")
        reading = cocotb.start_soon(recall(before))
        await step(dut, 6)
        before = [random.getrandbits(30) for _ in range(storing)]
        for total in before:
            await offer(dut, "i", 0, value=total)
            await step(dut, random.choice([2, 2, 3]))
        await reading
    assert len(spills) == 2 * max(extra, 0)
    assert sorted(memory) == [800 + 4 * n for n in range(extra)]


@cocotb.test()
async def pooling_reads_one_lane_while_it_writes_another(dut):
    await start(dut)
    await pulse(dut, "start", layer=layer(pooled=1))
    lanes, kept, due = SMALL.paired_lanes, {}, None
    for turn in range(5 * lanes):
        read, written, data = (turn + 3) % lanes, turn % lanes, random.getrandbits(19)
        put(dut, running_read_valid=read in kept, running_read_address=read)
        await step(
            dut, running_write_valid=1, running_write_address=written, running_write_data=data
        )
        assert due is None or dut.running_value.value == due
        kept[written], due = data, kept.get(read)
