"""The whole feature unit, on its exported Verilog, against the golden model."""

import random
from collections import deque

import cocotb
import numpy as np
import pytest
from cocotb.triggers import RisingEdge
from cocotb.types import LogicArray

from lanner_hw.neue.features import FeatureUnit
from lanner_model.golden.features import extract
from lanner_spec.neue.features import COLOURS, KINDS, ORIENTATIONS, Feature
from lanner_tb import bench
from tests.support.feature_cases import random_feature, varied_images
from tests.support.gated import run_gated


async def check(dut, feature, image, stalls=0.0):
    """Runs one feature; checks its bytes, its reads and its cycles, and returns the bytes."""
    size, latency = image.shape[1::-1], bench.parameters()["latency"]
    pixels = (image.reshape(-1, 3) @ (1, 1 << 8, 1 << 16)).tolist()
    events, edge = feature.events(size), RisingEdge(dut.clk)
    dut.descriptor.value = sum(word << 32 * k for k, word in enumerate(feature.encode(size)))
    dut.start.value = 1
    answers, unknown = deque([None] * (latency - 1)), LogicArray("X" * 24)
    got, reads, stalled = [], 0, 0
    for cycle in range(10 * events.cycles):  # noqa: B007 (the count is checked below)
        ready = dut.read_ready.value = random.random() >= stalls
        await edge
        dut.start.value = 0
        asked = bool(dut.read_valid.value)
        answers.append(pixels[int(dut.read_payload.value)] if asked and ready else None)
        reads, stalled = reads + (asked and ready), stalled + (asked and not ready)
        answer = answers.popleft()
        dut.pixel.value = unknown if answer is None else answer
        if dut.o_valid.value:
            got.append(int(dut.o_value.value))
        if dut.o_last.value:
            break
    case = f"{feature.name} at {size}"
    assert got == extract(image[None], [feature.name])[feature.name].ravel().tolist(), case
    assert reads == events.pixel_reads, case
    assert cycle - stalled - latency == events.cycles, case
    return got


@cocotb.test()
async def random_features_back_to_back(dut):
    await bench.start(dut)
    rng = np.random.default_rng(bench.parameters()["latency"])
    for k in range(bench.parameters()["cases"]):
        size = tuple(rng.integers(1, 20, 2).tolist())
        image = varied_images(rng, size, 5)[k % 5]
        await check(dut, random_feature(rng, size, KINDS[k % 4]), image, stalls=k % 3 / 4)
    await bench.expect_silence(dut, "o")


@cocotb.test()
async def each_colour_and_orientation_at_each_scale(dut):
    await bench.start(dut)
    image = varied_images(np.random.default_rng(0), (17, 16), 1)[0]
    features = [Feature("colour", 2, stride=2, only=colour) for colour in COLOURS]
    features += [Feature("gabor", 2, k, only=name) for name in ORIENTATIONS for k in range(4)]
    for feature in features:
        assert any(await check(dut, feature, image))


@cocotb.test()
async def limits(dut):
    await bench.start(dut)
    stripes = np.zeros((64, 64, 3), np.uint8)
    stripes[:, ::2] = 255
    assert 255 in await check(dut, Feature("magnitude", 1), stripes)  # the fullest accumulator
    assert await check(dut, Feature("pooled", 1, only="red"), stripes | 255) == [255]
    rng = np.random.default_rng(0)
    await check(dut, Feature("gabor", 1), varied_images(rng, (255, 2), 1)[0])
    await check(dut, Feature("gabor", 1), varied_images(rng, (1, 255), 1)[0])
    await check(dut, Feature("pooled", 32, stride=8), varied_images(rng, (255, 255), 1)[0])


def test_unit():
    run_gated(FeatureUnit(read_latency=3), __name__, parameters={"latency": 3, "cases": 60})


@pytest.mark.long
def test_unit_at_length():
    run_gated(FeatureUnit(read_latency=1), __name__, parameters={"latency": 1, "cases": 1000})
