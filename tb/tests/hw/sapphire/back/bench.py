"""What the benches of the blocks from the N-block on share."""

import cocotb
import numpy as np
from cocotb.triggers import RisingEdge

from lanner_hw.bus.engine import LOAD
from lanner_spec.sapphire.layout import SETTINGS, Region
from lanner_tb import bench


def pack(layout, **fields):
    return layout.const({name: int(value) for name, value in fields.items()}).as_bits()


def signed(value, bits):
    return value - (value >> bits - 1 << bits)


def words(values, bits=32):
    """The bytes of an array as little-endian words."""
    return np.frombuffer(np.ascontiguousarray(values).tobytes(), f"<u{bits // 8}").tolist()


async def load(dut, tables=None, **settings):
    """Write settings by name, and lists of words by region."""
    cells = [(Region.SETTINGS.base + list(SETTINGS).index(k), v) for k, v in settings.items()]
    for region, values in (tables or {}).items():
        cells += enumerate(values, region.base)
    beats = [pack(LOAD, address=address, data=int(value) % 2**32) for address, value in cells]
    await bench.send(dut, "load", beats, gaps=0.1)


async def pulse(dut, name):
    getattr(dut, name).value = 1
    await RisingEdge(dut.clk)
    getattr(dut, name).value = 0


async def until(dut, name):
    """Wait for a clock edge at which a signal is high."""
    for _ in range(bench.TIMEOUT):
        await RisingEdge(dut.clk)
        if getattr(dut, name).value:
            return
    raise AssertionError(f"{name} stayed low")


def watch(dut, name):
    """A list that gathers every payload of a stream with no back-pressure."""
    seen = []
    valid, payload = getattr(dut, f"{name}_valid"), getattr(dut, f"{name}_payload")

    async def gather():
        edge = RisingEdge(dut.clk)
        while True:
            await edge
            if valid.value:
                seen.append(int(payload.value))

    cocotb.start_soon(gather())
    return seen


def elements(vector):
    """A Fisher vector as payloads, the last one marked."""
    return [int(v) & 0xFF | (n == len(vector) - 1) << 8 for n, v in enumerate(vector)]
