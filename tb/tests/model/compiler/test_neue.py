from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lanner_model.compiler.neue import compile_model, make_plan, smallest_build
from lanner_model.compiler.neue.passes import spilled
from lanner_model.compiler.neue.tensors import stored_bytes
from lanner_model.models.falcon import PIXELS
from lanner_spec.errors import InputError
from lanner_spec.neue import layout
from lanner_spec.neue.build import MAX_BANKS, NeueBuild
from lanner_spec.neue.weights import stored_weights
from lanner_spec.store import KIB
from lanner_tb.cores.neue import trees
from lanner_tb.cores.neue.blocks import block_model
from lanner_tb.cores.neue.trees import IDENTITY, Maker, random_images

DEFAULT = NeueBuild.preset()
SIZES = ("weight_kib", "activation_kib", "table_kib", "feature_slots")


@st.composite
def models(draw):
    seed, size = draw(st.integers(0, 999)), draw(st.tuples(st.integers(4, 12), st.integers(4, 12)))
    images = random_images(seed, 6, size)
    if draw(st.booleans()):
        return block_model(seed, images)
    if draw(st.booleans()):
        return trees.conv_model(seed, images, depth=draw(st.integers(1, 5)))
    return trees.tree_model(seed, images, conv=draw(st.booleans()))


builds = st.builds(
    NeueBuild,
    lanes=st.sampled_from([4, 8, 16, 32]),
    weight_kib=st.sampled_from([1, 9, 700]),
    activation_kib=st.sampled_from([1, 3, 40, 130]),
    table_kib=st.sampled_from([1, 8]),
    bank_kib=st.sampled_from([2, 16, 128]),
    weight_fifo_depth=st.sampled_from([2, 16, 100, 640]),
    t_buffer_depth=st.sampled_from([2, 16]),
    feature_slots=st.sampled_from([2, 32]),
    serial=st.booleans(),
)


def grown(model, build):
    """Follow the refusals' advice."""
    for _ in range(3):
        try:
            make_plan(model, build)
        except InputError as error:
            for change in str(error).split("raise ")[1].split(" and "):
                name, _, old, _, new = change.split()
                assert int(old) == getattr(build, name) < int(new)
                build = build.changed({name: int(new)})
    return build


@given(models(), builds)
def test_live_tensors_never_share_a_byte(model, build):
    plan = make_plan(model, grown(model, build))
    steps = [step for group in plan.steps for step in group]
    frame = 4 * model.size[0] * model.size[1]
    log = 4 * (len(model.groups[0][0].layers) + len(model.groups[0][0].routes))
    for time, step in enumerate(steps):
        earlier = {name for s in steps[: time + 1] for name in (*s.layer.reads, s.layer.name)}
        later = {name for s in steps[time:] for name in s.layer.reads} | {step.layer.name}
        live = [n for n in earlier & later if n != PIXELS and not model.tensors[n].scores]
        spans = [(plan.addresses[name], stored_bytes(model, name, plan.build)) for name in live]
        spans += [(0, log), (step.spill, 4 * spilled(step.passes, plan.build))]
        if len(plan.frames) > 1 or later & {PIXELS, *model.features}:  # Or tensors may reuse it.
            spans += [(start, frame) for start in plan.frames]
        spans = sorted((start, start + size) for start, size in spans if size)
        assert all(first[1] <= second[0] for first, second in combinations(spans, 2))
        assert spans[0][0] >= 0 and spans[-1][1] <= plan.build.activation_kib * KIB


@given(models(), builds)
def test_the_image_fits_and_holds_every_weight_once(model, build):
    build = grown(model, build)
    segments = compile_model(model, build).segments
    assert segments[layout.TABLE_AT].nbytes <= build.table_kib * KIB
    assert segments[layout.WEIGHTS_AT].nbytes <= build.weight_kib * KIB
    stored = segments[layout.WEIGHTS_AT].view(np.uint8)
    passes = list(make_plan(model, build).passes)
    assert all(one.held <= build.weight_fifo_depth for one in passes)
    weights = np.concatenate([one.weights(model).ravel() for one in passes])
    weights = weights.view(np.uint8) if build.serial else stored_weights(weights)
    assert len(weights) == sum(layer.fan_in * layer.outputs for layer in model.layers)
    if any(one.paired for one in passes):  # Two weights share a byte, and no bit.
        assert np.bitwise_count(stored).sum() == np.bitwise_count(weights).sum()
    else:
        assert np.array_equal(np.sort(stored[stored != 0]), np.sort(weights[weights != 0]))


@given(models())
def test_the_smallest_build_has_nothing_to_spare(model):
    build = smallest_build(model)
    plan = make_plan(model, build)
    assert len(plan.frames) == 2
    feature_unit = {"feature_slots": max(len(model.features), 1)}
    assert plan.needs | feature_unit == {name: getattr(build, name) for name in SIZES}


@pytest.mark.parametrize("name", SIZES)
def test_a_misfit_names_the_parameter(name):
    model = trees.tree_model(0, random_images(0, 8, (20, 20)))
    with pytest.raises(InputError, match=rf"does not fit this build: raise {name} from 1 to \d+$"):
        compile_model(model, DEFAULT.changed({name: 1}))


def conv_plan(channels, side, **changes):
    make = Maker(0, random_images(0, 3, (side, side)))
    source = make.conv(PIXELS, 1, channels)
    make.dense(make.conv(source, 3, 16, pool=(side - 2, side - 2)), 2, IDENTITY)
    plan = make_plan(make.model([make.node()]), DEFAULT.changed(changes))
    return [one.held for one in plan.steps[0][1].passes]


def test_the_cheaper_schedule_is_chosen():
    assert conv_plan(64, 10) == [576]
    assert conv_plan(64, 3) == [0], "one window would not reuse a weight"
    assert conv_plan(72, 10) == [640], "a few weights cost less to read again than a spill"
    assert conv_plan(200, 10) == [600] * 3
    assert conv_plan(200, 10, activation_kib=22) == [640], "there is no room to spill"


def test_features_that_are_first_read_together_take_one_pass():
    images = random_images(0, 6, (8, 8))
    model = trees.dense_model(0, images, (3,), inputs=trees.FEATURES)
    assert len(list(make_plan(model, DEFAULT).passes)) == 1


@pytest.mark.parametrize(("name", "kib"), [("default", 304), ("paper", 1500)])
def test_named_builds_have_their_stated_memory(name, kib):
    build = NeueBuild.preset(name)
    stores = (build.weights, build.activations, build.table)
    assert sum(sum(store.banks) * store.width for store in stores) == kib * KIB * 8


def test_the_default_build_has_few_shapes_of_bank():
    shapes = {(depth, store.width) for store in DEFAULT.stores.values() for depth in store.banks}
    assert shapes == {(1024, 128), (2048, 128), (512, 64), (128, 64), (256, 32)}


@pytest.mark.parametrize(("kib", "bank_kib"), [(128, 16), (544, 32), (6144, 256)])
def test_a_large_memory_has_larger_banks(kib, bank_kib):
    weights = DEFAULT.changed({"weight_kib": kib}).weights
    assert weights.bank_kib == bank_kib
    assert len(weights.banks) == kib // bank_kib <= MAX_BANKS


@pytest.mark.parametrize("kib", [129, 224, 500])
def test_many_banks_of_weights_start_small_and_are_all_aligned(kib):
    weights = DEFAULT.changed({"weight_kib": kib}).weights
    assert weights.banks[:3] == (1024, 1024, 2048)
    assert sum(weights.banks) == weights.depth
    assert all(sum(weights.banks[:n]) % depth == 0 for n, depth in enumerate(weights.banks))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"lanes": 12}, "choose 4, 8, 16 or 32"),
        ({"bank_kib": 48}, "power of two"),
    ],
)
def test_impossible_builds_are_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        DEFAULT.changed(changes)
