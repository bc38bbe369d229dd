"""The divider, square roots, exponential and serial multiplier, exhaustively at small widths."""

import itertools
import math

import pytest
from amaranth import Module, Signal
from amaranth.sim import Simulator

from lanner_hw.lib.divider import Divider
from lanner_hw.lib.exponential import pipeline_exponential
from lanner_hw.lib.pipeline import Pipeline
from lanner_hw.lib.serial_multiplier import SerialMultiplier
from lanner_hw.lib.square_root import SquareRoot, pipeline_square_root
from lanner_spec.sapphire import formats as f


def simulate(block, testbench):
    simulator = Simulator(block)
    simulator.add_clock(1e-6)
    simulator.add_testbench(testbench)
    simulator.run()


def serial_results(block, inputs, cases, output, latency):
    """Run each case, checking that `done` pulses exactly on time and that the result holds."""
    results = []

    async def testbench(ctx):
        for case in cases:
            for port, value in zip(inputs, case, strict=True):
                ctx.set(port, value)
            for cycle in range(latency):
                ctx.set(block.start, cycle == 0)
                assert not ctx.get(block.done)
                await ctx.tick()
            assert ctx.get(block.done)
            results.append(ctx.get(output))
            await ctx.tick()
            assert ctx.get(output) == results[-1]

    simulate(block, testbench)
    return results


def pipelined_results(bits, add_stages):
    """The output for every input of `bits` bits, fed one per cycle with a gap now and then."""
    m, valid, x = Module(), Signal(), Signal(bits)
    pipeline = Pipeline(m, "stages", valid, x=x)
    add_stages(pipeline)
    y, results = pipeline["y"], []

    async def testbench(ctx):
        values = iter(range(1 << bits))
        for cycle in range(2 * (1 << bits) + 20):
            value = next(values, None) if cycle % 7 else None
            ctx.set(valid, value is not None)
            ctx.set(x, value or 0)
            await ctx.tick()
            if ctx.get(pipeline.valid):
                results.append(ctx.get(y))
        assert not ctx.get(pipeline.busy)

    simulate(m, testbench)
    return results


@pytest.mark.parametrize(("denominator_bits", "quotient_bits"), [(1, 1), (2, 5), (4, 3)])
def test_divider_is_an_exact_floor(denominator_bits, quotient_bits):
    block = Divider(denominator_bits=denominator_bits, quotient_bits=quotient_bits)
    cases = [(n, d) for d in range(1, 1 << denominator_bits) for n in range(d << quotient_bits)]
    inputs = block.numerator, block.denominator
    got = serial_results(block, inputs, [(1, 0), *cases], block.quotient, quotient_bits + 1)
    assert got[1:] == [n // d for n, d in cases]


@pytest.mark.parametrize("bits", [1, 2, 5])
def test_square_root_is_an_exact_floor(bits):
    block, cases = SquareRoot(root_bits=bits), range(1 << 2 * bits)
    got = serial_results(block, [block.radicand], zip(cases), block.root, bits + 1)
    assert got == [math.isqrt(n) for n in cases]


@pytest.mark.parametrize("bits", [2, 4, 8, 10])
def test_pipelined_square_root_is_an_exact_floor(bits):
    got = pipelined_results(bits, lambda pipeline: pipeline_square_root(pipeline, "x", "y"))
    assert got == [math.isqrt(n) for n in range(1 << bits)]


def test_exponential_is_within_one_step_at_full_width():
    table = f.octave_table(f.SQUARE.frac, f.LIKELIHOOD.frac)
    got = pipelined_results(f.EXCESS.bits, lambda p: pipeline_exponential(p, "x", "y", table))
    assert got == [table[x % 64] >> x // 64 for x in range(1 << f.EXCESS.bits)]
    assert max(abs(y - 2 ** (f.LIKELIHOOD.frac - x / 64)) for x, y in enumerate(got)) < 1


@pytest.mark.parametrize(("a_bits", "b_bits"), [(1, 1), (3, 5), (5, 2)])
def test_serial_multiplier_is_exact(a_bits, b_bits):
    block = SerialMultiplier(a_bits=a_bits, b_bits=b_bits)
    ranges = (range(-(1 << bits - 1), 1 << bits - 1) for bits in (a_bits, b_bits))
    cases = list(itertools.product(*ranges))
    got = serial_results(block, (block.a, block.b), cases, block.product, b_bits + 1)
    assert got == [a * b for a, b in cases]
