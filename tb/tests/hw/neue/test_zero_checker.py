import random
from itertools import pairwise

import cocotb

from lanner_hw.neue.shapes import INPUTS
from lanner_hw.neue.zero_checker import ZeroChecker
from lanner_tb.bench import send, start
from tests.hw.neue.blocks import SMALL, bits, layer, signed, step, watch
from tests.support.gated import run_gated

PICKED = ("o_value", "o_index", "o_fill", "o_last")


def test_zero_checker():
    run_gated(ZeroChecker(SMALL), __name__)


@cocotb.test()
@cocotb.parametrize(mode=["plain", "signed", "pixels", "residual"])
async def only_non_zero_inputs_pass(dut, mode):
    await start(dut)
    await step(dut, layer=layer(last_lane=2, **{} if mode == "plain" else {mode: 1}))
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
        picks = [
            [signed(values[n], 8) % 512 if mode == "signed" else values[n], tag["index"] + n, 0, 0]
            for n in real
            if values[n]
        ]
        macs, skipped = macs + len(picks) * (3 if tail else 4), skipped + len(real) - len(picks)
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
    assert min(b - a for a, b in pairwise(closings)) == SMALL.lanes << (mode == "residual")


@cocotb.test()
async def a_zero_costs_no_cycle(dut):
    await start(dut)
    seen = watch(dut, "o_valid", cycle=True)
    word = bits(INPUTS, bytes=[0, 0, 9, 0, 0, 0, 0, 0], tag={"high": 7})
    await send(dut, "i", [word] * 50, gaps=0)
    await step(dut, 5)
    assert len(seen) == 50 == seen[-1][0] - seen[0][0] + 1
