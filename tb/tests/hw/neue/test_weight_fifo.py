import random

import cocotb
import pytest

from lanner_hw.neue.shapes import Move
from lanner_hw.neue.weight_fifo import WeightFifos
from lanner_tb.bench import parameters, start
from tests.hw.neue.blocks import SMALL, factors, layer, offer, pulse, step, watch
from tests.support.gated import run_gated


@pytest.mark.parametrize(("dsp", "lead"), [(False, 2), (True, 1)])
def test_weight_fifos(dsp, lead):
    run_gated(WeightFifos(SMALL.changed({"dsp": dsp})), __name__, parameters={"lead": lead})


@cocotb.test()
@cocotb.parametrize(
    (("fan_in", "held"), [(30, 0), (30, 12), (9, 9)]), mode=["plain", "pixels", "half_idle"]
)
async def inputs_meet_their_weights(dut, fan_in, held, mode):
    await start(dut)
    base, groups = 490, 3  # across two banks
    memory = [random.getrandbits(32) for _ in range(groups * fan_in)]
    for address, word in enumerate(memory):
        await offer(dut, "load", address=base + address, data=word)
    await step(dut, 2)
    pixels, half_idle = mode == "pixels", mode == "half_idle"
    settings = layer(weights=base, fan_in=fan_in, held=held, pixels=pixels, half_idle=half_idle)
    await pulse(dut, "start", layer=settings)
    seen = watch(dut, "o_valid", "o_value", "o_weights", "o_last")
    reads = watch(dut, "memory_read")
    closed, ended = watch(dut, "closed", cycle=True), watch(dut, "o_last", cycle=True)
    wanted, far = [], 0
    for group in range(groups):
        gaps = 0.3 * (group % 2)
        for index in range(held + 1 if held else 0):
            await offer(dut, "i", gaps, index=index, fill=1, last=0)
        for move in (Move.NEXT, Move.ROW, Move.GROUP):
            dut.move.value = move
            chosen = sorted(random.sample(range(fan_in), 6))
            for word in chosen:
                value, last = random.randrange(-128, 256), word == chosen[-1]
                index = word + pixels * word // 3
                await offer(dut, "i", gaps, value=value, index=index, fill=0, last=last)
                weights = memory[group * fan_in + word] % (1 << (32 >> half_idle))
                wanted.append((factors([value]), weights, last))
                far += word >= held
    await step(dut, 8)
    assert seen == wanted
    assert len(reads) == groups * held + far
    assert [(cycle + parameters()["lead"],) for (cycle,) in closed] == ended
