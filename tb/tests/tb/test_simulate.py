"""A bench that fails, runs nothing or never ends is a failure."""

import cocotb
import pytest
from cocotb.triggers import Timer

from lanner_hw.lib.skid import Skid
from lanner_spec.errors import CheckError
from lanner_tb.bench import run_bench, start


@cocotb.test()
async def fails(dut):
    await start(dut)
    assert dut.o_valid.value == 1


@cocotb.test()
async def never_ends(dut):
    await start(dut)
    await Timer(1000, "sec")


@pytest.mark.parametrize(
    ("only", "cause", "timeout"),
    [("fails", "fails: ", 600), ("absent", "no cocotb test ran", 600), ("never", "timed out", 2)],
)
def test_it_fails(only, cause, timeout):
    with pytest.raises(CheckError, match=cause):
        run_bench(Skid(1), __name__, only=only, timeout=timeout)
