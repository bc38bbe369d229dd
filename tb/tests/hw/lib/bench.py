"""Drives serial and pipelined arithmetic in Amaranth's simulator."""

from amaranth import Module, Signal
from amaranth.sim import Simulator

from lanner_hw.lib.pipeline import Pipeline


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
