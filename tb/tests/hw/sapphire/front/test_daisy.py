"""The G, T and S blocks, each against the golden model."""

import random

import cocotb
import numpy as np
import pytest
from amaranth.lib import data
from cocotb.triggers import ClockCycles, RisingEdge

from lanner_hw.sapphire.front.cell_sums import CellSums
from lanner_hw.sapphire.front.describe import Describe
from lanner_hw.sapphire.front.patches import Patches, patch_layout
from lanner_hw.sapphire.front.pool import SUM, Pool
from lanner_hw.sapphire.front.ports import DESCRIPTOR
from lanner_hw.sapphire.front.smooth import Smooth
from lanner_hw.sapphire.front.strongest import point_layout
from lanner_hw.sapphire.front.transform import Transform
from lanner_model.golden.sapphire import daisy
from lanner_spec.sapphire import front_formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front import FrontConfig
from lanner_spec.sapphire.front_load import ENTRY, POOLING_BASE, TAPS_BASE, beat, front_segments
from lanner_spec.sapphire.patterns import PATTERNS
from lanner_tb import bench
from tests.hw.sapphire.front.bench import (
    columns,
    configure,
    marked,
    pack,
    packed,
    send_raster,
    through,
)
from tests.support.gated import run_gated

BUILD = SapphireBuild.preset(max_line=64, ring_cells=256)
HALF_BITS = f.BINS // 2 * f.CELL.bits


def run(block, only, **changes):
    run_gated(block(BUILD.changed(changes)), __name__, parameters=changes, only=only)


@pytest.mark.parametrize(("rows", "lanes", "side"), [(3, 1, 5), (3, 8, 8), (1, 1, 1), (2, 3, 4)])
def test_smooth(rows, lanes, side):
    run(Smooth, "smooths", g_rows=rows, g_lanes=lanes, g_columns=side)


def test_transform():
    run(Transform, "transforms", t3=True, t4=True)


def test_cell_sums():
    run(CellSums, "sums_cells")


def test_patches():
    run(Patches, "waits_for_cells")


@pytest.mark.parametrize("lanes", [1, 8])
def test_pool(lanes):
    run(Pool, "pools", s_lanes=lanes)


def test_describe():
    run_gated(Describe(), __name__, only="describes")


def half_cells(cells, halves=2):
    """[rows, columns, bins] as the payloads that fill the ring."""
    return [
        pack(cell[4 * upper : 4 * upper + 4], f.CELL.bits)
        | pack([upper, upper == halves - 1, x == len(row) - 1], 1) << HALF_BITS
        for row in cells
        for x, cell in enumerate(row)
        for upper in range(halves)
    ]


def axis_words(axes):
    """Signed axes as the hardware's sizes and signs, [h][w]."""
    words = np.abs(axes) | (axes < 0).astype(np.int16) << f.AXIS.bits
    return packed(np.moveaxis(words, 0, -1), f.AXIS.bits + 1)


@cocotb.test()
async def smooths(dut):
    await bench.start(dut)
    build, rng = BUILD.changed(bench.parameters()), np.random.default_rng(0)
    side = build.g_columns
    for size in sorted({1, min(2, side), max(side - 1, 1), side}):
        kernel = np.minimum(rng.multinomial(256, rng.dirichlet(np.ones(size**2))), 255)
        config = FrontConfig(kernel=kernel.reshape(size, size).tolist(), pooling=[[[1, 1]] * 2])
        configure(dut, config, build, rst=1)
        await RisingEdge(dut.clk)
        dut.rst.value = 0
        words = [
            int(word) | base + step - TAPS_BASE << 32
            for base, segment in front_segments(config, (64, 64), build).items()
            for step, word in enumerate(segment)
            if TAPS_BASE <= base < POOLING_BASE
        ]
        await bench.send(dut, "table", words)
        frames = [rng.integers(0, 256, (10, 12), np.uint8), np.full((9, 10), 255, np.uint8)]
        smoothed = [daisy.smooth(frame, config.taps) for frame in frames]
        expected = [value for image in smoothed for value in marked(image, f.SMOOTH.bits)]
        got = cocotb.start_soon(bench.receive(dut, "o", len(expected)))
        for column in (column for frame in frames for column in columns(frame, side)):
            dut.coming.value = 1
            await RisingEdge(dut.clk)
            dut.coming.value, dut.column.value = 0, column
            await ClockCycles(dut.clk, beat(config, build) - random.choice([0, 1, 1]))
        assert await got == expected
        await bench.expect_silence(dut, "o")


@cocotb.test()
async def transforms(dut):
    await bench.start(dut)
    rng = np.random.default_rng(0)
    frames = [
        rng.integers(0, 511, (10, 16), np.int16),
        rng.integers(0, 4, (6, 12), np.int16),
        rng.integers(0, 2, (8, 12), np.int16) * 510,
    ]
    given = [value for frame in frames for value in marked(frame, f.SMOOTH.bits)]
    for mode, gaps in zip(f.TRANSFORMS, (0.3, 0, 0, 0.3, 0, 0.3), strict=True):
        configure(dut, FrontConfig.design(transform=mode), BUILD)
        axes = [daisy.transform(frame, mode) for frame in frames]
        bits = f.AXES * (f.AXIS.bits + 1)
        expected = [value for image in axes for value in marked(axis_words(image), bits)]
        cocotb.start_soon(send_raster(dut, "i", given, gaps=gaps))
        got = await bench.receive(dut, "o", len(expected))
        assert [unsigned_zeros(value) for value in got] == expected
        await bench.expect_silence(dut, "o")


def unsigned_zeros(payload):
    """A size of zero may come with either sign."""
    for axis in range(f.AXES):
        low = axis * (f.AXIS.bits + 1)
        if not payload >> low & f.AXIS.max:
            payload &= ~(1 << low + f.AXIS.bits)
    return payload


@cocotb.test()
async def sums_cells(dut):
    await bench.start(dut)
    rng = np.random.default_rng(0)
    frames = [rng.integers(-1023, 1024, (4, *shape), np.int16) for shape in ((5, 62), (17, 6))]
    frames[0] *= rng.random(frames[0].shape) < 0.5
    frames += [np.full((4, 8, 8), extreme, np.int16) for extreme in (1023, -1023, 0)]
    given = [v for axes in frames for v in marked(axis_words(axes), f.AXES * (f.AXIS.bits + 1))]
    for cell, halves, gaps in ((4, 2, 0), (8, 2, 0.3), (4, 1, 0)):
        dut.large_cells.value, dut.diagonals.value = int(cell == 8), halves - 1
        expected = [v for axes in frames for v in half_cells(daisy.cell_sums(axes, cell), halves)]
        await through(dut, given, expected, gaps=gaps)


@cocotb.test()
async def waits_for_cells(dut):
    """Each patch comes only when its last row is written, and names the cells round its corner."""
    await bench.start(dut)
    config, size = FrontConfig.design(scale=1, patch=16, max_points=4), (40, 54)
    across, down = config.cell_grid(size)
    configure(dut, config, BUILD, fits=1, frame_in=1, cells_across=across, cells_down=down)
    entries = [
        (3, 3, 9, 0),
        (36, 18, 7, 1),
        (0, 0, 0, 1),
        (5, 35, 1, 0),
        (20, 50, 2, 0),
        (36, 40, 3, 1),
    ]
    kept = [entry[:3] for entry in entries if entry[2]][: config.max_points]
    points = [
        point_layout(BUILD)
        .const({"x": x, "y": y, "response": r, "row_end": end, "frame_end": y == 40})
        .as_bits()
        for x, y, r, end in entries
    ]
    written = 0

    async def write_cells():
        nonlocal written
        for cell in range(across * down):
            await ClockCycles(dut.clk, 5)
            dut.cell_written.value, dut.row_written.value = 1, int(cell % across == across - 1)
            await RisingEdge(dut.clk)
            dut.cell_written.value, dut.row_written.value, written = 0, 0, cell + 1

    cocotb.start_soon(write_cells())
    cocotb.start_soon(bench.send(dut, "i", points))
    corners = cocotb.start_soon(bench.receive(dut, "corner", 3 * len(kept)))
    for x, y, _ in kept:
        patch = data.Const(patch_layout(BUILD), *await bench.receive(dut, "o", 1))
        column, row = ((place - config.patch_offset) // config.cell for place in (x, y))
        top, rest = divmod(patch.oldest, across)
        assert (rest, patch.column, top + patch.row, patch.frame_end) == (0, column, row, 0)
        assert top + patch.rows == min(row + config.patch_cells, down) <= written // across
        assert (patch.x, patch.y) == (x, y)
    end = data.Const(patch_layout(BUILD), *await bench.receive(dut, "o", 1))
    assert (end.frame_end, end.oldest) == (1, across * down)
    assert await corners == [value for corner in kept for value in corner]


@cocotb.test()
async def pools(dut):
    """Patches that hang over each edge, while later cells go into the ring, which wraps."""
    await bench.start(dut)
    build, rng = BUILD.changed(bench.parameters()), np.random.default_rng(0)
    down, across, newest = 8, 9, 0
    heaviest = FrontConfig(kernel=[[1]], pooling=np.full((1, 4, 4), 255).tolist())
    designs = [
        FrontConfig.design(pattern=pattern, patch=16, grid=2, segments=4, transform=mode)
        for pattern, mode in zip(PATTERNS, f.TRANSFORMS[:4] * 2, strict=False)
    ]
    for config in [heaviest, *designs[:: 1 if build.s_lanes > 1 else 5]]:
        configure(dut, config, build, cells_across=across)
        table = front_segments(config, (64, 64), build)[POOLING_BASE]
        await bench.send(
            dut, "table", [int(w) | k << sum(ENTRY.values()) for k, w in enumerate(table)]
        )
        cells = rng.integers(0, 1 << f.CELL.bits, (down, across, f.BINS), np.uint16)
        cells[2:6, 2:6] |= 4095 * (config is heaviest)
        await bench.send(dut, "cells", half_cells(cells), gaps=0)
        origins = np.array([(-2, -2), (2, 2), (across - 2, 1), (3, down - 1)])
        expected = daisy.pool(config, cells[..., : config.bins], origins * 4 + config.patch_offset)
        common = {"oldest": newest % build.ring_cells, "rows": down}
        patches = [{"column": c, "row": r, **common} for c, r in origins.tolist()] + [
            {"frame_end": 1}
        ]
        later = rng.integers(0, 1 << f.CELL.bits, (1, 10, f.BINS))
        writer = cocotb.start_soon(bench.send(dut, "cells", half_cells(later), gaps=0.9))
        cocotb.start_soon(
            bench.send(dut, "i", [patch_layout(build).const(p).as_bits() for p in patches])
        )
        *beats, end = (data.Const(SUM, b) for b in await bench.receive(dut, "o", expected.size + 1))
        assert [one.value + 128 >> 8 for one in beats] == expected.ravel().tolist()
        ends = [k + 1 for k, one in enumerate(beats) if one.last]
        assert ends == [config.dimensions * (k + 1) for k in range(len(origins))]
        assert end.frame_end
        await writer
        newest += down * across + later.shape[1]


@cocotb.test()
async def describes(dut):
    """The largest sums and sizes, and opponents on both sides of each limit."""
    await bench.start(dut)
    dut.x.value, dut.y.value, dut.scaled_width.value, dut.scaled_height.value = 4090, 3, 4094, 16
    for samples, means, grey, colours in (
        (4096, (255, 191, 190), 0, (255, 0, 0)),
        (4095, (100, 163, 164), 0, (100, 254, 255)),
        (1, (64, 1, 255), 0, (64, 2, 255)),
        (7, (9, 200, 0), 1, (9, 128, 128)),
    ):
        dut.samples.value, dut.grey.value = samples, grey
        sums = [{"value": value} for value in (127, 128, 0xFFF000)]
        sums += [{"value": (mean + 1) * samples - 1, "colour": 1} for mean in means]
        sums[-1]["last"] = 1
        cocotb.start_soon(bench.send(dut, "i", [SUM.const(each).as_bits() for each in sums]))
        got = [data.Const(DESCRIPTOR, bits) for bits in await bench.receive(dut, "o", 8)]
        assert [one.value for one in got] == [0, 1, 0xFFF0, *colours, 255, 48]
        assert [one.last for one in got] == [0] * 7 + [1]
        await bench.expect_silence(dut, "o")
