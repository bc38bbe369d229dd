"""The scoreboard follows bad frames, cuts and resets, and fails on a wrong or missing result."""

import cocotb
import numpy as np
import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In
from cocotb.triggers import ClockCycles, RisingEdge

from lanner_model import kinds
from lanner_spec.errors import CheckError, InputError
from lanner_spec.streams import BAD_FRAME_BIT
from lanner_tb.bench import run_bench, start
from lanner_tb.buses import Buses
from lanner_tb.cores.neue import trees
from lanner_tb.scoreboard import Scoreboard
from lanner_tb.transport import FIRST, LAST, beats_of

IMAGES = trees.random_images(0, 4, (3, 2))
MODEL = trees.dense_model(0, IMAGES, (3,))
GOLDEN = [each.packet.tolist() for each in kinds.kind_of(MODEL).expected(MODEL, IMAGES)]
BAD = [1 << BAD_FRAME_BIT, 0]


class Pins(wiring.Component):
    """Both sides of both streams as inputs, so that the tests can play the core."""

    def __init__(self):
        signals = {"tvalid": 1, "tready": 1, "tdata": 32, "tuser": 1, "tlast": 1}
        names = ("cam_s_axis", "cam_m_axis")
        super().__init__({f"{n}_{s}": In(bits) for n in names for s, bits in signals.items()})

    def elaborate(self, platform):
        m, clocked = Module(), Signal()
        m.d.sync += clocked.eq(~clocked)
        return m


async def move(dut, name, beats):
    """Each beat is stalled for a cycle first."""
    for beat in beats:
        for ready in (0, 1):
            for signal, value in (beat | {"tvalid": 1, "tready": ready}).items():
                getattr(dut, f"cam_{name}_{signal}").value = int(value)
            await RisingEdge(dut.clk)
    getattr(dut, f"cam_{name}_tvalid").value = 0


async def pixels(dut, words):
    beats = ({"tdata": w % FIRST, "tuser": w & FIRST > 0, "tlast": w & LAST > 0} for w in words)
    await move(dut, "s_axis", beats)


async def packets(dut, *results):
    for words in results:
        beats = ({"tdata": w, "tlast": n == len(words)} for n, w in enumerate(words, 1))
        await move(dut, "m_axis", beats)


async def attach(dut):
    await start(dut)
    return Scoreboard(dut, MODEL, prefix="cam_")


@cocotb.test()
async def follows_the_core(dut):
    board, whole = await attach(dut), beats_of(IMAGES[:1])
    with pytest.raises(CheckError, match="saw no frame"):
        board.finish()
    stray, early_end, cut_by_next = whole[1:], np.delete(whole, 1), whole[:4]
    await pixels(dut, np.concatenate([stray, early_end, cut_by_next, beats_of(IMAGES), whole[:2]]))
    await packets(dut, BAD, BAD, *GOLDEN)
    with pytest.raises(CheckError, match="1 frames have had no result"):
        board.finish()
    await packets(dut, BAD)
    await pixels(dut, whole)
    dut.rst.value = 1
    await ClockCycles(dut.clk, 2)
    board.finish()
    assert board.checked == 3 + len(IMAGES)


@cocotb.test(expect_error=CheckError)
@cocotb.parametrize(
    (
        ("sent", "answer"),
        [
            (slice(None), [*GOLDEN[0][:-1], GOLDEN[0][-1] ^ 1]),
            (slice(None), GOLDEN[0][:-1]),
            (slice(None), BAD),
            (slice(0), GOLDEN[0]),
            ([0, 2], GOLDEN[0]),
        ],
    )
)
async def fails(dut, sent, answer):
    await attach(dut)
    await pixels(dut, beats_of(IMAGES[:1])[sent])
    await packets(dut, answer)
    await ClockCycles(dut.clk, 2)


@cocotb.test()
async def a_wrong_prefix_is_named(dut):
    with pytest.raises(InputError, match="no signal s_axil_awvalid; check the prefix"):
        Buses(dut, None)


def test_scoreboard():
    run_bench(Pins(), __name__)
