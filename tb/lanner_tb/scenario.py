"""The cocotb test that plays a scenario of `lanner_tb.run`."""

import os
import pickle
import traceback
from pathlib import Path

import cocotb
from cocotb.task import bridge
from cocotb.triggers import ClockCycles

from lanner_spec.cores import build_class
from lanner_spec.errors import CheckError
from lanner_tb.cocotb_transport import CocotbTransport
from lanner_tb.harness_buses import HarnessBuses
from lanner_tb.host import Host
from lanner_tb.run import JOB_VARIABLE
from lanner_tb.simulate import Dut


@cocotb.test()
async def play(dut: Dut) -> None:
    """Replace the job file with the scenario's result, or with the error that it raised."""
    job = Path(os.environ[JOB_VARIABLE])
    scenario, core, stress = pickle.loads(job.read_bytes())
    await ClockCycles(dut.clk, 2)  # the harness starts in reset, which makes the pins known
    buses = HarnessBuses(dut, stress)
    buses.frames_at_once = build_class(core).frames_at_once
    await buses.reset()
    try:
        result = await bridge(lambda: scenario(Host(CocotbTransport(buses), core)))()
    except Exception as error:
        error.add_note(traceback.format_exc())
        result = error
    if dut.saw_unknown.value:
        result = CheckError("an output of the core was unknown (X) after reset")
    job.write_bytes(pickle.dumps(result))
