import random

import cocotb
import pytest

from lanner_hw.lib.banks import Banks
from lanner_spec.store import Store
from lanner_tb.bench import parameters, run_bench, start
from tests.hw.neue.blocks import step


@pytest.mark.parametrize(("depth", "banks"), [(896, 4), (1664, 7), (128, 1), (12, 0)])
def test_banks(depth, banks):
    store = Store(depth, 64, bank_kib=2)
    assert len(store.banks) == banks
    run_bench(Banks(store, lane_bits=32), __name__, parameters={"depth": depth})


@cocotb.test()
async def every_word_is_its_own_and_a_read_is_held(dut):
    await start(dut)
    words = [random.getrandbits(64) for _ in range(parameters()["depth"])]
    for address, word in enumerate(words):
        await step(dut, en=1, we=3, addr=address, wdata=word)
    for address in random.sample(range(len(words)), len(words)):
        await step(dut, en=1, we=0, addr=address)
        wanted, other, half = words[address], random.randrange(len(words)), random.randrange(2)
        word, enabled = random.getrandbits(64), random.randrange(2)
        await step(dut, en=enabled, we=1 << half, addr=other, wdata=word)
        words[other] ^= (words[other] ^ word) & enabled * 0xFFFFFFFF << 32 * half
        assert dut.rdata.value == wanted
        await step(dut, en=0)
        assert dut.rdata.value == wanted
