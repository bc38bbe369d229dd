"""The colour, Gabor and narrowing blocks alone, on their exported Verilog."""

import itertools
import math

import cocotb
import numpy as np
import pytest
from cocotb.triggers import RisingEdge

from lanner_hw.neue.features.colour import Colour
from lanner_hw.neue.features.formats import TERMS
from lanner_hw.neue.features.gabor import Gabor
from lanner_hw.neue.features.narrow import Narrow
from lanner_model.golden.features.colour import colours
from lanner_model.golden.features.gabor import responses
from lanner_spec.neue.features import CELL_SUM, CHANNELS
from lanner_tb import bench


async def terms_for(dut, port, inputs, latency):
    """Feeds one input per cycle, and returns what each would add to each accumulator."""
    found = []
    for values in [*inputs, *[None] * latency]:
        dut.valid.value = values is not None
        if values is not None:
            port.value = int.from_bytes(values.astype(np.uint8).tobytes(), "little")
        await RisingEdge(dut.clk)
        found.append(dut.terms.value)
    terms = [TERMS.from_bits(int(bits)) for bits in found[latency:]]
    return np.array(
        [[t["values"][k // 2] * (t.add >> k & 1) for k in range(CHANNELS)] for t in terms]
    )


@cocotb.test()
async def colour_of_every_order_and_tie(dut):
    await bench.start(dut)
    pixels = np.array(list(itertools.product((0, 1, 127, 128, 254, 255), repeat=3)), np.int16)
    pixels = np.concatenate([pixels, np.random.default_rng(0).integers(0, 256, (300, 3))])
    got = await terms_for(dut, dut.pixel, pixels, Colour.LATENCY)
    assert np.array_equal(got[:, ::2].T, list(colours(pixels.T, range(8))))
    assert not got[:, 1::2].any()


@cocotb.test()
async def gabor_of_every_extreme_window(dut):
    await bench.start(dut)
    dut.mask.value = (1 << CHANNELS) - 1
    windows = np.array(list(itertools.product((0, 255), repeat=9)))
    windows = np.concatenate([windows, np.random.default_rng(0).integers(0, 256, (300, 9))])
    planes = windows.T.reshape(3, 3, -1).astype(np.int16)
    want = np.array(list(responses(planes, range(4), even=True)))[:, :, 1, 1].reshape(8, -1).T
    got = await terms_for(dut, dut.window, windows, Gabor.LATENCY)
    assert np.array_equal(got[:, ::2], np.maximum(want, 0))
    assert np.array_equal(got[:, 1::2], np.maximum(-want, 0))
    dut.magnitude.value = 1
    got = await terms_for(dut, dut.window, windows, Gabor.LATENCY)
    assert np.array_equal(got[:, ::4], np.abs(want).reshape(-1, 4, 2).sum(2))


@cocotb.test()
async def narrow_round_every_square(dut):
    await bench.start(dut)
    dut.texture.value, dut.shift.value = 1, 12
    sums = [32 * root * root - less for root in range(1, 258) for less in (0, 1)]
    sums.append(CELL_SUM.max)
    got = []
    for total in [*sums, *[None] * 10]:
        dut.i_valid.value, dut.i_value.value = total is not None, total or 0
        await RisingEdge(dut.clk)
        if dut.o_valid.value:
            got.append(int(dut.o_value.value))
    assert got == [min(255, math.isqrt(total >> 5)) for total in sums]


@pytest.mark.parametrize("block", [Colour, Gabor, Narrow])
def test_block(block):
    bench.run_bench(block(), __name__, only=f"{block.__name__.lower()}_")
