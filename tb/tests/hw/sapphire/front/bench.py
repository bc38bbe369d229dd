"""What the benches of the front end's blocks share."""

import random

import cocotb
import numpy as np
from cocotb.triggers import ClockCycles, RisingEdge

from lanner_spec.sapphire.front_load import BEAT, settings
from lanner_tb import bench


def pack(values, bits):
    """Integers side by side, the first in the lowest bits."""
    return sum(int(value) << bits * k for k, value in enumerate(values))


def marked(values, bits):
    """An image of packed values as the payloads of a raster."""
    height, width = len(values), len(values[0])
    return [
        int(value) | (x == width - 1) << bits | (y == height - 1) << bits + 1
        for y, line in enumerate(values)
        for x, value in enumerate(line)
    ]


def packed(planes, bits):
    """[h, w, n] as [h][w] integers."""
    return [[pack(values, bits) for values in line] for line in planes]


def columns(grey, lines):
    """The raster that `Lines` makes of an 8-bit image."""
    above = [np.pad(grey, ((up, 0), (0, 0)))[: len(grey)] for up in range(lines)]
    return marked(packed(np.stack(above, 2), 8), 8 * lines)


def pixel_beats(image, bad=False):
    beats = marked(packed(image, 8), 24)
    return [beat & ~(1 << 25) for beat in beats[:-1]] + [beats[-1] | bad << 26]


def configure(dut, config, build, **ports):
    """Set the block's inputs that are settings of the model, and any others given."""
    for name, value in (settings(config, build) | ports).items():
        if name in ports or hasattr(dut, name):
            getattr(dut, name).value = value


async def send_raster(dut, name, payloads, *, gaps):
    """Offer the values a beat apart, or more, and hold each until the next."""
    valid, payload = getattr(dut, f"{name}_valid"), getattr(dut, f"{name}_payload")
    for value in payloads:
        valid.value, payload.value = 1, value
        await RisingEdge(dut.clk)
        valid.value = 0
        await ClockCycles(dut.clk, BEAT - 1)
        while random.random() < gaps:
            await RisingEdge(dut.clk)


async def through(dut, given, expected, *, gaps, send=send_raster):
    """Send payloads to `i`, and check that `o` gives those expected and no more."""
    sender = cocotb.start_soon(send(dut, "i", given, gaps=gaps))
    assert await bench.receive(dut, "o", len(expected)) == expected
    await bench.expect_silence(dut, "o", 40)
    await sender
    await bench.expect_silence(dut, "o", 10)
    assert not dut.active.value
