import random

import cocotb
from cocotb.utils import get_sim_time

from lanner_hw.neue.input_fifo import InputFifo
from lanner_hw.neue.shapes import INPUTS, READ_LATENCY, read_shape
from lanner_tb.bench import expect_silence, receive, send, start
from lanner_tb.simulate import PERIOD_NS
from tests.hw.neue.blocks import SMALL, answer, bits, jitter, watch
from tests.support.gated import run_gated

GRANTED = "read_valid read_ready"


def test_input_fifo():
    run_gated(InputFifo(SMALL), __name__)


async def pass_words(dut, count, gaps):
    memory = [random.getrandbits(64) for _ in range(256)]
    answer(dut, GRANTED, "read_payload", "data", READ_LATENCY, memory.__getitem__)
    reads = watch(dut, GRANTED, "read_payload")
    asked = [
        (random.randrange(256), {"index": n, "padding": n % 7 == 0, "fill": n % 11 == 0})
        for n in range(count)
    ]
    payloads = [bits(read_shape(SMALL), word=word, tag=tag) for word, tag in asked]
    cocotb.start_soon(send(dut, "i", payloads, gaps=gaps))
    real = []
    for (word, tag), got in zip(asked, await receive(dut, "o", count, stalls=gaps), strict=True):
        assert INPUTS.from_bits(got).tag == INPUTS.const({"tag": tag}).tag
        if not tag["padding"] and not tag["fill"]:
            assert got % (1 << 64) == memory[word]
            real.append((word,))
    assert reads == real


@cocotb.test()
async def words_keep_their_tags_under_stalls(dut):
    await start(dut)
    jitter(dut, "read_ready")
    await pass_words(dut, 400, gaps=0.4)
    await expect_silence(dut, "o")


@cocotb.test()
async def a_word_passes_in_every_cycle(dut):
    await start(dut)
    dut.read_ready.value = 1
    began = get_sim_time("ns")
    await pass_words(dut, 100, gaps=0)
    assert (get_sim_time("ns") - began) / PERIOD_NS == 100 + 3
