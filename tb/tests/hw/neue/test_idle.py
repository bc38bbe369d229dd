"""The whole engine behind its own clock gate."""

import cocotb

from lanner_hw.bus.engine import LOAD, PIXEL, RESULT
from lanner_hw.neue.engine import NeueEngine
from lanner_model.compiler.neue import compile_model
from lanner_model.golden import falcon as golden
from lanner_tb.bench import receive, send, start
from lanner_tb.cores.neue import trees
from tests.hw.neue.blocks import SMALL, bits, step, watch
from tests.support.gated import run_gated

WIDTH, HEIGHT = 3, 2


def test_idle_engine():
    run_gated(NeueEngine(SMALL), __name__)


async def expect_rest(dut):
    await step(dut, 3)
    awake = watch(dut, "active")
    await step(dut, 30)
    assert not awake


@cocotb.test()
async def it_needs_no_clock_after_a_load_or_a_frame(dut):
    await start(dut)
    images = trees.random_images(0, 2, (WIDTH, HEIGHT))
    model = trees.dense_model(0, images, (3,))
    await step(dut, width=WIDTH, height=HEIGHT)
    await expect_rest(dut)
    for first, words in compile_model(model, SMALL).segments.items():
        loads = [bits(LOAD, address=first + n, data=word) for n, word in enumerate(words.tolist())]
        await send(dut, "load", loads)
        await expect_rest(dut)

    for image, label in zip(images, golden.predict(model, images)[0], strict=True):
        pixels = [
            bits(PIXEL, r=r, g=g, b=b, frame_end=n == WIDTH * HEIGHT - 1)
            for n, (r, g, b) in enumerate(image.reshape(-1, 3).tolist())
        ]
        await send(dut, "pixels", pixels)
        # The label, three scores and their checksum.
        packet = [RESULT.from_bits(word) for word in await receive(dut, "results", 5)]
        assert (packet[0].word, packet[-1].last) == (label, 1)
        await expect_rest(dut)
