import random

import cocotb
import numpy as np
import pytest

from lanner_hw.neue.lane import FACTOR, OFFSET
from lanner_hw.neue.neurons import NeuronArray
from lanner_spec.neue.weights import stored_weights
from lanner_tb.bench import parameters, start
from tests.hw.neue.blocks import offer, signed, step
from tests.support.gated import run_gated

LANES = 4


@pytest.mark.parametrize("dsp", [False, True])
def test_neuron_array(dsp):
    run_gated(NeuronArray(LANES, dsp), __name__, parameters={"dsp": dsp})


async def read_out(dut, sums):
    await step(dut, 1 + parameters()["dsp"])
    for lane in range(LANES):
        await step(dut, lane=lane)
        assert signed(int(dut.sum.value), len(dut.sum)) == OFFSET + sums[lane]


async def add_up(dut, values, weights, gaps):
    for n, (value, row) in enumerate(zip(values, weights, strict=True)):
        word = int.from_bytes(stored_weights(row.astype(np.int8)).tobytes(), "little")
        parts = {"once": abs(value), "thrice": 3 * abs(value), "negative": value < 0}
        coded = FACTOR.const({name: int(part) for name, part in parts.items()}).as_bits()
        await offer(dut, "i", gaps, value=coded, weights=word, last=n == len(values) - 1)
        dut.i_last.value = 0
    return cocotb.start_soon(read_out(dut, values @ weights))


@cocotb.test()
@cocotb.parametrize(narrow=[False, True])
async def sums_are_read_while_the_next_window_runs(dut, narrow):
    await start(dut)
    dut.narrow.value = narrow
    limits = (-15, 16) if narrow else (-128, 128)
    rng = np.random.default_rng(random.getrandbits(32))
    for window in range(60):
        count = random.choice([LANES, LANES, 5, 30])
        values, weights = rng.integers(-128, 256, count), rng.integers(*limits, (count, LANES))
        reading = await add_up(dut, values, weights, gaps=0.4 * (window % 2))
    await reading


@cocotb.test()
async def the_largest_sums_carry_through_every_bit(dut):
    await start(dut)
    for value, count in ((255, 16384), (-128, 300), (1, 1)):
        weights = np.tile([127, -128, -1, 0], (count, 1))
        await (await add_up(dut, np.full(count, value), weights, gaps=0))
