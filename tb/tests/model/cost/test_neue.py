"""The RTL's counters hold the cycles and events; see `tests.hw.neue.test_engine`."""

import pytest

from lanner_model.cost.neue import estimate, idle_power_uw, leakage_mw, smallest_build
from lanner_model.golden.falcon import run
from lanner_model.prices import sram
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import Precision
from lanner_tb.cores.neue import trees

DEFAULT = NeueBuild.preset()
IMAGES = trees.random_images(0, 30, (9, 7))


def cost(model, images=IMAGES, build=DEFAULT, **switches):
    return estimate(model, build, run(model, images), **switches)


@pytest.fixture(scope="module")
def tree():
    return trees.tree_model(0, IMAGES, conv=True)


def test_parts_stages_and_images_add_up_to_the_same_energy(tree):
    whole = cost(tree)
    assert all(energy > 0 for energy in whole.parts.values())
    assert sum(whole.stages.values()) == pytest.approx(whole.energy_uj)
    assert whole.each_energy_uj.mean() == pytest.approx(whole.energy_uj)
    assert whole.latency > whole.cycles


def test_an_images_cost_does_not_depend_on_its_batch(tree):
    walks = [walk for image in IMAGES for walk in run(tree, image[None])]
    apart = estimate(tree, DEFAULT, walks)
    assert apart.each_energy_uj == pytest.approx(cost(tree).each_energy_uj)


def test_without_zero_skipping_every_weight_is_used():
    model = trees.dense_model(0, IMAGES, (17, 10))
    skipping, plain = cost(model), cost(model, zero_skipping=False)
    assert plain.macs == pytest.approx(sum(layer.weights.size for layer in model.layers))
    assert plain.events["skipped_inputs"] == 0
    assert skipping.macs < plain.macs and skipping.energy_uj < plain.energy_uj


def test_without_the_t_buffer_every_partial_sum_spills():
    model = trees.dense_model(0, IMAGES, (17,), inputs=("pixels", "pooled-grid2"))
    kept, spilt = cost(model), cost(model, t_buffer=False)
    assert (kept.events["spills"], spilt.events["spills"]) == pytest.approx((0, 17))
    assert kept.energy_uj < spilt.energy_uj


def test_a_smaller_memory_costs_less_and_is_as_fast(tree):
    small, large = cost(tree, build=smallest_build(tree)), cost(tree)
    assert small.cycles == pytest.approx(large.cycles, rel=0.02)
    assert small.parts["leakage"] < large.parts["leakage"]


def test_small_inputs_cost_less_than_large_ones_in_as_many_macs():
    model = trees.dense_model(0, IMAGES, (17,))
    dim, bright = cost(model, IMAGES // 64 + 1), cost(model, IMAGES // 2 + 128)
    assert dim.macs == bright.macs
    assert dim.parts["logic"] < 0.9 * bright.parts["logic"]


def test_idle_power_is_leakage_and_what_the_clock_still_reaches():
    ungated, more_lanes = DEFAULT.changed({"gate_clock": False}), DEFAULT.changed({"lanes": 32})
    assert 1000 * leakage_mw(DEFAULT) < idle_power_uw(DEFAULT) < idle_power_uw(ungated)
    assert leakage_mw(more_lanes) > 1.2 * leakage_mw(DEFAULT)


def four_bit_cost(precision):
    make = trees.Maker(0, IMAGES)
    small = make.conv("pixels", 1, 32, output_precision=Precision.INT4)
    hidden = make.conv(small, 3, 2 * DEFAULT.lanes, weight_precision=precision)
    make.dense(make.max_pool(hidden, (5, 7)), 2, trees.IDENTITY)
    found = cost(make.model([make.node()]))
    return found.cycles, found.stages[hidden]


def test_four_bit_weights_on_four_bit_inputs_save_cycles_and_nearly_half_the_energy():
    (fast, cheap), (slow, dear) = map(four_bit_cost, (Precision.INT4, Precision.INT8))
    assert fast < 0.7 * slow and cheap < 0.52 * dear


def test_a_depthwise_layer_multiplies_each_input_once_for_each_tap():
    make = trees.Maker(0, IMAGES)
    make.dense(make.depthwise("pixels", 3, trees.SIGMOID), 1, trees.IDENTITY)
    assert cost(make.model([make.node()]), zero_skipping=False).macs == pytest.approx(
        7 * 5 * 3 * (9 + 1)
    )


def test_no_images_have_no_cost(tree):
    with pytest.raises(ValueError, match="at least one image"):
        estimate(tree, DEFAULT, [])


def test_banks_round_up_and_wide_words_stand_side_by_side():
    assert sram.bank(300, 24) == sram.bank(512, 32)
    assert sram.bank(128, 256).read_pj == 2 * sram.bank(128, 128).read_pj


def test_a_ram_deeper_than_any_bank_wakes_one_of_several():
    deep, largest = sram.bank(32768, 96), sram.bank(16384, 96)
    assert (deep.read_pj, deep.leakage_mw) == (largest.read_pj, 2 * largest.leakage_mw)
