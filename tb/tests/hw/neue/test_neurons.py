import random

import cocotb
import numpy as np
import pytest

from lanner_hw.neue.neurons import NeuronArray
from lanner_spec.neue.formats import HALF_SUM, HALF_SUM_START, SUM_START
from lanner_spec.neue.weights import paired_weights, stored_weights
from lanner_tb.bench import parameters, start
from tests.hw.neue.blocks import SMALL, factors, layer, offer, put, signed, step
from tests.support.gated import run_gated

LANES = SMALL.lanes


@pytest.mark.parametrize("dsp", [False, True])
def test_neuron_array(dsp):
    run_gated(NeuronArray(SMALL.changed({"dsp": dsp})), __name__, parameters={"dsp": dsp})


async def read_out(dut, sums):
    await step(dut, 1 + parameters()["dsp"])
    for lane, total in enumerate(sums):
        await step(dut, lane=lane)
        assert signed(int(dut.sum.value) - SUM_START, len(dut.sum)) == total


async def add_up(dut, values, weights, gaps):
    """`values` has one input for each row of `weights`, or one for each weight."""
    for n, (value, row) in enumerate(zip(values, weights.astype(np.int8), strict=True)):
        stored = stored_weights(row) if len(row) == LANES else paired_weights(*np.split(row, 2))
        word = int.from_bytes(stored.tobytes(), "little")
        coded = factors(np.ravel(value))
        put(dut, own=coded)
        await offer(dut, "i", gaps, value=coded, weights=word, last=n == len(values) - 1)
        dut.i_last.value = 0
    return cocotb.start_soon(read_out(dut, (values.reshape(len(values), -1) * weights).sum(0)))


@cocotb.test()
@cocotb.parametrize(mode=["plain", "channelwise", "paired"])
async def sums_are_read_while_the_next_window_runs(dut, mode):
    await start(dut)
    put(dut, layer=layer(**{} if mode == "plain" else {mode: 1}))
    rng = np.random.default_rng(random.getrandbits(32))
    for window in range(40):
        if mode == "paired":
            count = random.choice([2 * LANES + 1, 30])
            values, weights = rng.integers(16, size=count), rng.integers(-7, 8, (count, 2 * LANES))
        else:
            count = random.choice([LANES, LANES, 5, 30])
            values = rng.integers(-128, 256, (count, LANES if mode == "channelwise" else 1))
            weights = rng.integers(-128, 128, (count, LANES))
        reading = await add_up(dut, values, weights, gaps=0.4 * (window % 2))
    await reading


@cocotb.test()
async def paired_sums_reach_both_ends_of_their_halves(dut):
    await start(dut)
    put(dut, layer=layer(paired=1))
    up, down = (HALF_SUM.max - HALF_SUM_START) // (15 * 7), HALF_SUM_START // (15 * 7)
    rising = np.where(np.arange(down) < up, 7, 0)
    falling = np.full(down, -7)
    weights = np.stack([rising, rising, falling, falling, *[rising, falling] * 2], axis=1)
    await (await add_up(dut, np.full(down, 15), weights, gaps=0))


@cocotb.test()
async def the_largest_sums_carry_through_every_bit(dut):
    await start(dut)
    for value, count in ((255, 16384), (-128, 300), (1, 1)):
        weights = np.tile([127, -128, -1, 0], (count, 1))
        await (await add_up(dut, np.full(count, value), weights, gaps=0))
