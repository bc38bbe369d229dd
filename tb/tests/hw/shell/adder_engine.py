"""The smallest engine, for testing the shell: it answers a frame with two sums."""

import functools

import numpy as np
from amaranth import Cat, Const, Module, Signal

from lanner_hw.bus.engine import Engine
from lanner_hw.export import export
from lanner_hw.shell.top import Top
from lanner_spec.cores import build_class
from lanner_spec.image import MemoryImage
from lanner_tb.design import Design

BUILD = build_class("sapphire").preset(trace=True)
WIDTH, HEIGHT = 5, 3


class AdderEngine(Engine):
    """The label is the sum of the red bytes; the second word sums each loaded word and address."""

    def __init__(self):
        super().__init__(BUILD, trace_channels=1)

    def elaborate(self, platform):
        m = Module()
        pixel, result = self.pixels.payload, self.results.payload
        red, loaded, bad, index, slow = Signal(16), Signal(32), Signal(), Signal(16), Signal(2)
        m.d.sync += slow.eq(slow + 1)
        m.d.comb += [self.load.ready.eq(slow == 0), self.pixels.ready.eq(~self.results.valid)]
        with m.If(self.load.valid & self.load.ready):
            m.d.sync += loaded.eq(loaded + self.load.payload.data + self.load.payload.address)
        with m.If(self.pixels.valid & self.pixels.ready):
            m.d.sync += [red.eq(red + pixel.r), bad.eq(pixel.bad), index.eq(index + 1)]
            m.d.sync += self.results.valid.eq(pixel.frame_end)
            m.d.comb += [self.trace[0].valid.eq(1), self.trace[0].stage.eq(7)]
            m.d.comb += [self.trace[0].index.eq(index), self.trace[0].value.eq(-pixel.g)]
        m.d.comb += result.word.eq(Cat(red, bad, Const(0, 15)))
        with m.If(result.last):
            m.d.comb += result.word.eq(loaded)
        with m.If(self.results.valid & self.results.ready):
            m.d.sync += result.last.eq(~result.last)
            with m.If(result.last):
                m.d.sync += [self.results.valid.eq(0), red.eq(0), index.eq(0)]
        return m


@functools.cache
def design():
    return Design("adder", export(Top(AdderEngine()), "adder"))


def image(build=BUILD):
    segments = {0x10: np.array([1, 2, 3], np.uint32), 0x4000: np.array([100], np.uint32)}
    return MemoryImage(build, segments, {"common.width": WIDTH, "common.height": HEIGHT})


def packets_for(frames):
    loaded = 1 + 2 + 3 + 100 + 0x10 + 0x11 + 0x12 + 0x4000
    return [[int(frame[..., 0].sum()), loaded] for frame in frames]


def frames(count):
    return np.random.default_rng(count).integers(0, 256, (count, HEIGHT, WIDTH, 3), np.uint8)
