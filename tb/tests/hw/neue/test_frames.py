import random

import cocotb
import pytest

from lanner_hw.neue.frames import Frames
from lanner_spec.neue import layout
from lanner_tb.bench import receive, send, start
from tests.hw.neue.blocks import SMALL, jitter, pack, step
from tests.support.gated import run_gated

PIXELS = 15


@pytest.mark.parametrize("dsp", [False, True])
def test_frames(dsp):
    run_gated(Frames(SMALL.changed({"dsp": dsp})), __name__)


@cocotb.test()
@cocotb.parametrize((("double", "width"), [(0, 5), (1, 5), (1, 3)]))
async def a_frame_stays_whole_until_it_is_taken(dut, double, width):
    await start(dut)
    starts = (40, 20 if double else 40)
    header = {"width": 5, "height": 3, "frame0": starts[0], "frame1": starts[1], "double": double}
    await step(dut, 2, header=pack(layout.header(SMALL), **header), width=width, height=15 // width)
    jitter(dut, "store_ready")
    memory = {}

    async def play_memory():
        word = None
        while True:
            await step(dut)
            if word is not None:
                memory[2 * word + 1], memory[2 * word] = divmod(int(dut.pair.value), 1 << 32)
            granted = dut.store_valid.value and dut.store_ready.value
            word = int(dut.store_payload.value) if granted else None

    cocotb.start_soon(play_memory())
    frames = [[random.getrandbits(24) for _ in range(PIXELS)] for _ in range(5)]
    beats = [
        pixel | (n == PIXELS - 1) * (1 << 25 | number % 2 << 26)
        for number, frame in enumerate(frames)
        for n, pixel in enumerate(frame)
    ]
    taken = cocotb.start_soon(send(dut, "i", beats))
    for number, frame in enumerate(frames):
        await step(dut, 120)
        assert taken.done() == (number >= len(frames) - 1 - double)
        first, wrong_size = starts[number % 2], width != 5
        assert not memory if wrong_size else [memory[2 * first + n] for n in range(PIXELS)] == frame
        flags = (number % 2 | wrong_size << 1) << SMALL.address_bits
        assert await receive(dut, "o", 1) == [8 * first | flags]
