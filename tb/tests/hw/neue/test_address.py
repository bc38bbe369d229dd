import itertools
import random

import cocotb
import numpy as np
from amaranth import Module
from amaranth.lib import wiring

from lanner_hw.lib.clocking import add_block
from lanner_hw.neue.address import AddressGenerator
from lanner_hw.neue.shapes import Move, read_shape
from lanner_hw.neue.windows import Windows
from lanner_tb.bench import expect_silence, receive, run_bench, start
from tests.hw.neue.blocks import SMALL, layer, pulse


class WindowsAndWords(wiring.Component):
    def __init__(self):
        self.windows, self.words = Windows(SMALL), AddressGenerator(SMALL)
        inputs = {
            name: self.windows.signature.members[name] for name in ("start", "layer", "frame")
        }
        super().__init__(inputs | {"o": self.words.signature.members["o"]})

    def elaborate(self, platform):
        m, windows, words = Module(), self.windows, self.words
        for name, block in (("windows", windows), ("words", words)):
            add_block(m, platform, name, block, active=block.active)
            m.d.comb += block.layer.eq(self.layer)
        m.d.comb += [windows.start.eq(self.start), windows.frame.eq(self.frame)]
        wiring.connect(m, windows.o, words.i)
        wiring.connect(m, words.o, wiring.flipped(self.o))
        return m


def test_address_generator():
    run_bench(WindowsAndWords(), __name__)


async def take_window(dut, stalls):
    """Each byte's address by its place in the window, and the tag that ends it."""
    places = {}
    while True:
        (word,) = await receive(dut, "o", 1, stalls=stalls)
        read = read_shape(SMALL).from_bits(word)
        tag = read.tag
        for byte in () if tag.padding else range(tag.low, tag.high + 1):
            place = (tag.index + byte) % (1 << 15)
            assert (tag.fill, place) not in places
            places[tag.fill, place] = 8 * read.word + byte
        if tag.last:
            return places, tag


@cocotb.test()
@cocotb.parametrize(channelwise=[False, True])
async def windows_cover_their_inputs_and_no_padding(dut, channelwise):
    await start(dut)
    rng = np.random.default_rng(random.getrandbits(32))
    moves = set()
    for case in range(12):
        kernel, stride, pool, outputs = (rng.integers(1, top + 1, 2) for top in (7, 4, 2, 2))
        if case == 0:
            pool = outputs = np.array([2, 2])
        before, after = rng.integers(kernel), rng.integers(kernel)
        height, width = np.maximum((outputs * pool - 1) * stride + kernel - before - after, 1)
        channels, source, held = random.choice([1, 3, 4]), random.randrange(200), case % 3 * 5
        frame, pixels, walked, tap_places = 8 * random.randrange(50), case % 2, 0, channels
        groups = [range(channels)] * 2
        if (
            channelwise
        ):  # Each group has its own channels, and the window is walked column by column.
            channels, pixels, walked, tap_places = SMALL.lanes + channels, 0, kernel[1] - 1, 8
            groups = [range(SMALL.lanes), range(SMALL.lanes, channels)]
        pitch = width * channels
        await pulse(
            dut,
            "start",
            frame=frame,
            layer=layer(
                pixels=pixels,
                channelwise=channelwise,
                outputs=channels,
                last_group=1,
                last_lane=len(groups[1]) - 1,
                last_kernel_column=walked,
                last_row=outputs[0] - 1,
                last_column=outputs[1] - 1,
                last_pool_row=pool[0] - 1,
                last_pool_column=pool[1] - 1,
                last_kernel_row=kernel[0] - 1,
                span=kernel[1] * tap_places,
                pitch=pitch,
                x_first=-before[1] * channels,
                x_step=(stride[1] - walked) * channels,
                x_back=((1 - pool[1]) * stride[1] - walked) * channels,
                y_first=source - before[0] * pitch,
                y_step=stride[0] * pitch,
                y_back=(1 - pool[0]) * stride[0] * pitch,
                height=height,
                line_first=-before[0],
                line_step=stride[0],
                line_back=(1 - pool[0]) * stride[0],
                held=held,
            ),
        )
        limits = (2, *outputs, *pool)
        for counts in itertools.product(*map(range, limits)):
            top, left = (np.array(counts[1:3]) * pool + counts[3:]) * stride - before
            corner = source + frame * pixels + top * pitch + left * channels
            wanted = {
                (0, tap * tap_places + n): corner + y * pitch + x * channels + channel
                for tap, (y, x) in enumerate(np.ndindex(*kernel))
                for n, channel in enumerate(groups[counts[0]])
                if 0 <= top + y < height and 0 <= left + x < width
            }
            if held and not any(counts[1:]):
                wanted |= {
                    (1, place): place for place in range((held * 8 if channelwise else held) + 1)
                }
            places, tag = await take_window(dut, stalls=0.3 * (case % 2))
            assert places == wanted
            more = [count + 1 < limit for count, limit in zip(counts, limits, strict=True)]
            assert tag.move == [*reversed(more), True].index(True)
            assert tag.tail == counts[0]
            moves.add(tag.move)
        await expect_silence(dut, "o", 6)
    assert moves == set(Move)
