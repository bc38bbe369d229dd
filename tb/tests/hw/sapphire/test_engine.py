"""The whole SAPPHIRE core against its golden model and its cost model."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from lanner_model.compiler.sapphire import compile_model
from lanner_model.cost import sapphire as cost
from lanner_model.cost.sapphire_back_timing import slowest_sharing
from lanner_model.golden import sapphire as golden
from lanner_model.models.embedding import Embedding
from lanner_model.models.mixture import Mixture
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.svm import Svm
from lanner_model.train.sapphire.design import design as design_features
from lanner_model.train.sapphire.settings import DEFAULT_FEATURES
from lanner_spec.sapphire.build import SapphireBuild
from lanner_spec.sapphire.formats import CUTOFFS, MAX_OBJECTS, OFFSET, RBF_DEGREE
from lanner_spec.sapphire.front import FrontConfig
from lanner_spec.sapphire.front_formats import CORNER_MARGIN
from lanner_spec.sapphire.layout import POLYNOMIAL_BIT
from lanner_spec.streams import FAULT_BIT
from lanner_tb.check import check, check_batch
from lanner_tb.cores.sapphire.detectors import frames_on_both_sides, random_frames, random_model
from lanner_tb.design import core_design
from lanner_tb.run import Setup, run
from lanner_tb.transport import MEMORY_LATENCY, beats_of
from tests.support import front_cases

DEFAULT = SapphireBuild.preset()
design = FrontConfig.design
SMALL = {"patch": 16, "grid": 2, "tile": 8}
QUICK = SMALL | {"scale": 4, "kernel_size": 3}
"""The front end takes a pixel in every cycle."""

# Between them: every scale, transform, pooling pattern, N-block mode, kernel and vector width.
MODES = {
    "linear": ({"transform": "T1a", "pattern": "S1", "scale": 1}, {"kernel": "linear"}),
    "square": (
        {"transform": "T1b", "pattern": "S2", "colour": "grey"},
        {"kernel": "polynomial", "degree": 2, "bits": 2, "passes": 2},
    ),
    "cubic": (
        {"transform": "T2a", "pattern": "S3", "scale": 4},
        {"kernel": "polynomial", "bits": 8, "position": True},
    ),
    "band": ({"transform": "T2b", "pattern": "S4"}, {"root": True, "position": True}),
    "rect": ({"pattern": "Rect", "cell": 8, "kernel_size": 3}, {"passes": 4, "root": True}),
    "objects": (
        {"patch_colour": True},
        {"kernel": "linear", "objects": 16, "embedded": 8, "position": True, "components": 2},
    ),
    "one_ring": ({"transform": "T1a", "pattern": "1r8s"}, {"degree": 2}),
    "two_rings": ({"transform": "T2a", "pattern": "2r8s"}, {"degree": 1, "components": 2}),
}


def mode(name):
    front, back = MODES[name]
    config = design(**SMALL | front)
    return random_model(1, (24 * config.scale + 3, 20 * config.scale + 1), front=config, **back)


def require_exact(outcome):
    assert outcome.mismatches == 0, outcome.first
    assert outcome.counters["sapphire.points"] > 0


def play(scenario, build=DEFAULT):
    return run(core_design(build.changed({"trace": True})), "sapphire", scenario, Setup())


@pytest.mark.parametrize("name", MODES)
def test_every_mode_under_cocotb(name):
    model = mode(name)
    outcome = check(model, DEFAULT, frames_on_both_sides(model, 1), backend="cocotb", stress=1)
    require_exact(outcome)
    ran = {"linear": 0, "band": 1, "polynomial": 2}[model.kernel]
    assert outcome.counters["sapphire.polynomials"] == ran


@pytest.mark.parametrize(
    "build",
    [
        DEFAULT,
        pytest.param(SapphireBuild.preset("paper"), marks=pytest.mark.long),
        pytest.param(SapphireBuild.preset(fisher_lanes=1, svm_lanes=1), marks=pytest.mark.long),
        pytest.param(
            SapphireBuild.preset(
                svm_lanes=2, max_dimensions=204, max_components=3, max_terms=1024, queue_bytes=1024
            ),
            marks=pytest.mark.long,
        ),
    ],
    ids=["default", "paper", "one_lane", "least"],
)
def test_every_mode_is_exact_and_takes_the_cycle_models_time(build):
    for name in MODES:
        model = mode(name)
        frames = random_frames(1, 8, model.size)
        require_exact(check(model, build, frames, stress=2))
        cycles = cost.estimate(model, build, golden.run(model, frames)).cycles
        assert cycles * len(frames) == pytest.approx(check(model, build, frames).cycles, rel=0.02)


def test_cut_build_and_rbf_kernel():
    front = design(**SMALL, kernel_size=3, patch_colour=True)
    cut = random_model(2, front=front, kernel="linear", objects=3, embedded=12, root=True)
    require_exact(check(cut, SapphireBuild.preset("small"), random_frames(2, 3), stress=1))
    assert not any("m_axi_" in name for name in core_design(SapphireBuild.preset("small")).ports)
    radial = random_model(2, front=front, degree=RBF_DEGREE)
    frames = np.concatenate([frames_on_both_sides(radial, 2), random_frames(2, 1) * 0])
    outcome = check(radial, SapphireBuild.preset("ecp5", rbf=True), frames, stress=1)
    require_exact(outcome)
    assert outcome.counters["sapphire.polynomials"] > 0


def test_flat_frames_noise_and_plateaus():
    model = random_model(2, position=True, root=True, kernel="polynomial")
    frames = np.stack(front_cases.hard_frames(model.front, model.size))
    points = [len(frame.descriptors) for frame in golden.run(model, frames)]
    assert (min(points), max(points)) == (0, model.front.most_points(model.size))
    require_exact(check(model, DEFAULT, frames, stress=3))


def test_descriptors_far_from_every_component():
    model = random_model(3)
    shape = model.mixture.means.shape
    means = 255 - np.eye(*shape) * 30
    model = replace(model, mixture=Mixture.quantise([0.2, 0.3, 0.5], means, np.ones(shape)))
    require_exact(check(model, DEFAULT, random_frames(3, 3)))


def test_largest_model_that_the_build_holds():
    front = design(grid=4, patch=32)
    model = random_model(4, front=front, components=32, bits=8, kernel="polynomial")
    assert model.mixture.means.size == DEFAULT.max_terms
    require_exact(check(model, DEFAULT, random_frames(4, 2)))


@pytest.mark.parametrize(
    ("size", "scale"),
    [((96, 96), 1), ((640, 480), 4), pytest.param((1920, 1080), 4, marks=pytest.mark.long)],
)
def test_frame_sizes(size, scale):
    front = design(scale=scale, kernel_size=3, tile=32, patch=32, grid=2)
    model = random_model(5, front=front, root=True, position=True)
    outcome = check(replace(model, size=size), DEFAULT, random_frames(5, 2, size))
    require_exact(outcome)
    assert scale < 4 or outcome.counters["sapphire.stalled"] == 0


@pytest.mark.parametrize(
    ("slowest", "front", "back", "latency"),
    [
        ("input", QUICK, {"components": 1, "kernel": "linear"}, MEMORY_LATENCY),
        ("s", {"scale": 1, "tile": 8, "pattern": "S3", "kernel_size": 3}, {"components": 1}, 20),
        ("n", SMALL | {"scale": 1, "kernel_size": 3}, {"passes": 4}, MEMORY_LATENCY),
        ("e", QUICK | {"scale": 2}, {"embedded": 40, "components": 1}, MEMORY_LATENCY),
        ("fisher", {"tile": 8}, {"components": 24}, MEMORY_LATENCY),
        ("svm", {}, {"vectors": 200, "kernel": "polynomial", "components": 12}, MEMORY_LATENCY),
        ("svm", {}, {"vectors": 199, "kernel": "polynomial", "components": 12, "bits": 8}, 400),
    ],
)
def test_cycle_model_is_within_two_percent(slowest, front, back, latency):
    model = random_model(6, front=design(**front), **back)
    frames = random_frames(6, 4)

    def scenario(host):
        image = compile_model(model, DEFAULT)
        host.load(image)
        host.pins.attach_memory(image.external, latency)
        return check_batch(host, model, frames)

    outcome = play(scenario)
    require_exact(outcome)
    estimate = cost.estimate(model, DEFAULT, golden.run(model, frames), memory_latency=latency)
    assert estimate.cycles * len(frames) == pytest.approx(outcome.cycles, rel=0.02)
    for name in ("points", "updates", "polynomials", "memory_beats"):
        assert estimate.events[name] * len(frames) == outcome.counters[f"sapphire.{name}"]

    # The blocks work at the same time: together they are busy for longer than the core is.
    busy = {k[9:-5]: count for k, count in outcome.counters.items() if k.endswith("_busy")}
    assert len(busy) == 8 and all(busy.values())
    busy["e"] = estimate.events["e_macs"] * len(frames)  # It has no counter.
    assert busy[slowest] > 0.7 * outcome.cycles
    assert sum(busy[name] for name in ("input", "s", "n", "e", "fisher", "svm")) > outcome.cycles


def test_clock_gates_change_no_count():
    model, frames = random_model(10, kernel="polynomial", root=True), random_frames(10, 3)

    def counts(gates_open):
        def scenario(host):
            host.pins.set_test_enable(gates_open)
            image = compile_model(model, DEFAULT)
            host.load(image)
            host.pins.attach_memory(image.external, MEMORY_LATENCY)
            return check_batch(host, model, frames)

        outcome = play(scenario)
        require_exact(outcome)
        return outcome.counters

    assert counts(False) == counts(True)


def hardest_case(size=(96, 96)):
    """Equal components share every point, and noise has a corner in every tile."""
    model = random_model(7, front=design(**QUICK), components=48, kernel="polynomial", vectors=40)
    equal = np.ones(model.mixture.means.shape)
    mixture = Mixture.quantise(np.ones(48), equal * 99, equal * 900)
    frames = np.stack([front_cases.noise(size, seed) for seed in range(4)])
    return replace(model, size=size, mixture=mixture), frames


def test_worst_case_is_reached_and_not_passed():
    model, frames = hardest_case()
    worst = cost.worst_case(model, DEFAULT)
    one, three, four = (check(model, DEFAULT, frames[:count]).cycles for count in (1, 3, 4))
    assert 0.9 * worst.latency < one <= worst.latency
    assert 0.9 * worst.cycles < four - three <= worst.cycles


def test_pixels_at_the_safe_pace_are_never_refused():
    model, frames = hardest_case((320, 240))
    pace, chunks = cost.safe_pace(model, DEFAULT), beats_of(frames).reshape(len(frames), -1, 64)

    def scenario(host):
        host.load(compile_model(model, DEFAULT))
        for frame, chunk in np.ndindex(chunks.shape[:2]):
            due = host.pins.cycles + round(chunks.shape[2] * pace)
            # The result of the frame before last is taken as a frame begins.
            host.pins.exchange(chunks[frame, chunk], int(frame >= 2 and chunk == 0), host.timeout)
            host.pins.idle(max(0, due - host.pins.cycles))
        return host.get("sapphire.stalled")

    assert play(scenario) == 0 < check(model, DEFAULT, frames).counters["sapphire.stalled"]


def hardest_default_detector():
    """The default sizes, with a full projection and 16 objects. Its components are all alike."""
    features, (front, normalisation) = DEFAULT_FEATURES, design_features(DEFAULT_FEATURES)
    inputs, outputs = normalisation.length(front), features.embedding
    # The colours go through as they are; every other output reads all the pooled values.
    matrix = np.eye(outputs, inputs, front.dimensions)
    matrix[front.colours :] = 0.01 * (np.arange(inputs) < front.dimensions)
    shape = features.components, outputs
    mixture = Mixture.quantise(np.ones(shape[0]), np.full(shape, 99), np.full(shape, 900))
    mixture = replace(mixture, cutoff=CUTOFFS[0])
    mixture = replace(mixture, offsets=np.uint32(OFFSET.max) * ~slowest_sharing(mixture))
    rng = np.random.default_rng(0)
    linear, *rest = (Svm.linear(rng.normal(size=mixture.length), 0) for _ in range(MAX_OBJECTS))
    stages = features.size, "0", front, normalisation, mixture, linear
    others = {str(n): machine for n, machine in enumerate(rest, 1)}
    return SapphireModel(*stages, embedding=Embedding.quantise(matrix, 0), others=others)


@pytest.mark.parametrize("name", ["default", "small"])
def test_default_detector_never_refuses_a_vga_pixel(name):
    """There is a point low in every tile, and as many components share each as the cutoff lets."""
    build, model = SapphireBuild.preset(name), hardest_default_detector()
    front, last = model.front, np.array(model.front.scaled_size(model.size)) - CORNER_MARGIN - 1
    places = np.minimum(
        (np.array([*np.ndindex(front.tile_grid(model.size))]) + 1) * front.tile, last
    )
    frames = np.stack([front_cases.dots(model.size, places, front.scale)] * 4)
    (frame,) = golden.run(model, frames[:1])
    assert len(frame.posteriors) == np.prod(model.front.tile_grid(model.size))
    assert ((frame.posteriors > 0) == slowest_sharing(model.mixture)).all()
    assert cost.safe_pace(model, build) == 1

    def scenario(host):
        host.load(compile_model(model, build))
        beats, began = beats_of(frames), host.pins.cycles
        # This ends with the last pixel, since the last frame's packet is not waited for.
        packets = host.pins.exchange(beats, len(frames) - 1, host.timeout)
        assert host.pins.cycles - began == beats.size
        packets += host.pins.exchange(beats[:0], 1, host.timeout)
        # The backlog does not grow from frame to frame.
        assert host.get("sapphire.fisher_busy") < 0.99 * beats.size
        return [packet.tolist() for packet in packets]

    assert play(scenario, build) == [e.packet.tolist() for e in golden.expected(model, frames)]


def test_memory_error_falls_back_on_the_linear_score():
    model, frames = random_model(8, kernel="polynomial", vectors=20), random_frames(8, 2)

    def scenario(host):
        image = compile_model(model, DEFAULT)
        host.load(image)
        host.pins.attach_memory(image.external[:-8], MEMORY_LATENCY)
        for packet, frame in zip(host.classify(frames), golden.run(model, frames), strict=True):
            assert packet[0] == (frame.linear_score >= 0) | 1 << FAULT_BIT
            assert packet[1:3].view(np.int32).tolist() == [frame.linear_score] * 2
            assert not packet[3] >> POLYNOMIAL_BIT
        assert host.take_errors() == ["memory"]
        host.pins.attach_memory(image.external, MEMORY_LATENCY)
        require_exact(check_batch(host, model, frames))

    play(scenario)


@pytest.mark.parametrize("latency", [300, 40_000])
def test_abort_throws_away_the_bursts_in_flight(latency):
    model, frames = random_model(9, kernel="polynomial", vectors=60), random_frames(9, 2)

    def scenario(host):
        image = compile_model(model, DEFAULT)
        host.load(image)
        host.pins.attach_memory(image.external, latency)
        host.pins.exchange(beats_of(frames[:1]), 0, host.timeout)
        while host.get("sapphire.svm_busy") < 1500:
            host.pins.idle(500)
        assert host.get("common.status.busy")
        host.set("common.control.abort")
        host.load(image)
        require_exact(check_batch(host, model, frames))

    play(scenario)


@pytest.mark.parametrize("name", ["default", "paper"])
def test_cost_model_prices_every_ram(name):
    build = SapphireBuild.preset(name, trace=True)
    sizes = [(ram.parameters["DEPTH"], ram.parameters["WIDTH"]) for ram in core_design(build).rams]
    priced = Counter()
    for bank in cost.banks(build).values():
        priced[bank.depth, bank.width] += bank.copies
    assert Counter(sizes) == priced
