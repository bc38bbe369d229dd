import random

import cocotb

from lanner_hw.neue.packet import Packet
from lanner_tb.bench import expect_silence, receive, start
from tests.hw.neue.blocks import SMALL, answer, jitter, pulse, watch
from tests.support.gated import run_gated


def test_packet():
    run_gated(Packet(SMALL), __name__)


@cocotb.test()
async def the_label_leads_the_log(dut):
    await start(dut)
    log = [random.getrandbits(32) for _ in range(20)]
    answer(dut, "read_valid read_ready", "read_payload", "half", 3, lambda at: log[at // 4])
    jitter(dut, "read_ready")
    sent = watch(dut, "sent")
    cases = [(20, 0, 0, 0x00123), (1, 1, 0, 0x10123), (0, 0, 1, 0x2FFFF), (3, 1, 1, 0x3FFFF)]
    for logged, bad, fault, first in cases:
        for _ in range(logged):
            await pulse(dut, "logging")
        await pulse(dut, "start", label=0x123, bad=bad, fault=fault)
        words = [first, *log[:logged]]
        words[-1] |= 1 << 32
        assert await receive(dut, "o", len(words)) == words
        await expect_silence(dut, "o", 8)
    assert len(sent) == len(cases)
