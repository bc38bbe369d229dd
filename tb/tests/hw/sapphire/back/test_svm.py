"""The SVM block, and each of its parts alone."""

import random
from collections import deque
from dataclasses import replace

import cocotb
import numpy as np
import pytest
from cocotb.triggers import ClockCycles, RisingEdge

from lanner_hw.sapphire.back.dot_product import OPERAND, DotProduct
from lanner_hw.sapphire.back.kernel import Kernel, dot_layout
from lanner_hw.sapphire.back.svm import DECISION
from lanner_hw.sapphire.back.svm import Svm as SvmBlock
from lanner_hw.sapphire.back.vector_reader import VectorReader
from lanner_model.compiler.sapphire.image import coefficients, kernel_settings, support_vectors
from lanner_model.golden.sapphire import svm as golden
from lanner_model.models.svm import Svm
from lanner_spec.sapphire import formats as f
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.layout import BURSTS_IN_FLIGHT, Region
from lanner_tb import bench
from lanner_tb.cores.sapphire.detectors import random_machine
from tests.hw.sapphire.back import bench as back
from tests.support.gated import run_gated

TERMS = 256
DOTS = dot_layout(TERMS)


@pytest.mark.parametrize("lanes", [1, 8])
def test_dot_product(lanes):
    block = DotProduct(SapphireBuild.preset(svm_lanes=lanes, max_terms=TERMS, rbf=True))
    run_gated(block, __name__, parameters={"lanes": lanes}, only="dots_")


@pytest.mark.parametrize("every_kernel", [False, True])
def test_kernel(every_kernel):
    build = SapphireBuild.preset(max_terms=TERMS, polynomial=every_kernel, rbf=every_kernel)
    run_gated(Kernel(build), __name__, parameters={"every_kernel": every_kernel}, only="kernel_")


def test_vector_reader():
    run_gated(VectorReader(), __name__, only="reader_")


def test_svm():
    block = SvmBlock(SapphireBuild.preset(svm_lanes=2, max_terms=TERMS))
    run_gated(block, __name__, parameters={"lanes": 2}, only="decision_")


class Memory:
    """An AXI4 subordinate that checks each request, answers late, and fails at chosen beats."""

    def __init__(self, dut):
        self.dut, self.beats, self.broken = dut, {}, {}
        self.latency = self.deepest = self.reads = 0
        cocotb.start_soon(self._serve())

    def place(self, address, beats):
        self.beats = dict(enumerate(beats, address // 8))
        self.dut.base.value = address >> 8

    async def _serve(self):
        dut, due, now, offered = self.dut, deque(), 0, False
        while True:
            await RisingEdge(dut.clk)
            now += 1
            if dut.memory_arvalid.value and dut.memory_arready.value:
                address, count = int(dut.memory_araddr.value), int(dut.memory_arlen.value) + 1
                assert (dut.memory_arsize.value, dut.memory_arburst.value) == (3, 1)
                assert (dut.memory_arcache.value, dut.memory_arprot.value) == (0b0011, 0b010)
                assert address % 8 == 0 and address % 4096 + 8 * count <= 4096
                due += [
                    (now + self.latency, address // 8 + n, n == count - 1) for n in range(count)
                ]
                self.deepest = max(self.deepest, sum(last for *_, last in due))
            if offered and dut.memory_rready.value:
                due.popleft()
                offered, self.reads = False, self.reads + 1
            if not offered and due and due[0][0] <= now and random.random() < 0.8:
                offered, (_, beat, last) = True, due[0]
                dut.memory_rdata.value, dut.memory_rlast.value = self.beats[beat], int(last)
                dut.memory_rresp.value = self.broken.get(beat, 0)
            dut.memory_rvalid.value = int(offered)
            dut.memory_arready.value = random.getrandbits(1)


async def start_with_the_bus(dut):
    await bench.start(dut)
    await back.pulse(dut, "core_reset")


async def load_machines(dut, linears, poly):
    """Returns the beats of the support vectors."""
    tables = {
        Region.LINEAR: back.words([each.vectors for each in linears]),
        Region.COEFFICIENTS: coefficients(linears, poly),
    }
    steps = linears[0].length // bench.parameters().get("lanes", 1)
    own = {"last_step": steps - 1, "last_object": len(linears) - 1}
    await back.load(dut, tables, **kernel_settings(poly) | own)
    return poly and back.words(np.frombuffer(support_vectors(poly), np.uint8), 64)


def raw_machine(rng, count, length, bits, **fields):
    """Any values that a model file may hold; the first vector is the most negative."""
    vectors = rng.integers(-(1 << bits - 1), 1 << bits - 1, (count, length), dtype=np.int8)
    vectors[0] = -(1 << bits - 1)
    scales, alphas = rng.integers(-(2**31), 2**31, (2, count), dtype=np.int32)
    return replace(Svm(vectors, scales, alphas, bits, 1, 0, 0), **fields)


def dot_payloads(machine, dots, support):
    """The kernel's inputs. Only those of support vectors carry coefficients."""
    rows = [
        {"operand": {"support": 1}, "scale": int(scale), "alpha": int(alpha)} if support else {}
        for scale, alpha in zip(machine.scales, machine.alphas, strict=True)
    ]
    rows = [{"operand": {"itself": 1}}] * machine.is_radial + rows
    rows[-1] |= {"last": 1}
    return [
        DOTS.const(row | {"dot": int(dot)}).as_bits() for row, dot in zip(rows, dots, strict=True)
    ]


@cocotb.test()
async def dots_for_every_width_and_padding(dut):
    await bench.start(dut)
    rng = np.random.default_rng(5)

    async def dot(beats=(), **operand):
        dut.operand.value = back.pack(OPERAND, **operand)
        await back.pulse(dut, "start")
        await bench.send(dut, "beats", beats)
        (got,) = await bench.receive(dut, "o", 1)
        return back.signed(got, DOTS["dot"].width)

    for length, bits in ((8, 2), (40, 2), (24, 4), (32, 4), (2 * TERMS, 8)):
        linears = [raw_machine(rng, 2, length, 8) for _ in range(2)]
        linears = [
            replace(one, vectors=one.vectors[[n]], scales=one.scales[:1], alphas=one.alphas[:1])
            for n, one in enumerate(linears)
        ]
        poly = raw_machine(rng, 2, length, bits)
        beats = await load_machines(dut, linears, poly)
        each = len(beats) // poly.count
        for x in (rng.integers(-127, 128, length), np.full(length, -127)):
            await bench.send(dut, "i", back.elements(x), gaps=0.1)
            await back.until(dut, "stored")
            for linear in linears:
                assert await dot() == linear.vectors[0] @ x
            assert await dot(itself=1) == x @ x
            for n, vector in enumerate(poly.vectors):
                assert await dot(beats[n * each :][: each - 1], support=1) == vector @ x
    await bench.expect_silence(dut, "o")


@cocotb.test()
async def kernel_of_every_degree_up_to_saturation(dut):
    await bench.start(dut)
    rng, scores = np.random.default_rng(6), set()
    limit = 1 << DOTS["dot"].width - 1
    for degree in (1, 2, 3, f.RBF_DEGREE):
        for beta, bias, dot_limit, quieter in (
            (1 << 21, 1234, 2000, 6),
            (f.KERNEL.max - 9999, 0, 2000, 14),
            (-f.KERNEL.max, -5, 100, 0),
            (f.KERNEL.max, f.SCORE.max, limit, 0),
            (0, -f.SCORE.max, limit, 0),
        ):
            radial = {"length_scale": -(2**31) >> quieter} if degree == f.RBF_DEGREE else {}
            machines = [
                raw_machine(rng, 1, 8, 8, bias=-bias),
                raw_machine(rng, 4, 8, 4, degree=degree, beta=beta, bias=bias, **radial),
            ]
            machines = [replace(one, scales=one.scales >> quieter) for one in machines]
            await load_machines(dut, machines[:1], machines[1])
            await back.pulse(dut, "restart")
            for support, machine in enumerate(machines[: 1 + bench.parameters()["every_kernel"]]):
                dots = rng.integers(-dot_limit, dot_limit, machine.count + machine.is_radial)
                await bench.send(dut, "i", dot_payloads(machine, dots, support))
                (got,) = await bench.receive(dut, "o", 1)
                assert back.signed(got, 32) == golden.kernel_sum(machine, dots)
                scores.add(back.signed(got, 32))
    assert {f.SCORE.max, -f.SCORE.max} < scores


@cocotb.test()
async def reader_reads_each_beat_once(dut):
    await start_with_the_bus(dut)
    memory = Memory(dut)
    for count, address, memory.latency in (
        (1, 0, 0),
        (32, 0xF00, 3),
        (33, 0xFFFF_0F00, 3),
        (200, 0x1234_5E00, 150),
    ):
        beats, memory.reads = [random.getrandbits(64) for _ in range(count)], 0
        memory.place(address, beats)
        await back.load(dut, last_beat=count - 1)
        await back.pulse(dut, "start")
        assert await bench.receive(dut, "o", count) == beats
        await bench.expect_silence(dut, "o")
        assert memory.reads == count
    assert memory.deepest == BURSTS_IN_FLIGHT


@cocotb.test()
async def decision_at_the_edges_of_threshold_and_band(dut):
    await start_with_the_bus(dut)
    rng, memory = np.random.default_rng(7), Memory(dut)
    x = rng.integers(-40, 41, 16).astype(np.int8)
    linear = Svm.linear(rng.normal(size=16), 0.25)
    poly = random_machine(rng, x[None] / 64, vectors=3, degree=3, bits=4)
    memory.place(0x100, await load_machines(dut, [linear], poly))
    first, second = (int(golden.score(machine, x)) for machine in (linear, poly))

    async def decide(threshold, band, polynomial, fault=False):
        dut.threshold.value, dut.band.value, memory.reads = threshold % 2**32, band, 0
        await bench.send(dut, "i", back.elements(x))
        score = second if polynomial else first
        flags = {"polynomial": polynomial, "fault": fault}
        flags |= dict.fromkeys(("label", "fired"), score >= threshold)
        wanted = back.pack(DECISION, score=score, linear_score=first, **flags)
        assert await bench.receive(dut, "o", 1) == [wanted]
        assert bool(memory.reads) == (polynomial or fault)

    for offset in (-7, 0, 1, 7):
        await decide(first + offset, abs(offset), False)
        await decide(first + offset, abs(offset) + 1, True)
    for threshold in (second, second + 1, f.SCORE.max, -f.SCORE.max):
        await decide(threshold, f.BAND_EVERYWHERE, True)
    for beat, response in ((min(memory.beats), 0b10), (max(memory.beats), 0b11)):
        memory.broken = {beat: response}
        await decide(first, 1, False, fault=True)
    memory.broken, memory.latency = {}, 2000
    await decide(first, 1, True)
    await back.load(dut, polynomial=0)
    await decide(first, f.BAND_EVERYWHERE, False)
    await ClockCycles(dut.clk, 2)
    assert not dut.busy.value and not dut.active.value


@cocotb.test()
async def decision_among_sixteen_objects(dut):
    await start_with_the_bus(dut)
    rng = np.random.default_rng(8)
    x = rng.integers(-40, 41, 8).astype(np.int8)
    for order in (range(16), range(16, 0, -1), [3, 9, 9, 1], rng.permutation(16) - 20):
        linears = [Svm.linear(np.full(8, 0.01), bias) for bias in order]
        await load_machines(dut, linears, None)
        scores = np.array([golden.score(machine, x) for machine in linears])
        for threshold in (scores.min(), scores[2], scores.max(), scores.max() + 1):
            dut.threshold.value = int(threshold) % 2**32
            await bench.send(dut, "i", back.elements(x))
            fired = (scores >= threshold) @ (1 << np.arange(len(scores)))
            fields = dict.fromkeys(("score", "linear_score"), scores.max())
            fields |= {"fired": fired, "label": fired and 1 + scores.argmax()}
            wanted = back.pack(DECISION, last_object=len(scores) - 1, **fields)
            assert await bench.receive(dut, "o", 1) == [wanted]
