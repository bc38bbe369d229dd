"""The N-block, and the E-block and the queue behind it."""

import random

import cocotb
import numpy as np
import pytest
from cocotb.triggers import ClockCycles, RisingEdge

from lanner_hw.sapphire.back.descriptor_queue import DescriptorQueue
from lanner_hw.sapphire.back.embed import Embed
from lanner_hw.sapphire.back.normalise import Normalise
from lanner_hw.sapphire.front.ports import DESCRIPTOR
from lanner_model.compiler.sapphire.image import embedding_table
from lanner_model.golden.sapphire.embed import embed
from lanner_model.golden.sapphire.front import FrontResult
from lanner_model.golden.sapphire.normalise import descriptors
from lanner_model.models.embedding import Embedding
from lanner_model.models.sapphire import Normalisation
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.banks import Bank
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.layout import Region
from lanner_tb import bench
from lanner_tb.cores.sapphire.detectors import random_embedding
from tests.hw.sapphire.back.bench import elements, load, pack, pulse, until, watch, words
from tests.support.gated import run_gated


@pytest.mark.parametrize(("longest", "deep"), [(24, True), (256, False)])
def test_normalise(longest, deep):
    block = Normalise(SapphireBuild.preset(max_dimensions=longest, deep_pipelines=deep))
    run_gated(block, __name__, parameters={"longest": longest}, only="every_mode")


def test_embed():
    block = Embed(SapphireBuild.preset(max_dimensions=512, embedding_bytes=4096))
    run_gated(block, __name__, only="projection_")


@pytest.mark.parametrize("lanes", [1, 4])
def test_queue(lanes):
    block = DescriptorQueue(Bank(words=64 // lanes, bits=8 * lanes), burst=24)
    run_gated(block, __name__, parameters={"lanes": lanes}, only="queue_")


def hard_descriptors(rng, length):
    """All zeros, all at the limit, a lone smallest and largest value, and three contrasts."""
    lone = np.eye(length, dtype=int)
    random_rows = [rng.integers(0, top, length) for top in (4, 700, 65536)]
    return np.array([0 * lone[0], 0 * lone[0] + 65535, lone[0], lone[-1] * 65535, *random_rows])


@cocotb.test()
async def every_mode(dut):
    await bench.start(dut)
    rng, seen = np.random.default_rng(0), watch(dut, "o")
    for length, colours, settings in (
        (bench.parameters()["longest"], 0, Normalisation(4095)),
        (4, 3, Normalisation(255, passes=4, position=True)),
        (12, 3, Normalisation(600, passes=2, root=True)),
        (16, 0, Normalisation(700, position=True, root=True)),
    ):
        await load(
            dut,
            last_element=length - 1,
            last_value=length + colours + 2 * settings.position - 1,
            unit=settings.unit,
            last_pass=settings.passes - 1,
            root=settings.root,
        )
        pooled = hard_descriptors(rng, length)
        extras = rng.integers(0, 256, (len(pooled), colours + 2), dtype=np.uint8)
        wanted = descriptors(settings, FrontResult(None, pooled, extras[:, -2:], extras[:, :-2]))
        beats = [
            pack(DESCRIPTOR, value=value, last=n == len(row))
            for row in np.hstack([pooled, extras])
            for n, value in enumerate(row, 1)
        ]
        # A frame with points, and one with none.
        seen.clear()
        dut.room.value = 0
        ends = [pack(DESCRIPTOR, frame_end=1)] * 2
        cocotb.start_soon(bench.send(dut, "i", beats + ends, gaps=0.2))
        await ClockCycles(dut.clk, 3 * length + 600)
        assert not seen and not dut.busy.value, "there was no room"
        dut.room.value = 1
        for _ in ends:
            await until(dut, "end_valid")
            await ClockCycles(dut.clk, 9)
            await pulse(dut, "end_ready")
            assert seen == [each for row in wanted for each in elements(row)]
        await bench.expect_silence(dut, "end")
        assert not dut.active.value


@cocotb.test()
async def projection_of_every_span_and_of_the_largest_sums(dut):
    await bench.start(dut)
    rng, seen, reached = np.random.default_rng(1), watch(dut, "o"), set()
    small = rng.integers(0, 256, (4, 12), dtype=np.uint8)
    weights = np.repeat([[-128], [127], [0], [1]], 512, axis=1).astype(np.int8)
    biases = np.array([*f.EMBEDDING_BIAS.limits, 77 << 4, 0], np.int32)
    extreme = Embedding(weights, biases, np.array([4, 11, 4, 9], np.uint8))
    for embedding, x in (
        (random_embedding(rng, small, 24), small),
        (extreme, np.full((1, 512), 255, np.uint8)),
        (None, small),
    ):
        tables = embedding and {Region.EMBEDDING: embedding_table(embedding)}
        await load(dut, tables, embedded=embedding is not None)
        for row in x:
            seen.clear()
            dut.room.value = embedding is None
            await until(dut, "ready")
            await bench.send(dut, "i", elements(row), gaps=0)
            await ClockCycles(dut.clk, 20)
            assert not (embedding and seen), "there was no room"
            dut.room.value = 1
            await until(dut, "empty")
            await ClockCycles(dut.clk, 2)
            assert seen == embed(embedding, row[None])[0].tolist()
            reached.update(seen)
    assert {0, 77, 255} <= reached and not dut.active.value


@cocotb.test()
async def queue_keeps_its_promise_of_room(dut):
    await bench.start(dut)
    lanes = bench.parameters()["lanes"]
    values = np.array([random.getrandbits(8) for _ in range(24 * 12)], np.uint8)

    async def fill():
        for burst in values.reshape(-1, 24):
            await until(dut, "room")
            await bench.send(dut, "i", burst, gaps=0)
            await ClockCycles(dut.clk, 3)

    assert dut.empty.value
    cocotb.start_soon(fill())
    await ClockCycles(dut.clk, 200)
    assert not dut.room.value and not dut.empty.value
    got = await bench.receive(dut, "o", len(values) // lanes, stalls=0.8)
    assert got == words(values, 8 * lanes)
    await RisingEdge(dut.clk)
    assert dut.empty.value and dut.room.value
