import cocotb

from lanner_hw.neue.watchdog import Watchdog
from lanner_tb.bench import run_bench, start
from tests.hw.neue.blocks import pulse, step


def test_watchdog():
    run_bench(Watchdog(), __name__)


@cocotb.test()
async def it_expires_after_the_timeout_and_counts_only_while_running(dut):
    await start(dut)
    for timeout in (0, 2, 3, 4, 9):
        await pulse(dut, "restart", timeout=timeout, running=0)
        await step(dut, 5)
        for _ in range(1 << timeout):
            await step(dut, running=1)
            assert not dut.expired.value
        await step(dut)
        assert dut.expired.value
