"""The whole front end against its golden model."""

import cocotb
import numpy as np
import pytest
from amaranth.lib import data
from cocotb.triggers import ClockCycles, RisingEdge

from lanner_hw.sapphire.front.front_end import FrontEnd
from lanner_hw.sapphire.front.ports import DESCRIPTOR, SUMMARY
from lanner_model.golden.sapphire.front import front_end
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front import FrontConfig
from lanner_spec.sapphire.front_formats import TRANSFORMS
from lanner_spec.sapphire.front_load import TRANSFORM_UNITS, front_segments, widest_line
from lanner_spec.streams import LOAD_ADDRESS_BITS
from lanner_tb import bench
from tests.hw.sapphire.front.bench import pixel_beats
from tests.support import front_cases as cases
from tests.support.gated import run_gated

SMALL = {"max_line": 96, "ring_cells": 256, "point_fifo": 64, "trace": True}
BUILDS = {
    "default": SapphireBuild.preset(trace=True),
    "paper": SapphireBuild.preset("paper", trace=True),
    "small": SapphireBuild.preset("small", trace=True),
    "deep": SapphireBuild.preset(g_rows=2, g_columns=3, s_lanes=8, deep_pipelines=True, **SMALL),
    "square": SapphireBuild.preset(
        g_rows=9, g_lanes=4, g_columns=9, s_lanes=4, t1=False, t4=True, colour=False, **SMALL
    ),
}


def run(name, only, seeds=()):
    parameters = {"build": name, "seeds": list(seeds)}
    run_gated(FrontEnd(BUILDS[name]), __name__, parameters=parameters, only=only)


def test_default_build():
    run("default", "hard_frames|full_rate")


def test_paper_build():
    run("paper", "random_settings", [4, 5])


def test_small_build():
    run("small", "random_settings|missing_units", [1])


def test_deep_build():
    run("deep", "random_settings|full_memories|unfit_sizes", [1, 2])


@pytest.mark.long
@pytest.mark.parametrize("name", BUILDS)
def test_many_settings(name):
    run(name, "random_settings|missing_units", range(6, 18))


@pytest.mark.long
def test_largest_settings():
    run("paper", "largest_patch_and_tile")


class Front:
    """Loads a configuration, streams frames back to back, and checks all that comes out."""

    def __init__(self, dut):
        self.dut, self.build = dut, BUILDS[bench.parameters()["build"]]
        self.traced, self.refused = {0: [], 1: []}, 0
        cocotb.start_soon(self._watch())

    async def _watch(self):
        dut = self.dut
        while True:
            await RisingEdge(dut.clk)
            self.refused += int(dut.events_stalled.value)
            for k in range(2):
                if getattr(dut, f"trace_{k}_valid").value:
                    stage, index, value = (
                        int(getattr(dut, f"trace_{k}_{part}").value)
                        for part in ("stage", "index", "value")
                    )
                    self.traced[stage].append((index, value))

    async def load(self, config, size, build=None):
        self.config, dut = config, self.dut
        dut.rst.value = 1
        await ClockCycles(dut.clk, 1)
        dut.rst.value = 0
        words = [
            base + offset | int(word) << LOAD_ADDRESS_BITS
            for base, segment in front_segments(config, size, build or self.build).items()
            for offset, word in enumerate(segment)
        ]
        await bench.send(dut, "load", words, gaps=0.1)

    async def _send(self, frames, gaps):
        dut = self.dut
        dut.height.value, dut.width.value = frames[0].shape[:2]
        await ClockCycles(dut.clk, 4)
        self.traced, self.refused = {0: [], 1: []}, 0
        beats = [beat for n, frame in enumerate(frames) for beat in pixel_beats(frame, n % 2)]
        await bench.send(dut, "pixels", beats, gaps=gaps)

    async def _run(self, frames, beats, gaps, stalls):
        dut = self.dut
        cocotb.start_soon(self._send(frames, gaps))
        summaries = cocotb.start_soon(bench.receive(dut, "summary", len(frames), stalls=stalls))
        got = await bench.receive(dut, "descriptors", beats, stalls=stalls)
        summaries = [data.Const(SUMMARY, bits) for bits in await summaries]
        await bench.expect_silence(dut, "descriptors")
        assert not dut.active.value
        assert [summary.bad for summary in summaries] == [n % 2 for n in range(len(frames))]
        return [data.Const(DESCRIPTOR, bits) for bits in got], summaries

    async def check(self, frames, *, gaps=0.2, stalls=0.3):
        results = [front_end(self.config, frame) for frame in frames]
        wanted = [np.hstack([r.pooled, r.colours, r.positions]) for r in results]
        count = sum(values.size + 1 for values in wanted)
        got, summaries = await self._run(frames, count, gaps, stalls)
        for stage, events in self.traced.items():
            assert events == [e for r in results for e in enumerate(r.stages[stage].tolist())]
        beats = iter(got)
        for result, points, summary in zip(results, wanted, summaries, strict=True):
            for values in points:
                mine = [next(beats) for _ in values]
                assert [beat.value for beat in mine] == values.tolist()
                assert [beat.last for beat in mine] == [0] * (len(values) - 1) + [1]
                assert not any(beat.frame_end for beat in mine)
            assert next(beats).frame_end
            assert (summary.fault, summary.points) == (0, len(result.corners))
            assert (summary.corner_checksum, summary.pooled_checksum) == result.checksums
        return [len(result.corners) for result in results]

    async def check_refused(self, size):
        got, summaries = await self._run([cases.noise(size)] * 3, 3, 0, 0.3)
        assert all(beat.frame_end for beat in got)
        assert [(summary.fault, summary.points) for summary in summaries] == [(1, 0)] * 3


async def begin(dut):
    await bench.start(dut)
    return Front(dut)


@cocotb.test()
async def hard_frames(dut):
    front, size = await begin(dut), (37, 29)
    config = FrontConfig.design(
        scale=1, kernel_size=3, tile=10, patch=16, pattern="1r8s", patch_colour=True
    )
    await front.load(config, size)
    points = await front.check(cases.hard_frames(front.config, size))
    assert (points[1], points[4]) == (0, 4) and min(points[0], points[2], points[3]) > 4


@cocotb.test()
async def full_rate(dut):
    """At scale 4, with a kernel of at most four steps, no pixel is ever refused."""
    front, size = await begin(dut), (75, 66)
    config = FrontConfig.design(
        scale=4, kernel_size=3, tile=8, patch=32, cell=8, grid=2, patch_colour=True
    )
    await front.load(config, size)
    await front.check([cases.scene(size, seed) for seed in (0, 1)], gaps=0, stalls=0)
    assert front.refused == 0


@cocotb.test()
async def random_settings(dut):
    front = await begin(dut)
    for seed in bench.parameters()["seeds"]:
        config = cases.random_config(seed, front.build.g_columns, front.build.transforms)
        config = config.model_copy(update={} if front.build.colour else {"patch_colour": False})
        rng = np.random.default_rng(seed)
        size = tuple(rng.integers(16 * config.scale, 16 * config.scale + 24, 2).tolist())
        await front.load(config, size)
        frames = [cases.noise(size, seed), cases.scene(size, seed)]
        assert sum(await front.check(frames, gaps=seed % 2 * 0.3)) > 0


@cocotb.test()
async def full_memories(dut):
    """At the widest line that the ring, or the FIFO, allows, a slow reader only stops the input."""
    front = await begin(dut)
    for patch, cell, height in ((48, 4, 72), (64, 8, 112)):
        pooling = np.zeros((1, patch // cell, patch // cell), int)
        pooling[0, :: patch // cell - 1, :: patch // cell - 1] = 255
        config = FrontConfig(
            scale=1, tile=8, kernel=[[255]], transform="T2a", cell=cell, pooling=pooling.tolist()
        )
        size = (widest_line(config, front.build), height)
        assert size[0] < front.build.max_line
        await front.load(config, size)
        await front.check([cases.noise(size)], gaps=0, stalls=0.96)
        assert front.refused > 0


@cocotb.test()
async def largest_patch_and_tile(dut):
    """The last corner of a row of tiles reaches furthest into the ring."""
    front, size = await begin(dut), (72, 170)
    pooling = np.zeros((32, 16, 16), int)
    pooling[np.arange(32), np.arange(32) % 16, np.arange(32) // 16 * 15] = 255
    for cell in (4, 8):
        config = FrontConfig(
            scale=1, tile=64, kernel=[[4] * 8] * 8, cell=cell, pooling=pooling.tolist()
        )
        await front.load(config, size)
        frame = cases.noise(size) // 8 | cases.dots(size, [(3, 3), (67, 66), (30, 130), (68, 166)])
        assert await front.check([frame], gaps=0) >= [4]


@cocotb.test()
async def missing_units(dut):
    """Words that were compiled for a build with the unit give a fault, and no wrong answer."""
    front = await begin(dut)
    whole = front.build.changed(dict.fromkeys((*TRANSFORM_UNITS, "colour"), True))
    missing = [{"transform": name} for name in TRANSFORMS if name not in front.build.transforms]
    if not front.build.colour:
        missing.append({"transform": front.build.transforms[0], "patch_colour": True})
    for settings in missing:
        config = FrontConfig.design(scale=1, kernel_size=1, patch=8, grid=1, **settings)
        await front.load(config, (16, 16), whole)
        await front.check_refused((16, 16))


@cocotb.test()
async def unfit_sizes(dut):
    front = await begin(dut)
    await front.check_refused((20, 16))
    await front.load(FrontConfig.design(scale=1, kernel_size=3, patch=8, grid=2), (16, 16))
    for size in ((1, 1), (15, 16), (16, 15), (front.build.max_line + 2, 16)):
        await front.check_refused(size)
    assert await front.check([cases.noise((16, 16))]) == [1]
