import random

import cocotb

from lanner_hw.bus.engine import LOAD
from lanner_hw.neue.table import Table
from lanner_spec.neue.layout import HEADER_AT, TABLE_AT, WEIGHTS_AT
from lanner_tb.bench import send, start
from tests.hw.neue.blocks import SMALL, bits, offer, step, watch
from tests.support.gated import run_gated


def test_table():
    run_gated(Table(SMALL), __name__)


@cocotb.test()
async def each_word_reaches_its_own_memory(dut):
    await start(dut)
    weights, strays = watch(dut, "weights_valid", "weights_address"), watch(dut, "stray")
    halves, last_weight = 2 * SMALL.table.depth, SMALL.weights.depth - 1
    words = {TABLE_AT + n: random.getrandbits(32) for n in range(halves)}
    words |= {HEADER_AT: 0x12345678, HEADER_AT + 1: 5, WEIGHTS_AT: 1, last_weight: 2}
    outside = (last_weight + 1, TABLE_AT - 1, TABLE_AT + halves, HEADER_AT + 2, 1 << 23)
    words |= dict.fromkeys(outside, 0)
    await send(dut, "load", [bits(LOAD, address=at, data=data) for at, data in words.items()])
    await step(dut, 3)
    assert (weights, len(strays)) == ([(0,), (last_weight,)], len(outside))
    assert dut.header.value == 0x512345678
    for address in range(SMALL.table.depth):
        await offer(dut, "read", 0, address=address)
        await step(dut, 2)
        low = TABLE_AT + 2 * address
        assert dut.entry.value == words[low] | words[low + 1] << 32
