"""The input and the interest-point detector, block by block, against the golden model."""

import cocotb
import numpy as np
import pytest
from amaranth.lib import data

from lanner_hw.sapphire.front.harris import Harris
from lanner_hw.sapphire.front.lines import Lines
from lanner_hw.sapphire.front.scale import Scale
from lanner_hw.sapphire.front.strongest import Strongest, point_layout
from lanner_hw.sapphire.front.suppress import Suppress
from lanner_model.golden.sapphire import ipd
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.banks import Banks
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front import FrontConfig
from lanner_tb import bench
from tests.hw.sapphire.front.bench import (
    columns,
    configure,
    marked,
    pixel_beats,
    send_raster,
    through,
)
from tests.support import front_cases as cases
from tests.support.gated import run_gated

BUILD = SapphireBuild.preset(max_line=64)
GAPS = (0, 0.4)


@pytest.mark.parametrize("deep", [False, True])
def test_scale(deep):
    run_gated(Scale(BUILD.changed({"deep_pipelines": deep})), __name__, only="scales")


def test_lines():
    run_gated(Lines(f.PIXEL, Banks.of(BUILD).grey_lines, deep=False), __name__, only="stacks_lines")


@pytest.mark.parametrize("deep", [False, pytest.param(True, marks=pytest.mark.long)])
def test_harris(deep):
    run_gated(Harris(BUILD.changed({"deep_pipelines": deep})), __name__, only="measures_corners")


def test_suppress():
    run_gated(Suppress(BUILD), __name__, only="suppresses")


def test_strongest():
    run_gated(Strongest(BUILD), __name__, only="picks_strongest")


@cocotb.test()
async def scales(dut):
    await bench.start(dut)
    rng = np.random.default_rng(0)
    for scale, colour, gaps in ((1, "rgb", 0), (2, "grey", 0.4), (2, "rgb", 0), (4, "rgb", 0.1)):
        config = FrontConfig.design(scale=scale, colour=colour, kernel_size=3)
        size = (18 * scale - 1, 17 * scale - 1)
        width, height = config.scaled_size(size)
        configure(dut, config, BUILD, room=1, fits=1, last_x=width - 1, last_y=height - 1)
        frames = rng.integers(0, 256, (2 if scale < 4 else 1, size[1], size[0], 3), np.uint8)
        frames[:, :4, :8] = 255
        given = [beat for frame in frames for beat in pixel_beats(frame)]
        expected = [value for frame in frames for value in marked(ipd.scale(config, frame), 8)]
        await through(dut, given, expected, gaps=gaps, send=bench.send)


@cocotb.test()
async def stacks_lines(dut):
    await bench.start(dut)
    rng = np.random.default_rng(0)
    frames = [rng.integers(0, 256, (7, width)) for width in (64, 8, 22)]
    for gaps in GAPS:
        given = [value for frame in frames for value in marked(frame, 8)]
        await through(dut, given, [c for frame in frames for c in columns(frame, 5)], gaps=gaps)


@cocotb.test()
async def measures_corners(dut):
    await bench.start(dut)
    size = (24, 12)
    faint = [cases.scene(size) >> shift for shift in range(6)]
    boards = [cases.checkerboard(size, 2), cases.checkerboard(size, 3)]
    greys = [frame[..., 0] for frame in (cases.flat(size), cases.noise(size), *boards, *faint)]
    greys.append(np.tri(12, 24, dtype=np.uint8) * 255)
    responses = [ipd.harris(grey) for grey in greys]
    assert len({int(r).bit_length() for r in np.ravel(responses)}) == f.RESPONSE.bits + 1
    given = [column for grey in greys for column in columns(grey, 5)]
    expected = [value for r in responses for value in marked(r, f.RESPONSE.bits)]
    await through(dut, given, expected, gaps=0.1)


@cocotb.test()
async def suppresses(dut):
    await bench.start(dut)
    rng = np.random.default_rng(0)
    # Few levels make ties and plateaus, and one level is the threshold itself.
    for levels, threshold, gaps in ((3, 0, 0), (4, 2, 0.4), (1 << f.RESPONSE.bits, 900_000, 0.1)):
        dut.threshold.value = threshold
        frames = [rng.integers(0, levels, (12, width), np.int32) for width in (60, 12)]
        peaks = [ipd.suppress(frame, threshold) for frame in frames]
        assert peaks[0].any()
        given, expected = (
            [value for image in images for value in marked(image, f.RESPONSE.bits)]
            for images in (frames, peaks)
        )
        await through(dut, given, expected, gaps=gaps)


@cocotb.test()
async def picks_strongest(dut):
    await bench.start(dut)
    rng = np.random.default_rng(0)
    for tile, shape, share, gaps in (
        (8, (17, 58), 0.02, 0),
        (10, (20, 20), 0.5, 0.4),
        (64, (66, 10), 0.1, 0),
        (8, (10, 10), 0, 0),
    ):
        dut.last_in_tile.value = tile - 1
        peaks = rng.choice([1, 2, 1 << 19], shape) * (rng.random(shape) < share)
        corners = ipd.strongest(peaks, tile).tolist()
        across, down = -(-shape[1] // tile), -(-shape[0] // tile)
        last = sum((x - f.CORNER_MARGIN) // tile == across - 1 for x, _, _ in corners)
        sender = cocotb.start_soon(send_raster(dut, "i", marked(peaks, f.RESPONSE.bits), gaps=gaps))
        got = await bench.receive(dut, "o", len(corners) + down - last)
        await bench.expect_silence(dut, "o")
        await sender
        points = [data.Const(point_layout(BUILD), bits) for bits in got]
        assert [[p.x, p.y, p.response] for p in points if p.response] == corners
        assert [p.frame_end for p in points if p.row_end] == [0] * (down - 1) + [1]
        assert points[-1].frame_end
