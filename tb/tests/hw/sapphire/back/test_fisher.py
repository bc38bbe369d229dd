"""The Fisher-vector block, and each of its parts alone."""

from dataclasses import replace

import cocotb
import numpy as np
import pytest
from cocotb.triggers import ClockCycles, RisingEdge

from lanner_hw.sapphire.back.fisher import Fisher
from lanner_hw.sapphire.back.fisher_norm import SCANNED_SUM, FisherNorm
from lanner_hw.sapphire.back.fisher_sums import SUM, FisherSums, terms_layout
from lanner_hw.sapphire.back.posterior import POSTERIOR, Posterior, part_layout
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
    run_gated(
        Posterior(SapphireBuild.preset(max_dimensions=512, fisher_lanes=8)),
        __name__,
        only="posterior_",
    )


def test_sums():
    run_gated(FisherSums(TWO_LANES), __name__, only="sums_hold")


def test_norm():
    run_gated(FisherNorm(SapphireBuild.preset()), __name__, only="norm_over")


@pytest.mark.parametrize(("lanes", "deep"), [(1, False), (4, True), (8, False)])
def test_fisher(lanes, deep):
    limits = {"max_dimensions": 16, "max_components": 5, "max_terms": 256}
    block = Fisher(SapphireBuild.preset(fisher_lanes=lanes, deep_pipelines=deep, **limits))
    run_gated(block, __name__, parameters={"lanes": lanes}, only="whole_block")


@cocotb.test()
async def posterior_of_near_far_and_equal_distances(dut):
    await bench.start(dut)
    rng, reached, layout = np.random.default_rng(1), set(), part_layout(8)
    most = (1 << layout["squares"].width) - 1
    for components, offset_limit, cutoff in (
        (1, 1, 8),
        (2, 1, 7),
        (7, 300, 6),
        (7, 1 << 20, 8),
        (32, 1, 5),
        (33, 1, 5),
        (64, 1, 8),
        (64, 200, 8),
    ):
        offsets = rng.integers(0, offset_limit, components)
        settings = {"last_component": components - 1, "cutoff": f.CUTOFFS.index(cutoff)}
        await back.load(dut, {Region.OFFSETS: offsets}, **settings)
        longest = 64 if components <= 7 else 2
        for words, floor, spread in (
            (1, 0, 1),
            (1, 0, 900),
            (longest, most - 60, 60),
            (2, 0, most),
        ):
            parts = floor + rng.integers(0, spread, (components, words))
            beats = [
                back.pack(layout, squares=part, last=n == words)
                for row in parts
                for n, part in enumerate(row, 1)
            ]
            await back.pulse(dut, "start")
            await bench.send(dut, "i", beats, gaps=rng.choice([0, 0.5]))
            (wanted,) = golden.posteriors((parts.sum(axis=1) + offsets)[None], cutoff)
            got = await bench.receive(dut, "o", components)
            assert got == [back.pack(POSTERIOR, value=q, zero=not q) for q in wanted]
            reached.update(wanted)
    assert {0, 1, 2, 4, 64, 128} <= reached
    await bench.expect_silence(dut, "o")


@cocotb.test()
async def sums_hold_the_most_points_at_their_extremes(dut):
    await bench.start(dut)
    block, rng = FisherSums(TWO_LANES), np.random.default_rng(2)
    size = (255 * 255 + 16) >> 5
    extremes = np.array([[size, size * size + 32 >> 6], [-size, 0]])

    async def run(terms, **flags):
        """A request for each of two words, with its terms a cycle later."""
        for address in range(3):
            dut.i_valid.value = address < 2
            dut.i_payload.value = back.pack(block.i.payload.shape(), address=address, **flags)
            lanes = [{"deviation": z, "square": s} for z, s in terms[address - 1].tolist()]
            dut.terms.value = terms_layout(2).const(lanes).as_bits()
            await RisingEdge(dut.clk)

    for posterior, points in ((128, MAX_POINTS), (1, 9), (77, 9)):
        dut.posterior.value, total = posterior, 0
        await run([extremes] * 2, write=1)
        for _ in range(points):
            terms = np.array([extremes, rng.integers([-size, 0], size, (2, 2))])
            total += (terms - [0, f.SQUARE.one]) * posterior + 64 >> 7
            await run(terms, keep=1, write=1)
        for address, keep in np.ndindex(2, 2):
            request = back.pack(block.i.payload.shape(), address=address, keep=keep)
            await bench.send(dut, "i", [request], gaps=0)
            await ClockCycles(dut.clk, FisherSums.READ_LATENCY)
            got = block.o.shape().from_bits(int(dut.o.value))
            assert [[each.mean, each.variance] for each in got] == (keep * total[address]).tolist()


@cocotb.test()
async def norm_over_the_whole_range_of_sums(dut):
    await bench.start(dut)
    rng, seen, reached = np.random.default_rng(3), back.watch(dut, "o"), set()
    top = (1 << SUM.bits - 1) - 1
    for components, dimensions in ((1, 4), (3, 8)):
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
            await bench.send(dut, "i", beats, gaps=0.1)
            await ClockCycles(dut.clk, 30)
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
        (random_mixture(rng, near, 3), [near, near[:0], near[:1] // 3]),
        (tight, [far]),
        (random_mixture(rng, shortest, 1), [shortest]),
        (replace(random_mixture(rng, shortest, 4), cutoff=5), [shortest]),
    ):
        gaussians = np.stack([mixture.means, mixture.precisions], axis=-1)
        await back.load(
            dut,
            {
                Region.GAUSSIANS: back.words(gaussians),
                Region.OFFSETS: mixture.offsets,
                Region.WEIGHTS: mixture.weights.ravel(),
            },
            last_word=mixture.dimensions // lanes - 1,
            last_component=mixture.components - 1,
            cutoff=f.CUTOFFS.index(mixture.cutoff),
            fisher_fraction=f.fisher_fraction(mixture.length),
        )
        for x in frames:
            await bench.send(dut, "i", back.words(x, 8 * lanes))
            dut.end_valid.value = 1
            for stage, later in (("posteriors", "sums"), ("sums", "o"), ("o", None)):
                await back.until(dut, "checkpoint_valid")
                count = len(seen[stage])
                await ClockCycles(dut.clk, 5)
                assert len(seen[stage]) == count and not seen.get(later)
                await back.pulse(dut, "checkpoint_ready")
                dut.end_valid.value = 0

            q = golden.posteriors(golden.distances(mixture, x), mixture.cutoff)
            sums = golden.sums(mixture, x, q)
            assert seen["posteriors"] == q.ravel().tolist()
            assert [back.signed(v, SUM.bits) for v in seen["sums"]] == sums.ravel().tolist()
            assert seen["o"] == back.elements(golden.fisher_vector(mixture, sums))
            skipped, shared = skipped + (q == 0).sum(), shared + (q % 128 > 0).sum()
            for values in seen.values():
                values.clear()
    await ClockCycles(dut.clk, 2)
    assert skipped and shared and not dut.active.value
