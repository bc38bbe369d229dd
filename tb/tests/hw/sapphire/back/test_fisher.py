"""The Fisher-vector block, and each of its parts alone."""

import cocotb
import numpy as np
import pytest
from cocotb.triggers import ClockCycles, RisingEdge

from lanner_hw.sapphire.back.fisher import Fisher
from lanner_hw.sapphire.back.fisher_norm import SCANNED_SUM, FisherNorm
from lanner_hw.sapphire.back.fisher_sums import SUM, FisherSums
from lanner_hw.sapphire.back.posterior import Posterior
from lanner_model.golden.sapphire import fisher as golden
from lanner_model.models.mixture import Mixture
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.front_formats import MAX_POINTS
from lanner_spec.sapphire.layout import Region
from lanner_tb import bench
from lanner_tb.cores.sapphire.detectors import random_mixture
from tests.hw.sapphire.back import bench as back
from tests.support.gated import run_gated

TWO_LANES = SapphireBuild.preset(fisher_lanes=2, max_terms=256)


def test_posterior():
    run_gated(Posterior(SapphireBuild.preset(max_dimensions=512)), __name__, only="posterior_")


def test_sums():
    run_gated(FisherSums(TWO_LANES), __name__, only="sums_hold")


def test_norm():
    run_gated(FisherNorm(SapphireBuild.preset()), __name__, only="norm_over")


@pytest.mark.parametrize("lanes", [1, 4, 8])
def test_fisher(lanes):
    block = Fisher(
        SapphireBuild.preset(fisher_lanes=lanes, max_dimensions=16, max_components=5, max_terms=256)
    )
    run_gated(block, __name__, parameters={"lanes": lanes}, only="whole_block")


@cocotb.test()
async def posterior_of_near_far_and_equal_distances(dut):
    await bench.start(dut)
    rng, reached = np.random.default_rng(1), set()
    for components, offset_limit in ((1, 1), (2, 1), (7, 300), (7, 1 << 20), (64, 1), (64, 200)):
        offsets = rng.integers(0, offset_limit, components)
        await back.load(dut, {Region.OFFSETS: offsets}, last_component=components - 1)
        for floor, spread in ((0, 1), (0, 900), (77, 3000), (2**25 - 500, 500), (0, 2**25)):
            sums = floor + rng.integers(0, spread, components)
            await bench.send(dut, "i", sums, gaps=rng.choice([0, 0.5]))
            wanted = golden.posteriors((sums + offsets)[None])[0].tolist()
            assert await bench.receive(dut, "o", components) == wanted
            reached.update(wanted)
    assert {0, 1, 2, 64, 128} <= reached
    await bench.expect_silence(dut, "o")


@cocotb.test()
async def sums_hold_the_most_points_at_their_extremes(dut):
    await bench.start(dut)
    layout = FisherSums(TWO_LANES).i.payload.shape()
    rng = np.random.default_rng(2)
    size = (255 * 255 + 16) >> 5
    extremes = np.array([[size, -size], [(size * size + 32 >> 6) - 64, -64]])
    total = np.zeros((4, 2, 2), int)

    async def request(**fields):
        await bench.send(dut, "i", [layout.const(fields).as_bits()], gaps=0)

    for posterior, points in ((128, MAX_POINTS), (1, 9), (77, 9)):
        dut.posterior.value = posterior
        # Word 0 takes the extremes; the other words make the time that a write needs.
        for point in range(points):
            for address in range(3):
                terms = extremes if address == 0 else rng.integers(-64, size, (2, 2))
                total[address] = total[address] * (point > 0) + (terms * posterior + 64 >> 7)
                for row in range(2):
                    own = terms[row].tolist()
                    await request(terms=own, address=address, row=row, keep=point > 0, add=1)
        await ClockCycles(dut.clk, 5)
        assert not dut.busy.value
        for address, row in np.ndindex(4, 2):
            await request(address=address, row=row, keep=address < 3)
            await ClockCycles(dut.clk, 2)
            got, bits = int(dut.o.value), SUM.bits
            lanes = [back.signed(got >> n * bits & (1 << bits) - 1, bits) for n in range(2)]
            assert lanes == total[address, row].tolist()


@cocotb.test()
async def norm_over_the_whole_range_of_sums(dut):
    await bench.start(dut)
    rng, seen, reached = np.random.default_rng(3), back.watch(dut, "o"), set()
    top = (1 << SUM.bits - 1) - 1
    for components, dimensions in ((1, 4), (5, 16)):
        shape = (2, components, dimensions)
        mixture = random_mixture(rng, rng.integers(0, 256, (20, dimensions)), components)
        tables = {Region.WEIGHTS: mixture.weights.ravel()}
        await back.load(dut, tables, fisher_fraction=f.fisher_fraction(mixture.length))
        lone = np.zeros(shape, int)
        lone[1, -1, 2] = 1
        spread = [rng.integers(-size, size, shape) for size in (2, 5000, top)]
        for sums in (0 * lone, lone, -top * lone, 0 * lone + top, *spread):
            beats = [
                back.pack(
                    SCANNED_SUM, value=v, run_end=(n + 1) % dimensions == 0, last=n == sums.size - 1
                )
                for n, v in enumerate(sums.ravel())
            ]
            seen.clear()
            await back.pulse(dut, "start")
            await bench.send(dut, "i", beats, gaps=0.1)
            await back.until(dut, "again")
            await bench.send(dut, "i", beats, gaps=0.1)
            await ClockCycles(dut.clk, 14)
            wanted = golden.fisher_vector(mixture, sums)
            assert seen == back.elements(wanted)
            reached.update(wanted.tolist())
    assert {0, f.FISHER.max, -f.FISHER.max} <= reached


@cocotb.test()
async def whole_block_with_near_far_and_no_descriptors(dut):
    await bench.start(dut)
    lanes, rng = bench.parameters()["lanes"], np.random.default_rng(4)
    seen = {name: back.watch(dut, name) for name in ("posteriors", "sums", "o")}
    near = rng.integers(90, 160, (6, 16), dtype=np.uint8)
    # The narrowest Gaussians there can be, at one corner of the cube and descriptors at the other.
    tight = Mixture.quantise([0.5, 0.5], np.eye(2, 8) * 40, np.ones((2, 8)))
    far = np.array([[255] * 8, [0] * 8, [255, 0] * 4], np.uint8)
    shortest = near[:, : max(lanes, 4)]
    skipped = shared = 0
    for mixture, frames in (
        (random_mixture(rng, near, 5), [near, near[:0], near[:1] // 3]),
        (tight, [far]),
        (random_mixture(rng, shortest, 1), [shortest]),
        (random_mixture(rng, shortest, 4), [shortest]),
    ):
        gaussians = np.stack([mixture.means, mixture.precisions], axis=-1)
        await back.load(
            dut,
            {
                Region.GAUSSIANS: back.table_words(gaussians, 16 * lanes),
                Region.OFFSETS: mixture.offsets,
                Region.WEIGHTS: mixture.weights.ravel(),
            },
            last_word=mixture.dimensions // lanes - 1,
            last_component=mixture.components - 1,
            fisher_fraction=f.fisher_fraction(mixture.length),
        )
        for x in frames:
            dut.free.value = 0
            await bench.send(dut, "i", back.words(x, 8 * lanes))
            dut.end_valid.value = 1
            await ClockCycles(dut.clk, int(rng.choice([1, 500])))
            assert not seen["o"], "the SVM was not free"
            dut.free.value = 1
            await back.until(dut, "end_ready")
            dut.end_valid.value = 0
            await RisingEdge(dut.clk)

            q = golden.posteriors(golden.distances(mixture, x))
            sums = golden.sums(mixture, x, q)
            assert seen["posteriors"] == q.ravel().tolist()
            assert [back.signed(v, SUM.bits) for v in seen["sums"]] == sums.ravel().tolist()
            assert seen["o"] == back.elements(golden.fisher_vector(mixture, sums))
            skipped, shared = skipped + (q == 0).sum(), shared + (q % 128 > 0).sum()
            for values in seen.values():
                values.clear()
    await ClockCycles(dut.clk, 2)
    assert skipped and shared and not dut.active.value
