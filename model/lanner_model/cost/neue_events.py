"""What NeuE does in one pass or feature, counted from the golden model's tensors.

The cycle counts follow the RTL's pipeline, and a test holds them within 2% of its counter.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lanner_model.compiler.neue.curves import is_curved
from lanner_model.compiler.neue.passes import Pass, kept_sums
from lanner_model.compiler.neue.plan import Plan
from lanner_model.cost import neue_reads
from lanner_spec.neue import layout
from lanner_spec.neue.build import PARTIAL_BYTES, WORD_BYTES, NeueBuild
from lanner_spec.neue.features import Feature

Amount = np.ndarray | float
"""One number for each image, or one for them all."""
Events = dict[str, Amount]

# The pipeline's latencies, in cycles.
PASS = 20
DSP = 3
HALF_RATE = 1
SUSPEND = -6
CURVE = 5
POOL = 4
REFILL = 9  # from the last recall of a window to the next input
TAPS = -3  # against the input FIFO and the zero checker
COLUMN = 2  # of a channelwise window
TO_COLLECTOR = 12  # from a window's close to its first write
FEATURE = 7
DECIDE = 5
PACKET = 2
PACKET_WORD = 4
BUS = 3


def fetch_cycles(build: NeueBuild) -> int:
    """Every fetch is as long as the longest instruction."""
    return layout.layer_pass(build).words + 2


def pass_events(
    plan: Plan, one: Pass, tensors: Mapping[str, np.ndarray], zero_skipping: bool, t_buffer: bool
) -> Events:
    """`tensors` holds the pass's sources, for the images that run it."""
    build, layer = plan.build, one.layer
    sums = one.windows * layer.outputs
    spills = max(sums - kept_sums(layer, build) * t_buffer, 0)
    side_reads = spills * one.resume + neue_reads.residual_reads(plan, one)
    writes = neue_reads.output_writes(plan, one)
    # In a pooling window, every position but the first reads, and every one but the last writes.
    running = 0 if one.suspend else sums - plan.model.tensors[layer.name].size

    flat = np.hstack([tensors[name].reshape(len(tensors[name]), -1) for name in one.sources])
    address = plan.addresses.get(one.sources[0], 0)
    side_accesses = side_reads + spills * one.suspend
    if one.channelwise:
        feed = _tap_feed(one, address, side_accesses + writes)
    else:
        feed = _broadcast_feed(build, one, address, flat, zero_skipping, side_accesses, writes)

    half_idle = one.half_idle(build)
    lane_inputs = feed.steps * (build.lanes >> half_idle)
    fifo_sides = build.weight_fifo.sides >> half_idle
    return feed.events | {
        "cycles": feed.cycles + _latency(build, one),
        "inputs": feed.steps,
        "lane_inputs": lane_inputs,
        "wide_lane_inputs": lane_inputs * (not one.narrow),
        "paired_lane_inputs": lane_inputs * one.paired,
        "product_bits": feed.events["macs"] * product_bits(one, flat, zero_skipping),
        "weight_reads": one.groups * one.held + feed.steps - feed.held_steps,
        "weight_fifo_reads": fifo_sides * feed.held_steps,
        "weight_fifo_writes": fifo_sides * one.groups * one.held,
        "sums": sums,
        "table_reads": sums << (is_curved(layer) and not one.suspend),
        "t_buffer_reads": (sums - spills) * one.resume + running,
        "t_buffer_writes": (sums - spills) * one.suspend + running,
        "spills": spills * one.suspend,
        "side_reads": side_reads,
        "output_writes": 0 if one.suspend else writes + 1,
    }


@dataclass(frozen=True)
class _Feed:
    """What it takes to bring a pass's inputs to the lanes, over all of its groups."""

    cycles: Amount
    """Until the last window closes."""
    steps: Amount
    """The cycles in which the lanes multiply."""
    held_steps: Amount
    """Those whose weights come from the weight FIFOs."""
    events: Events


def _broadcast_feed(
    build: NeueBuild,
    one: Pass,
    address: int,
    flat: np.ndarray,
    zero_skipping: bool,
    side_accesses: int,
    writes: int,
) -> _Feed:
    """Through the zero checker. The drain makes `side_accesses`, and the collector `writes`."""
    words, count = neue_reads.walk_words(one, address), one.groups
    before, real = _running_counts(one, flat, zero_skipping)
    start = before[words.low]
    inputs = before[words.high] - start
    held = (before[words.held] - start).sum(0) if one.held else 0
    ends = np.append(words.starts[1:], len(words.low))
    # A window that ends in a word of zeros closes with a product of zero.
    closing = (inputs[ends - 1] == 0).sum(0)
    nonzero = inputs.sum(0, dtype=np.int64)

    # The zero checker's cycles, by window and image.
    busy = np.add.reduceat(np.maximum(inputs, 1), words.starts, dtype=np.int32)
    window_words, windows = (ends - words.starts)[:, None], count * one.windows
    if side_accesses and one.resume and one.suspend:
        spilling = side_accesses / (2 * one.windows * one.layer.outputs)
        starved = _starved_spacing(build, one, busy, window_words)
        spacing = spilling * starved + (1 - spilling) * np.maximum(busy, one.spacing)
    else:
        if side_accesses:
            # While the drain uses the activation memory, the input FIFO may run dry.
            drain = min(one.lanes, one.layer.outputs) << one.half_rate
            slots = drain - side_accesses / windows + build.input_fifo_depth
            busy = busy + np.maximum(np.minimum(drain, busy) - slots * busy / window_words, 0)
        port = window_words + (side_accesses + writes) / windows
        spacing = np.maximum(np.maximum(busy, one.spacing), port)
    # Nothing drains before the first window, and the weight FIFOs fill while the last one drains.
    opening = busy[0] + _fill_cycles(one)
    later_openings = (count - 1) * np.maximum(opening, one.spacing)
    fetched = count * (len(words.low) + one.held / WORD_BYTES)
    return _Feed(
        cycles=opening + later_openings + count * spacing[1:].sum(0),
        steps=count * (nonzero + closing),
        held_steps=count * (held + closing * bool(one.held)),
        events={
            "macs": nonzero * one.layer.outputs,
            "skipped_inputs": count * (int((real[words.high] - real[words.low]).sum()) - nonzero),
            "picks": count * (nonzero + closing + one.held),
            "words": fetched,
            "addresses": fetched,
            "input_reads": count * int((words.high > words.low).sum()),
        },
    )


def _starved_spacing(
    build: NeueBuild, one: Pass, busy: np.ndarray, words: np.ndarray
) -> np.ndarray:
    """A window's cycles where each sum is recalled and spilled, which leaves no cycle to read in.

    Some windows run on the words that were read ahead. The next waits for the drain to end.
    """
    ahead = (build.input_fifo_depth + 1) / words
    in_a_row = np.floor(ahead) + 1
    drain = 2 * one.layer.outputs / one.groups
    waited = drain + (REFILL + busy * (in_a_row - ahead)) / in_a_row
    return np.maximum(np.maximum(busy, one.spacing), waited)


def _tap_feed(one: Pass, address: int, other_accesses: int) -> _Feed:
    """Through the taps, which wait for each of the memory's `other_accesses`. No zero matters."""
    reads = neue_reads.tap_reads(one, address)
    words = np.maximum(reads, 1)
    busy = words.sum(2, dtype=np.int32)
    busy[:, 0] += _fill_cycles(one)
    others, columns = other_accesses / busy.size, COLUMN * one.layer.kernel[1]
    spacing = np.maximum(np.maximum(busy, one.spacing) + others, columns)
    cycles = max(busy[0, 0], columns) + spacing.ravel()[1:].sum()
    # The accesses for the last few windows come when all has been read, and delay nothing.
    late_windows = min(TO_COLLECTOR / spacing.mean(), busy.size - 1)

    # A max pool passes on one word of each window, at its last tap.
    weighted, at_last_tap = one.layer.geometry.weighted, np.arange(one.fan_in) == one.fan_in - 1
    passed = words if weighted else np.broadcast_to(at_last_tap, words.shape)
    return _Feed(
        cycles=cycles - late_windows * others + TAPS,
        steps=int(passed.sum()),
        held_steps=int(passed[..., : one.held].sum()),
        events={
            "macs": int(np.count_nonzero(reads[0])) * one.layer.outputs * weighted,
            "taps": int(words.sum()),
            "addresses": int(words.sum()),
            "input_reads": int(reads.sum()),
        },
    )


def _fill_cycles(one: Pass) -> int:
    return one.held + 1 if one.held else 0


def _latency(build: NeueBuild, one: Pass) -> int:
    """The cycles before the first word is tested, and after the last window closes."""
    last_drain = ((one.layer.outputs - 1) % one.lanes) << one.half_rate
    latency = PASS + DSP * build.dsp + HALF_RATE * one.half_rate
    latency += SUSPEND if one.suspend else CURVE * is_curved(one.layer) + POOL * one.pooled
    return fetch_cycles(build) + last_drain + latency


def feature_events(plan: Plan, name: str) -> Events:
    """One run of the feature unit, without the fetch of its instruction."""
    unit = Feature.parse(name).events(plan.model.size)
    writes = neue_reads.feature_writes(plan, name)
    # Reads that come every other cycle never wait, and leave the loader all the slots it needs.
    crowded = 2 * unit.pixel_reads > unit.cycles
    return {
        "cycles": unit.cycles + FEATURE + writes * crowded,
        "blocked_cycles": (unit.pixel_reads + writes) * crowded,
        "feature_cycles": unit.cycles,
        "feature_outputs": unit.outputs,
        "feature_reads": unit.pixel_reads,
        "feature_windows": unit.windows,
        "feature_additions": unit.additions,
        "output_writes": writes + 1,
    }


def product_bits(one: Pass, flat: np.ndarray, zero_skipping: bool) -> np.ndarray:
    """For each image, how much of a multiplier a mean product stirs: input bits × weight ones."""
    magnitudes = np.abs(flat).view(np.uint8).sum(axis=1, dtype=np.uint32)
    skipping, weights = zero_skipping and not one.channelwise, one.layer.weights
    multiplied = np.count_nonzero(flat, axis=1) if skipping else flat.shape[1]
    input_bits = np.log2(1 + magnitudes / np.maximum(multiplied, 1))
    return input_bits * np.bitwise_count(weights).sum() / max(weights.size, 1)


def _running_counts(
    one: Pass, flat: np.ndarray, zero_skipping: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Before each stored value: the inputs to multiply, by image, and all the inputs."""
    real = np.ones(one.height * one.pitch << one.packed, bool)
    if one.pixels:
        real[PARTIAL_BYTES - 1 :: PARTIAL_BYTES] = False
    # Only differences within a word are taken, so the counts may wrap.
    before = np.zeros((len(real) + 1, len(flat)), np.uint8)
    before[1:][real] = (flat != 0).T if zero_skipping else 1
    return np.cumsum(before, axis=0, dtype=np.uint8), np.cumsum(np.append(0, real))
