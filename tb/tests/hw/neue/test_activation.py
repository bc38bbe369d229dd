import random
from types import SimpleNamespace

import cocotb
import numpy as np

from lanner_hw.neue.activation import ActivationUnit
from lanner_hw.neue.shapes import READ_LATENCY
from lanner_model.compiler.neue.curves import curve_words
from lanner_model.golden.falcon.layer import activate, interpolate
from lanner_spec.neue.formats import CURVE_INPUT, CURVE_KNOTS, Activation, Precision, output_limits
from lanner_tb.bench import start
from tests.hw.neue.blocks import SMALL, answer, layer, offer, signed, step, watch
from tests.support.gated import run_gated

CURVE_AT = 77


def test_activation_unit():
    run_gated(ActivationUnit(SMALL), __name__)


async def compare(dut, cases, gaps, activation, scores=False, knots=None, threshold=0, bits=8):
    curved, precision = activation in (Activation.SIGMOID, Activation.CURVE), Precision(bits)
    low, high = CURVE_INPUT.limits if curved else output_limits(activation, scores, precision)
    settings = {"relu": low == 0, "threshold": threshold, "value_bits": high.bit_length()}
    await step(dut, layer=layer(curved=curved, curve=CURVE_AT, **settings))
    pieces = curve_words(SimpleNamespace(knots=knots), scores)
    answer(dut, "read_valid", "read_address", "piece", READ_LATENCY, lambda n: pieces[n - CURVE_AT])
    seen, cuts = watch(dut, "o_valid", "o_value", "o_end", "o_move"), watch(dut, "saturated")
    for n, (total, multiplier, shift) in enumerate(cases):
        fields = {"total": total, "multiplier": multiplier, "shift": shift}
        await offer(dut, "i", gaps, **fields, end=n % 2, move=n % 5)
    await step(dut, 10)
    values = np.array([total * by + (1 << shift >> 1) >> shift for total, by, shift in cases])
    if knots is None:
        wanted = activate(values, activation, scores, precision)
        wanted *= (wanted >= threshold) | (low < 0)
    else:
        wanted = interpolate(values, knots)
    assert [(signed(value, 16), *rest) for value, *rest in seen] == [
        (value, n % 2, n % 5) for n, value in enumerate(wanted.tolist())
    ]
    assert len(cuts) == ((values > high) | (values < low) & (low < 0)).sum()


def any_totals():
    edges = [sign * (1 << bit) for sign in (1, -1) for bit in (0, 4, 7, 8, 12, 15, 16, 17, 18)]
    cases = [(4 * edge + near, 1, 2) for edge in edges for near in range(-4, 3)]
    cases += [(total, 15, shift) for total in (-1 << 29, (1 << 29) - 1) for shift in range(32)]
    for _ in range(250):
        size = random.randrange(1, 30)
        shift = max(size - random.randrange(-2, 18), 0)
        cases.append((random.randrange(-1 << size, 1 << size), random.randrange(16), shift))
    return cases


@cocotb.test()
@cocotb.parametrize(activation=list(Activation)[: Activation.CURVE], scores=[False, True])
async def it_rounds_and_saturates_as_the_golden_model(dut, activation, scores):
    await start(dut)
    await compare(dut, any_totals(), 0.2, activation, scores)


@cocotb.test()
@cocotb.parametrize(threshold=[1, 6, 15], bits=[4, 8])
async def a_relu_has_a_threshold_and_a_precision(dut, threshold, bits):
    await start(dut)
    near = [(base + n, 1, 0) for base in (0, 256, 1 << 20) for n in range(-2, 34)]
    await compare(dut, near, 0, Activation.RELU, threshold=threshold, bits=bits)


@cocotb.test()
@cocotb.parametrize(lowest=[0, -128])
async def a_curve_passes_through_any_knots(dut, lowest):
    await start(dut)
    knots = np.array(random.choices(range(lowest, lowest + 256), k=CURVE_KNOTS), np.int16)
    knots[15:18] = lowest, lowest + 255, lowest
    cases = any_totals() + [(n, 1, 0) for n in range(-4200, 4200, 13)]
    await compare(dut, cases, 0.2, Activation.CURVE, knots=knots)


@cocotb.test()
async def zero_overrides_the_total(dut):
    await start(dut)
    await step(dut, layer=layer(relu=1, value_bits=8))
    seen, cuts = watch(dut, "o_valid", "o_value"), watch(dut, "saturated")
    for total, zero in ((7, 0), (7, 1), (999, 0), (999, 1), (9, 0)):
        await offer(dut, "i", total=total, zero=zero, multiplier=1)
    await step(dut, 5)
    assert (seen, len(cuts)) == ([(7,), (0,), (255,), (0,), (9,)], 1)


@cocotb.test()
async def the_sigmoid_is_exact_wherever_it_is_not_flat(dut):
    await start(dut)
    await compare(dut, [(n, 1, 0) for n in range(-4200, 4200)], 0, Activation.SIGMOID, scores=True)
