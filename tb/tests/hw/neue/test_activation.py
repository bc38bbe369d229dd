import random

import cocotb
import numpy as np

from lanner_hw.neue.activation import ActivationUnit
from lanner_model.golden.falcon.layer import activate
from lanner_spec.neue.formats import Activation, output_limits
from lanner_tb.bench import start
from tests.hw.neue.blocks import SMALL, layer, offer, signed, step, watch
from tests.support.gated import run_gated


def test_activation_unit():
    run_gated(ActivationUnit(SMALL), __name__)


async def compare(dut, activation, scores, cases, gaps):
    await step(dut, layer=layer(activation=activation, scores=scores))
    seen, cuts = watch(dut, "o_valid", "o_value", "o_end", "o_move"), watch(dut, "saturated")
    for n, (total, multiplier, shift) in enumerate(cases):
        fields = {"total": total, "multiplier": multiplier, "shift": shift}
        await offer(dut, "i", gaps, **fields, end=n % 2, move=n % 5)
    await step(dut, 8)
    values = np.array([total * by + (1 << shift >> 1) >> shift for total, by, shift in cases])
    wanted = activate(values, activation, scores)
    assert [(signed(value, 16), *rest) for value, *rest in seen] == [
        (value, n % 2, n % 5) for n, value in enumerate(wanted.tolist())
    ]
    low, high = output_limits(activation, scores)
    assert len(cuts) == ((values > high) | (values < low) & (low < 0)).sum()


@cocotb.test()
@cocotb.parametrize(activation=list(Activation)[: Activation.CURVE], scores=[False, True])
async def it_rounds_and_saturates_as_the_golden_model(dut, activation, scores):
    await start(dut)
    edges = [sign * (1 << bit) for sign in (1, -1) for bit in (0, 7, 8, 15, 16, 17, 18)]
    cases = [(4 * edge + near, 1, 2) for edge in edges for near in range(-4, 3)]
    cases += [(total, 15, shift) for total in (-1 << 29, (1 << 29) - 1) for shift in range(32)]
    for _ in range(250):
        size = random.randrange(1, 30)
        shift = max(size - random.randrange(-2, 18), 0)
        cases.append((random.randrange(-1 << size, 1 << size), random.randrange(16), shift))
    await compare(dut, activation, scores, cases, gaps=0.2)


@cocotb.test()
async def zero_overrides_the_total(dut):
    await start(dut)
    await step(dut, layer=layer(activation=Activation.RELU))
    seen, cuts = watch(dut, "o_valid", "o_value"), watch(dut, "saturated")
    for total, zero in ((7, 0), (7, 1), (999, 0), (999, 1), (9, 0)):
        await offer(dut, "i", total=total, zero=zero, multiplier=1)
    await step(dut, 5)
    assert (seen, len(cuts)) == ([(7,), (0,), (255,), (0,), (9,)], 1)


@cocotb.test()
async def the_sigmoid_is_exact_wherever_it_is_not_flat(dut):
    await start(dut)
    await compare(dut, Activation.SIGMOID, True, [(n, 1, 0) for n in range(-4200, 4200)], gaps=0)
