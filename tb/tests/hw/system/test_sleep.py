"""The gated clock, in both simulators, with data crossing into its domain and back."""

import random

import cocotb
import pytest
from amaranth import ClockDomain, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from cocotb.triggers import RisingEdge

from lanner_hw.system.sleep import LINGER_CYCLES, Sleep
from lanner_tb import bench


class Twins(wiring.Component):
    """Sums a counter twice: on the gated clock, and on the main clock under `running`."""

    wake: In(1)
    running: Out(1)
    gated: Out(16)
    enabled: Out(16)

    def elaborate(self, platform):
        m = Module()
        m.submodules.sleep = sleep = Sleep(gated=True)
        m.domains.sleepy = domain = ClockDomain(local=True)
        m.d.comb += [domain.clk.eq(sleep.clock), domain.rst.eq(sleep.reset)]
        m.d.comb += [sleep.wake.eq(self.wake), self.running.eq(sleep.running)]
        time = Signal(16)
        m.d.sync += time.eq(time + 1)
        m.d.sleepy += self.gated.eq(self.enabled + time)
        with m.If(sleep.running):
            m.d.sync += self.enabled.eq(self.gated + time)
        return m


@cocotb.test()
async def a_gated_clock_acts_as_an_enable(dut):
    await bench.start(dut)
    asleep = quiet = 0
    for cycle in range(3000):
        wake, reset = random.random() < 0.04, cycle % 500 == 499
        dut.wake.value, dut.rst.value = wake, reset
        await RisingEdge(dut.clk)
        if dut.running.value:
            assert int(dut.gated.value) == int(dut.enabled.value)
            assert quiet <= LINGER_CYCLES + 1
        else:
            asleep += 1
        quiet = 0 if wake or reset else quiet + 1
    assert 500 < asleep < 2500


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
def test_sleep(simulator):
    bench.run_bench(Twins(), __name__, simulator=simulator)
