import random
from itertools import pairwise

import cocotb

from lanner_hw.neue.shapes import INPUTS
from lanner_hw.neue.zero_checker import ZeroChecker
from lanner_tb.bench import send, start
from tests.hw.neue.blocks import SMALL, bits, layer, signed, step, watch
from tests.support.gated import run_gated

PICKED = ("o_value", "o_index", "o_fill", "o_last")
SPACING = 5


def test_zero_checker():
    run_gated(ZeroChecker(SMALL), __name__)


@cocotb.test()
@cocotb.parametrize(mode=["plain", "signed", "pixels", "packed"])
async def only_non_zero_inputs_pass(dut, mode):
    await start(dut)
    await step(
        dut, layer=layer(last_lane=2, spacing=SPACING - 1, **{} if mode == "plain" else {mode: 1})
    )
    seen = watch(dut, "o_valid", *PICKED, cycle=True)
    counted = watch(dut, "", "macs", "skipped")
    words, wanted, macs, skipped = [], [], 0, 0
    for pattern in range(256):
        values = [random.randrange(1, 256) * (pattern >> n & 1) for n in range(8)]
        low, high = sorted(random.choices(range(8), k=2)) if pattern % 2 else (0, 7)
        kind = random.choice(["padding", "fill", *["inputs"] * 8])
        last, tail = kind != "fill" and random.random() < 0.5, random.randrange(2)
        tag = {"low": low, "high": high, "index": 8 * pattern + 8, "last": last, "tail": tail}
        words.append(bits(INPUTS, bytes=values, tag=tag | ({} if kind == "inputs" else {kind: 1})))
        inside = range(low, high + 1)
        real = [n for n in inside if kind == "inputs" and (mode != "pixels" or n % 4 != 3)]
        inputs = {tag["index"] + n: values[n] for n in real}
        if mode == "packed":
            inputs = {2 * n + k: byte >> 4 * k & 15 for n, byte in inputs.items() for k in (0, 1)}
        picks = [
            [signed(value, 8) % 512 if mode == "signed" else value, index, 0, 0]
            for index, value in inputs.items()
            if value
        ]
        macs, skipped = macs + len(picks) * (3 if tail else 4), skipped + len(inputs) - len(picks)
        if kind == "fill":
            picks = [[0, tag["index"] + n, 1, 0] for n in inside]
        if last:
            picks = picks or [[0, 0, 0, 0]]
            picks[-1][3] = 1
        wanted += map(tuple, picks)
    await send(dut, "i", words, gaps=0.2)
    await step(dut, 20)
    assert [beat[1:] for beat in seen] == wanted
    assert [sum(column) for column in zip(*counted, strict=True)] == [macs, skipped]
    closings = [beat[0] for beat in seen if beat[-1]]
    assert min(b - a for a, b in pairwise(closings)) == SPACING


@cocotb.test()
async def a_zero_costs_no_cycle(dut):
    await start(dut)
    seen = watch(dut, "o_valid", cycle=True)
    word = bits(INPUTS, bytes=[0, 0, 9, 0, 0, 0, 0, 0], tag={"high": 7})
    await send(dut, "i", [word] * 50, gaps=0)
    await step(dut, 5)
    assert len(seen) == 50 == seen[-1][0] - seen[0][0] + 1
