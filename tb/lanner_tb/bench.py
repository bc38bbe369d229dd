"""cocotb benches for single blocks, on their exported Verilog."""

import json
import os
import random
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from cocotb.clock import Clock
from cocotb.handle import LogicObject
from cocotb.triggers import ClockCycles, RisingEdge

from lanner_tb.design import Design
from lanner_tb.simulate import PERIOD_NS, Dut, simulate

if TYPE_CHECKING:
    from amaranth.lib import wiring

_PARAMETERS = "LANNER_BENCH_PARAMETERS"
_INPUTS = "LANNER_BENCH_INPUTS"
TIMEOUT = 100_000
"""Cycles that `send` and `receive` wait for one value."""


def run_bench(
    block: "wiring.Component",
    test_module: str,
    *,
    parameters: Mapping[str, object] | None = None,
    simulator: str = "icarus",
    only: str = "",
    timeout: float = 600,
) -> None:
    """Run the cocotb tests of `test_module`, or those that match `only`, on `block`."""
    from lanner_hw.export import export

    design = Design("block", export(block, "block", gate_clock=True))
    inputs = [name for name, port in design.ports.items() if port.is_input and name != "clk"]
    env = {_PARAMETERS: json.dumps(parameters or {}), _INPUTS: json.dumps(inputs)}
    env |= {"COCOTB_TEST_FILTER": only} if only else {}
    simulate(design, test_module, simulator, env=env, timeout=timeout)


def parameters() -> dict[str, Any]:
    """Inside a cocotb test: what `run_bench` was given."""
    return json.loads(os.environ[_PARAMETERS])


async def start(dut: Dut) -> None:
    """Set every input to zero, start the clock and reset the block."""
    for name in json.loads(os.environ[_INPUTS]):
        getattr(dut, name).value = 0
    Clock(dut.clk, PERIOD_NS, "ns", impl="gpi").start(start_high=False)
    if hasattr(dut, "rst"):
        dut.rst.value = 1
        await ClockCycles(dut.clk, 2)
        dut.rst.value = 0
    await RisingEdge(dut.clk)


async def send(dut: Dut, name: str, payloads: Iterable[int], *, gaps: float = 0.3) -> None:
    """Offer each payload on the stream `name`, idling first with probability `gaps` per cycle."""
    valid, ready, payload = _stream(dut, name)
    edge, mask = RisingEdge(dut.clk), (1 << len(payload)) - 1
    for value in payloads:
        while random.random() < gaps:
            valid.value = 0
            await edge
        valid.value, payload.value = 1, int(value) & mask
        for _ in range(TIMEOUT):
            await edge
            if ready is None or ready.value:
                break
        else:
            raise AssertionError(f"{name} was not ready for {TIMEOUT} cycles")
    valid.value = 0


async def receive(dut: Dut, name: str, count: int, *, stalls: float = 0.3) -> list[int]:
    """Take `count` unsigned payloads from the stream `name`, stalling with probability `stalls`.

    Fails if a stalled value changes or is withdrawn.
    """
    valid, ready, payload = _stream(dut, name)
    edge = RisingEdge(dut.clk)
    got: list[int] = []
    stalled, waited = None, 0
    while len(got) < count:
        taking = ready is None or random.random() >= stalls
        if ready is not None:
            ready.value = int(taking)
        await edge
        offered = int(payload.value) if valid.value else None
        assert stalled in (None, offered), f"{name} changed while stalled"
        stalled, waited = None if taking else offered, waited + 1
        if taking and offered is not None:
            got.append(offered)
            waited = 0
        assert waited < TIMEOUT, f"{name} gave {len(got)} of {count} values"
    if ready is not None:
        ready.value = 0
    return got


async def expect_silence(dut: Dut, name: str, cycles: int = 20) -> None:
    """Fail if the stream `name` offers anything more."""
    for _ in range(cycles):
        await RisingEdge(dut.clk)
        assert not getattr(dut, f"{name}_valid").value, f"{name} gave an extra value"


def _stream(dut: Dut, name: str) -> tuple[LogicObject, LogicObject | None, LogicObject]:
    valid, payload = getattr(dut, f"{name}_valid"), getattr(dut, f"{name}_payload")
    return valid, getattr(dut, f"{name}_ready", None), payload
