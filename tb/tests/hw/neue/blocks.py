"""What the benches of NeuE's blocks share."""

import random

import cocotb
from cocotb.triggers import RisingEdge

from lanner_hw.neue.lane import FACTOR
from lanner_spec.neue import layout
from lanner_spec.neue.build import NeueBuild

SMALL = NeueBuild.preset(
    lanes=4, weight_kib=3, activation_kib=3, table_kib=3, weight_fifo_depth=12, t_buffer_depth=2
)


def pack(record, **values):
    """A record as one number. Fields that are not named are zero."""
    words = record.pack(**dict.fromkeys(record.fields, 0) | values)
    return sum(word << layout.TABLE_BITS * n for n, word in enumerate(words))


def layer(build=SMALL, **values):
    return pack(layout.layer_pass(build), **values)


def bits(shape, **values):
    """An Amaranth layout's value as one number."""
    return shape.const(values).as_bits()


def factors(values):
    """Inputs as the lanes take them, side by side in one number."""
    coded = (
        bits(FACTOR, once=abs(value), thrice=3 * abs(value), negative=int(value < 0))
        for value in map(int, values)
    )
    return sum(each << FACTOR.size * n for n, each in enumerate(coded))


def signed(value, width):
    return (value + (1 << width - 1)) % (1 << width) - (1 << width - 1)


def put(dut, **values):
    for name, value in values.items():
        port = getattr(dut, name)
        port.value = int(value) % (1 << len(port))


async def step(dut, cycles=1, **values):
    """Set inputs and pass rising edges. Outputs then read as they were before the last."""
    put(dut, **values)
    for _ in range(cycles):
        await RisingEdge(dut.clk)


async def pulse(dut, name, **values):
    await step(dut, **{name: 1}, **values)
    put(dut, **{name: 0})


async def offer(dut, name, gaps=0.3, **fields):
    """One beat of a stream with no back-pressure, after a random gap."""
    while random.random() < gaps:
        await step(dut)
    await pulse(dut, f"{name}_valid", **{f"{name}_{key}": value for key, value in fields.items()})


def watch(dut, when, *ports, cycle=False):
    """A list that gains the ports' values, after the cycle's number if asked, whenever `when`."""
    seen = []

    async def run():
        count = 0
        while True:
            await RisingEdge(dut.clk)
            count += 1
            if all(getattr(dut, flag).value for flag in when.split()):
                seen.append((count,) * cycle + tuple(int(getattr(dut, p).value) for p in ports))

    cocotb.start_soon(run())
    return seen


def answer(dut, when, address, port, latency, lookup):
    """Play a memory: `port` shows lookup(address) `latency` cycles after `when`, and holds it."""

    async def run():
        waiting = [None] * (latency - 1)
        while True:
            await RisingEdge(dut.clk)
            asked = all(getattr(dut, flag).value for flag in when.split())
            waiting.append(lookup(int(getattr(dut, address).value)) if asked else None)
            if (due := waiting.pop(0)) is not None:
                put(dut, **{port: due})

    cocotb.start_soon(run())


def jitter(dut, port, share=0.7):
    """Raise `port` in a random share of the cycles."""

    async def run():
        while True:
            await step(dut, **{port: random.random() < share})

    cocotb.start_soon(run())
