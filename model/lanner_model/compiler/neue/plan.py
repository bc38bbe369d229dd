"""Where everything of a model lies in one build, and in what order it runs.

The memory image and the cost model are both made from a plan.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from lanner_model.compiler.neue.curves import curve_words, is_curved
from lanner_model.compiler.neue.passes import Pass, conv_passes, dense_passes, spilled
from lanner_model.compiler.neue.tensors import Buffer, allocate, stored_bytes, whole_words
from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_model.models.layer import Layer
from lanner_model.prices.sram import LOW_LEAKAGE, priced_with
from lanner_spec.errors import InputError
from lanner_spec.neue import layout
from lanner_spec.neue.build import PARTIAL_BYTES, WORD_BYTES, NeueBuild
from lanner_spec.store import KIB


@dataclass(frozen=True)
class Step:
    """One layer's instructions."""

    layer: Layer
    features: tuple[str, ...]
    """Those to ask for first: all that it reads, unless every path has made them already."""
    passes: list[Pass]
    spill: int
    """The address of the first spilled partial sum."""


@dataclass(frozen=True)
class Plan:
    model: FalconModel
    build: NeueBuild
    steps: list[list[Step]]
    """For each group of nodes."""
    addresses: dict[str, int]
    """Of each tensor in the activation memory, but the pixels and the scores."""
    frames: tuple[int, ...]
    """The addresses of the frame buffers. With two, loading overlaps the previous image."""
    activation_bytes: int

    @property
    def passes(self) -> Iterator[Pass]:
        return (one for group in self.steps for step in group for one in step.passes)

    def curve(self, layer: Layer) -> tuple[int, ...]:
        """The table's words for the layer's activation. A straight one has none."""
        scores = self.model.tensors[layer.name].scores
        return curve_words(layer, scores) if is_curved(layer) else ()

    @property
    def curves(self) -> list[tuple[int, ...]]:
        """Each once, however many layers have it."""
        return list(dict.fromkeys(map(self.curve, self.model.layers)))

    @cached_property
    def neuron_addresses(self) -> dict[str, int]:
        """Of each layer's first neuron. The layers fill the table from its end backwards."""
        layers = self.model.layers
        ends = accumulate(layer.outputs for layer in layers)
        depth = self.build.table.depth
        return {layer.name: depth - end for layer, end in zip(layers, ends, strict=True)}

    def program_words(self, group: int) -> int:
        """The length of a group's instructions."""
        build, steps = self.build, self.steps[group]
        features = layout.feature(build).words * sum(len(step.features) for step in steps)
        passes = layout.layer_pass(build).words * sum(len(step.passes) for step in steps)
        return features + passes + layout.decide(build).words

    @property
    def needs(self) -> dict[str, int]:
        """The least value of each build parameter that holds this plan."""
        model, build = self.model, self.build
        weights = build.lanes * sum(one.groups * one.fan_in for one in self.passes)
        words = sum(self.program_words(group) for group in range(len(model.groups)))
        words += sum(len(node.routes) for node in model.nodes)
        words += sum(map(len, self.curves))
        words += sum(layer.outputs for layer in model.layers)
        return {
            "weight_kib": -(-weights // KIB),
            "activation_kib": -(-self.activation_bytes // KIB),
            "table_kib": -(-words * WORD_BYTES // KIB),
            "feature_slots": len(model.features),
        }


def make_plan(model: FalconModel, build: NeueBuild) -> Plan:
    """The cheapest plan that fits. Raises Misfit, naming each parameter that is too small."""
    plan = _best_plan(model, build)
    build.require(plan.needs)
    return plan


def enlarge(model: FalconModel, build: NeueBuild) -> NeueBuild:
    """`build`, with no more memory added than `model` needs."""
    # Addresses are fields of the instructions, so a larger memory may need a larger table.
    while short := build.lacks(_best_plan(model, build).needs):
        build = build.changed(short)
    return build


def _best_plan(model: FalconModel, build: NeueBuild) -> Plan:
    """The cheapest that fits, or else the smallest."""
    for may_spill, frames in ((True, 2), (False, 2), (False, 1)):
        plan = _arrange(model, build, may_spill, frames)
        if not build.lacks(plan.needs):
            break
    return plan


def fits_default(model: FalconModel) -> bool:
    try:
        make_plan(model, NeueBuild.preset())
    except InputError:
        return False
    return True


def smallest_build(model: FalconModel, like: NeueBuild | None = None) -> NeueBuild:
    """The build with the least SRAM that runs `model` as fast as `like` (the default) would."""
    like = like or NeueBuild.preset()
    held = max(one.held for one in _arrange(model, like, True, 2).passes)
    # Less than 1 KiB would be flip-flops, which cost more than a bank.
    depth = max(held, min(like.weight_fifo_depth, KIB // like.lanes))
    build = like.changed({"weight_fifo_depth": depth})
    least_slots = min(like.feature_slots, 1)  # The feature unit stays, if `like` has one.
    # Addresses are fields of the instructions, so the table's size depends on all the others.
    for _ in range(3):
        needs = _arrange(model, build, True, 2).needs
        build = build.changed(needs | {"feature_slots": needs["feature_slots"] or least_slots})
    return build


@priced_with(LOW_LEAKAGE)  # A memory image is the same, whatever SRAM an estimate is for.
def _arrange(model: FalconModel, build: NeueBuild, may_spill: bool, frames: int) -> Plan:
    uses: dict[str, list[int]] = {name: [] for name in model.tensors}
    for time, layer in enumerate(model.layers):
        for name in (*layer.reads, layer.name):
            uses[name].append(time)

    # Features that are first read together lie end to end, so that one pass reads them all.
    homes: dict[str, tuple[Buffer, int]] = {}
    for time, layer in enumerate(model.layers):
        fresh = [name for name in model.features if uses[name][0] == time]
        own = [] if model.tensors[layer.name].scores else [layer.name]
        for names in (sorted(fresh, key=uses.__getitem__), own):
            block = Buffer(0, time, time)
            for name in names:
                homes[name] = block, block.size
                block.size += stored_bytes(model, name, build)
                block.last = max(block.last, uses[name][-1])
    apart = sum(model.tensors[name].size for name in model.features) + 1
    offsets = {name: uses[name][0] * apart + homes[name][1] for name in model.features}

    passes, spills = {}, {}
    for time, layer in enumerate(model.layers):
        if layer.dense:
            passes[layer] = dense_passes(model, layer, build, offsets)
        else:
            passes[layer] = conv_passes(model, layer, build, may_spill)
        spills[layer] = Buffer(PARTIAL_BYTES * spilled(passes[layer], build), time, time)

    blocks = [block for block, offset in homes.values() if offset == 0] + list(spills.values())
    log = whole_words(PARTIAL_BYTES * _longest_log(model))
    frame = whole_words(stored_bytes(model, PIXELS, build))
    frame_addresses: tuple[int, ...]
    if frames == 1:
        # No image loads while this one runs, so tensors may follow it in its buffer.
        readers = [time for name in (PIXELS, *model.features) for time in uses[name]]
        only = Buffer(frame, 0, max(readers))
        top = allocate([only, *blocks], log)
        frame_addresses = (only.address,)
    else:
        # If the last bank is smaller, it is the cheapest for the feature unit to read.
        top = allocate(blocks, log) + frames * frame
        frame_addresses = tuple(build.activation_kib * KIB - frame * (n + 1) for n in range(frames))
    steps = [
        [Step(layer, asked, passes[layer], spills[layer].address) for layer, asked in group]
        for group in _feature_requests(model)
    ]
    return Plan(
        model=model,
        build=build,
        steps=steps,
        addresses={name: block.address + offset for name, (block, offset) in homes.items()},
        frames=frame_addresses,
        activation_bytes=top,
    )


def _longest_log(model: FalconModel) -> int:
    """A bound on the words of a result packet. They wait at address 0 until the label is known."""
    longest = [0] * len(model.groups)
    for number in reversed(range(len(model.groups))):
        own = sum(len(node.layers) + len(node.routes) for node in model.groups[number])
        longest[number] = own + max((longest[n] for n in model.children(number)), default=0)
    return longest[0] + len(model.features)


def _feature_requests(model: FalconModel) -> Iterator[list[tuple[Layer, tuple[str, ...]]]]:
    """For each group, its layers and the features that may be missing when each starts."""
    certain: dict[int, set[str]] = {0: set()}
    for number, group in enumerate(model.groups):
        made, requests = set(certain[number]), []
        for layer in (layer for node in group for layer in node.layers):
            asked = [name for name in layer.reads if name in model.features and name not in made]
            requests.append((layer, tuple(dict.fromkeys(asked))))
            made.update(asked)
        for child in model.children(number):
            certain[child] = certain.get(child, made) & made
        yield requests
