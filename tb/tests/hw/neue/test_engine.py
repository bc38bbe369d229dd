"""The whole NeuE core against the golden model, and the cost model against its counters."""

import functools
from dataclasses import replace

import numpy as np
import pytest

import lanner
from lanner_model.compiler.neue import compile_model, enlarge, make_plan
from lanner_model.cost.neue import estimate
from lanner_model.golden import falcon as golden
from lanner_model.models.falcon import PIXELS
from lanner_model.train.falcon.requantise import requantise_convolutions
from lanner_spec import streams
from lanner_spec.errors import Misfit
from lanner_spec.neue import layout
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import MAX_SIDE, Divergence, Pooling
from lanner_tb.check import check, check_batch
from lanner_tb.cores.neue import blocks, rough, trees
from lanner_tb.cores.neue.trees import IDENTITY, SIGMOID, Maker, random_images
from lanner_tb.design import core_design
from lanner_tb.run import Setup, run
from tests.support.extreme import extreme_model

DEFAULT = NeueBuild.preset()
NARROW = NeueBuild.preset(
    lanes=4,
    weight_kib=61,
    activation_kib=27,
    table_kib=7,
    bank_kib=16,
    weight_fifo_depth=48,
    t_buffer_depth=3,
    feature_slots=4,
)
WIDE = NeueBuild.preset(lanes=32, input_fifo_depth=5, dsp=True)
SERIAL = NARROW.changed({"serial": True})
TINY = NeueBuild.preset("tiny")
BUILDS = [
    pytest.param(DEFAULT, id="default"),
    pytest.param(NARROW, id="4 lanes"),
    pytest.param(WIDE, id="32 lanes", marks=pytest.mark.long),
    pytest.param(SERIAL, id="serial"),
    pytest.param(NeueBuild.preset("paper"), id="paper", marks=pytest.mark.long),
    pytest.param(NeueBuild.preset("ecp5"), id="ecp5", marks=pytest.mark.long),
]
COUNTED = ("macs", "skipped_inputs", "weight_reads", "activation_accesses", "spills")
FAULT = 1 << streams.FAULT_BIT | streams.NOT_FOUND
SAME = (1, 1, 1, 1)


@functools.cache
def design(build):
    return core_design(build.changed({"trace": True}))


def verify(model, images, build=DEFAULT, **options):
    outcome = check(model, build, images, design=design(build), **options)
    assert outcome.mismatches == 0, outcome.first
    assert outcome.images == len(images)
    if not options:
        cost, count = estimate(model, build, golden.run(model, images)), len(images)
        # Nothing hides the loading of the first image.
        assert outcome.cycles == pytest.approx(cost.cycles * (count - 1) + cost.latency, rel=0.02)
        for name in COUNTED:
            assert outcome.counters[f"neue.{name}"] == round(
                cost.events[name] * count * build.counters
            ), name
    return outcome


def on_core(scenario, build=DEFAULT):
    run(design(build), "neue", scenario, Setup())


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("conv", [False, True])
def test_every_path_of_a_tree(build, conv):
    images = random_images(1, 40, (9, 7))
    model = trees.tree_model(1, images, conv=conv, divergence=Divergence(conv))
    reached = verify(model, images, build).stages_reached
    assert all(reached[node.name] > 0 for node in model.nodes)
    assert reached[model.groups[model.fallback][0].name] < len(images)
    verify(model, images, build, stress=3)


def test_roots_that_diverge_with_no_fallback_find_nothing():
    images = random_images(2, 30, (8, 6))
    model = trees.tree_model(2, images, fallback=False)
    assert 0 < (golden.predict(model, images)[0] < 0).sum() < len(images)
    verify(model, images)


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("neurons", [1, 15, 17, 200])
def test_layer_widths(build, neurons):
    images = random_images(neurons, 6, (5, 3))
    verify(trees.dense_model(0, images, (neurons, neurons), hidden=SIGMOID), images, build)


def test_the_largest_sums():
    model, images = extreme_model(), np.full((2, 50, 75, 3), 255, np.uint8)
    outcome = verify(model, images)
    assert outcome.counters["neue.macs"] == 2 * 11_250 * 4
    assert outcome.counters["neue.saturations"] == 0


@pytest.mark.parametrize("size", [(1, 1), (128, 2), (3, 128)])
def test_extreme_sizes_and_black_images(size):
    images = random_images(0, 6, size)
    images[::2] = 0
    make = Maker(0, images)
    pool = size[1], size[0]
    make.dense(make.conv(PIXELS, 5, 5, padding=(2, 2, 2, 2), pool=pool), 2, IDENTITY)
    verify(make.model([make.node()]), images)


@pytest.mark.long
def test_the_largest_image():
    images = random_images(0, 2, (MAX_SIDE, MAX_SIDE))
    make = Maker(0, images)
    spread = make.depthwise(make.conv(PIXELS, 1, 9), 3, padding=SAME)
    pooled = make.max_pool(spread, (3, 3), (2, 2), SAME)
    make.dense(make.conv(pooled, 7, 4, stride=(4, 4), pool=(9, 9)), 2, IDENTITY)
    model = make.model([make.node()])
    verify(model, images, enlarge(model, DEFAULT))


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("seed", range(16))
def test_random_convolutions(build, seed):
    images = random_images(seed, 4, (11, 9), zeros=seed % 4 / 4)
    model = trees.conv_model(seed, images)
    verify(requantise_convolutions(model, images) if seed % 3 == 0 else model, images, build)


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("seed", range(2 * len(blocks.BLOCKS)))
def test_every_kind_of_layer(build, seed):
    images = random_images(seed, 3, (11, 9), zeros=seed % 4 / 4)
    model = blocks.block_model(seed, images)
    verify(rough.with_thresholds(np.random.default_rng(seed), model), images, build)


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("pooling", list(Pooling))
def test_residuals_under_pooling(build, pooling):
    images = random_images(3, 5, (8, 7))
    make = Maker(3, images)
    pooled = {"padding": SAME, "pooling": pooling}
    small = make.conv(PIXELS, 3, 3, residual=PIXELS, pool=(2, 3), **pooled)
    first = make.conv(PIXELS, 1, 18, IDENTITY)
    second = make.conv(first, 3, 18, IDENTITY, residual=first, pool=(3, 2), **pooled)
    hidden = make.dense((small, second), 20)
    make.dense(make.dense(hidden, 20, residual=hidden), 3, IDENTITY)
    verify(make.model([make.node()]), images, build)


@pytest.mark.parametrize(("build", "channels"), [(DEFAULT, 200), (NARROW, 16)])
def test_a_kernel_too_large_for_the_weight_fifos_is_split_and_spills(build, channels):
    images = random_images(4, 3, (7, 7))
    make = Maker(4, images)
    skip = make.conv(PIXELS, 1, 19)
    wide = make.conv(PIXELS, 1, channels)
    make.dense(make.conv(wide, 3, 19, padding=SAME, residual=skip, pool=(2, 2)), 2, IDENTITY)
    model = make.model([make.node()])
    if build is DEFAULT:
        assert len(make_plan(model, build).steps[0][2].passes) == 3
        assert verify(model, images, build).counters["neue.spills"] > 0
    verify(model, images, build, stress=1)


@pytest.mark.parametrize("outputs", [512, 513])
def test_a_dense_layer_spills_only_what_the_t_buffer_cannot_hold(outputs):
    images = random_images(5, 4, (4, 4))
    model = trees.dense_model(5, images, (outputs, 2), inputs=(PIXELS, "pooled-grid2", PIXELS))
    assert verify(model, images).counters["neue.spills"] == len(images) * 2 * (outputs - 512)


def test_one_frame_buffer_serves_when_two_do_not_fit():
    images = random_images(6, 3, (70, 60))
    model = trees.dense_model(6, images, (3,), inputs=("colour-grid2", "gabor-grid2-stride2"))
    assert len(make_plan(model, NARROW).frames) == 1
    verify(model, images, NARROW)


@pytest.mark.parametrize("feature", ["colour-grid2-stride4", "gabor-grid4-stride2"])
def test_a_tree_that_is_faster_than_its_pixels(feature):
    images = random_images(7, 12, (75, 50))
    outcome = verify(trees.dense_model(7, images, (4,), inputs=(feature,)), images)
    assert outcome.cycles / len(images) < 1.1 * 75 * 50


def test_network_a_keeps_the_lanes_busy_and_zeros_save_cycles():
    full, half = (random_images(8, 10, (32, 32), zeros) for zeros in (0, 0.5))
    model = trees.dense_model(8, full, (64, 10), hidden=SIGMOID)
    slow, fast = (verify(model, images).cycles / len(images) for images in (full, half))
    assert slow <= 13_000
    assert fast <= 0.55 * slow


def test_network_b_meets_its_cycle_target():
    images = random_images(9, 3, (32, 32))
    assert verify(trees.network_b(9, images), images).cycles / len(images) <= 105_000


@pytest.mark.long
def test_the_tiny_build_runs_what_needs_no_features():
    model = lanner.load_model("cifar10-small")
    verify(model, random_images(0, 3, model.size), TINY)
    images = random_images(1, 40, (9, 7))
    verify(trees.tree_model(1, images, features=(), conv=True), images, TINY, stress=1)
    small = blocks.block_model(0, images[:2], depth=len(blocks.BLOCKS))
    verify(small, images[:1], TINY, backend="cocotb", simulator="icarus")


def test_a_build_with_no_feature_unit_refuses_a_tree_with_features():
    model = trees.tree_model(1, random_images(1, 40, (9, 7)))
    with pytest.raises(Misfit, match="raise feature_slots from 0 to 4"):
        compile_model(model, TINY)


def test_delta_and_the_divergence_test_are_registers():
    images = random_images(10, 20, (6, 5))
    model = trees.tree_model(10, images, features=())

    def scenario(host):
        host.load(compile_model(model, DEFAULT))
        shares = set()
        for delta, test in ((0, 0), (model.delta, 0), (model.delta, 1), (0xFFFF, 1)):
            host.set("neue.delta", delta)
            host.set("neue.divergence", test)
            changed = replace(model, delta=delta, divergence=Divergence(test))
            outcome = check_batch(host, changed, images)
            assert outcome.mismatches == 0
            shares.add(outcome.stages_reached[model.groups[model.fallback][0].name])
        assert len(shares) >= 3

    on_core(scenario)


def with_table(image, change):
    table = image.segments[layout.TABLE_AT].copy()
    change(table.view(np.uint64))
    return replace(image, segments={**image.segments, layout.TABLE_AT: table})


@pytest.mark.parametrize("build", [DEFAULT, pytest.param(TINY, marks=pytest.mark.long)])
def test_no_wrong_bit_in_the_program_hangs_the_core(build):
    images = random_images(12, 2, (3, 2))
    make = Maker(12, images)
    second = "pooled-grid1" if build.feature_slots else PIXELS
    make.dense((make.conv(PIXELS, 2, 2), second), 2, IDENTITY)
    model = make.model([make.node()])
    good, words = compile_model(model, build), make_plan(model, build).program_words(0) + 2

    def scenario(host):
        for bit in range(words * layout.TABLE_BITS):
            flip = np.uint64(1 << bit % 64)
            host.load(with_table(good, lambda t, n=bit // 64, f=flip: np.put(t, n, t[n] ^ f)))
            assert len(host.classify(images[:1])) == 1
            host.take_errors()
            host.pins.take_trace()
        host.load(good)
        assert check_batch(host, model, images).mismatches == 0

    on_core(scenario, build)


@pytest.mark.long
def test_a_feature_instruction_is_a_fault_with_no_feature_unit():
    images = random_images(12, 1, (3, 2))
    image = compile_model(trees.dense_model(12, images), TINY)
    change = np.uint64(layout.Op.PASS ^ layout.Op.FEATURE)

    def scenario(host):
        host.load(with_table(image, lambda table: np.put(table, 0, table[0] ^ change)))
        assert host.classify(images)[0].tolist() == [FAULT]

    on_core(scenario, TINY)


def test_a_frame_of_another_size_than_the_models_is_a_fault():
    images = random_images(13, 2, (6, 4))
    model = trees.dense_model(13, images)

    def scenario(host):
        host.load(compile_model(model, DEFAULT))
        for width, height in ((4, 6), (6, 5), (6 + 256, 4), (300, 200)):
            host.set("common.width", width)
            host.set("common.height", height)
            packets = host.classify(random_images(0, 2, (width, height)))
            assert [packet.tolist() for packet in packets] == [[FAULT]] * 2
            assert host.take_errors() == ["model"]
        host.set("common.width", 6)
        host.set("common.height", 4)
        assert check_batch(host, model, images).mismatches == 0

    on_core(scenario)


def test_a_tree_under_icarus_meets_no_unknown_value():
    images = random_images(14, 8, (5, 3))
    make = Maker(14, images)
    first = make.conv(PIXELS, 3, 5, padding=SAME)
    second = make.conv(first, 1, 5, IDENTITY, residual=first, pool=(2, 2))
    make.dense(make.dense((second, "gabor-grid1-odd"), 13, SIGMOID), 2, IDENTITY)
    model = make.model([make.node()])
    outcome = verify(model, images[:2], NARROW, backend="cocotb", simulator="icarus", stress=1)
    assert outcome.counters["neue.spills"] == 2
