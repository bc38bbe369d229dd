"""What NeuE does in one pass or feature, counted from the golden model's tensors.

The cycle counts follow the RTL's pipeline, and a test holds them within 2% of its counter.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lanner_model.compiler.neue.passes import Pass, groups
from lanner_model.compiler.neue.plan import Plan
from lanner_model.models.layer import Layer
from lanner_spec.neue import layout
from lanner_spec.neue.build import PARTIAL_BYTES, WORD_BYTES, NeueBuild
from lanner_spec.neue.features import Feature
from lanner_spec.neue.formats import Activation

Amount = np.ndarray | float
"""One number for each image, or one for them all."""
Events = dict[str, Amount]

# The pipeline's latencies, in cycles.
PASS = 20
DSP = 3
HALF_RATE = 1
SUSPEND = -6
SIGMOID = 2
POOL = 3
FEATURE = 7
DECIDE = 5
PACKET = 2
PACKET_WORD = 4
BUS = 3


def fetch_cycles(build: NeueBuild) -> int:
    """Every fetch is as long as the longest instruction."""
    return layout.layer_pass(build).words + 2


@dataclass(frozen=True)
class Words:
    """Every read of the inputs for one group of lanes, window by window."""

    low: np.ndarray
    high: np.ndarray
    """The bytes of the source that count in each. A row of padding is one read of none."""
    held: np.ndarray
    """The bytes below this have their weights in the weight FIFOs."""
    starts: np.ndarray
    """The first read of each window."""


def walk_words(one: Pass, address: int) -> Words:
    layer = one.layer
    rows, columns = one.positions
    y, x, row = np.ix_(range(rows), range(columns), range(len(one.kernel_rows)))
    line = y * layer.stride[0] - layer.padding[0] + one.kernel_rows[0] + row
    left = (x * layer.stride[1] - layer.padding[1]) * one.column_bytes
    inside = (line >= 0) & (line < one.height)
    low = ((line * one.pitch + np.maximum(left, 0)) * inside).ravel()
    high = ((line * one.pitch + np.minimum(left + one.span, one.pitch)) * inside).ravel()
    places = one.held + one.held // 3 if one.pixels else one.held
    held = (line * one.pitch + left - row * one.span + places).ravel()
    first = (address + low) // WORD_BYTES
    counts = np.where(high > low, (address + high - 1) // WORD_BYTES + 1 - first, 1)
    starts = np.cumsum(counts) - counts
    run = np.repeat(np.arange(len(counts)), counts)
    edge = (first[run] + np.arange(len(run)) - starts[run]) * WORD_BYTES - address
    low, high = (np.clip(at, low[run], high[run]) for at in (edge, edge + WORD_BYTES))
    return Words(low, high, np.clip(held[run], low, high), starts[:: len(one.kernel_rows)])


def pass_events(
    plan: Plan, one: Pass, tensors: Mapping[str, np.ndarray], zero_skipping: bool, t_buffer: bool
) -> Events:
    """`tensors` holds the pass's sources, for the images that run it."""
    build, layer = plan.build, one.layer
    words = walk_words(one, plan.addresses.get(one.sources[0], 0))
    flat = np.hstack([tensors[name].reshape(len(tensors[name]), -1) for name in one.sources])
    before, real = _running_counts(one, flat, zero_skipping)
    start = before[words.low]
    inputs = before[words.high] - start
    held = (before[words.held] - start).sum(0) if one.held else 0
    ends = np.append(words.starts[1:], len(words.low))
    reads = np.add.reduceat(words.high > words.low, words.starts, dtype=np.int32)
    busy = np.add.reduceat(np.maximum(inputs, 1), words.starts, dtype=np.int32)
    # A window that ends in a word of zeros closes with a product of zero.
    closing = (inputs[ends - 1] == 0).sum(0)
    nonzero = inputs.sum(0, dtype=np.int64)

    count = groups(layer, build)
    sums = one.windows * layer.outputs
    spills = max(sums - build.t_buffer.depth * t_buffer, 0)
    side_reads = spills * one.resume + sums * (one.residual is not None)
    cycles = _pass_cycles(build, one, busy, ends - words.starts, side_reads + spills * one.suspend)
    return {
        "cycles": cycles,
        "macs": nonzero * layer.outputs,
        "inputs": count * (nonzero + closing),
        "lane_inputs": count * (nonzero + closing) * build.lanes,
        "wide_lane_inputs": count * (nonzero + closing) * build.lanes * (not one.narrow),
        "product_bits": nonzero * layer.outputs * _product_bits(layer, flat, zero_skipping),
        "skipped_inputs": count * (int((real[words.high] - real[words.low]).sum()) - nonzero),
        "words": count * (len(words.low) + one.held / WORD_BYTES),
        "input_reads": count * int(reads.sum()),
        "weight_reads": count * (one.held + nonzero - held + closing * (not one.held)),
        "weight_fifo_reads": count * (held + closing * bool(one.held)),
        "weight_fifo_writes": count * one.held,
        "sums": sums,
        "t_buffer_reads": (sums - spills) * one.resume,
        "t_buffer_writes": (sums - spills) * one.suspend,
        "spills": spills * one.suspend,
        "side_reads": side_reads,
        "output_writes": 0 if one.suspend else _output_writes(plan, one),
    }


def _pass_cycles(
    build: NeueBuild, one: Pass, busy: np.ndarray, words: np.ndarray, side_accesses: int
) -> np.ndarray:
    """For each image. `busy` has the zero checker's cycles by window and image, for its `words`."""
    layer, count, words = one.layer, groups(one.layer, build), words[:, None]
    if side_accesses:
        # While the drain uses the activation memory, the input FIFO may run dry.
        slots = 2 * build.lanes - side_accesses / count / one.windows + build.input_fifo_depth
        busy = busy + np.maximum(np.minimum(2 * build.lanes, busy) - slots * busy / words, 0)
    drain = build.lanes << one.half_rate
    spacing = np.maximum(np.maximum(busy, drain), words + 1)
    # Nothing drains before the first window, and the weight FIFOs fill while the last one drains.
    opening = busy[0] + (one.held + 1 if one.held else 0)
    cycles = opening + count * spacing[1:].sum(0) + (count - 1) * np.maximum(opening, drain)

    last_drain = ((layer.outputs - 1) % build.lanes) << one.half_rate
    latency = PASS + DSP * build.dsp + HALF_RATE * one.half_rate
    if one.suspend:
        latency += SUSPEND
    else:
        latency += SIGMOID * (layer.activation is Activation.SIGMOID)
        latency += POOL * (layer.pool != (1, 1))
    return cycles + fetch_cycles(build) + last_drain + latency


def feature_events(plan: Plan, name: str) -> Events:
    """One run of the feature unit, without the fetch of its instruction."""
    unit = Feature.parse(name).events(plan.model.size)
    writes = _words_touched(np.array(plan.addresses[name]), unit.outputs)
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


def _product_bits(layer: Layer, flat: np.ndarray, zero_skipping: bool) -> np.ndarray:
    """For each image, how much of a multiplier a mean product stirs: input bits × weight ones."""
    magnitudes = np.abs(flat).view(np.uint8).sum(axis=1, dtype=np.uint32)
    multiplied = np.count_nonzero(flat, axis=1) if zero_skipping else flat.shape[1]
    input_bits = np.log2(1 + magnitudes / np.maximum(multiplied, 1))
    return input_bits * np.bitwise_count(layer.weights).mean()


def _running_counts(
    one: Pass, flat: np.ndarray, zero_skipping: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Before each byte of the source: the inputs to multiply, by image, and all the inputs."""
    real = np.ones(one.height * one.pitch, bool)
    if one.pixels:
        real[PARTIAL_BYTES - 1 :: PARTIAL_BYTES] = False
    # Only differences within a word are taken, so the counts may wrap.
    before = np.zeros((len(real) + 1, len(flat)), np.uint8)
    before[1:][real] = (flat != 0).T if zero_skipping else 1
    return np.cumsum(before, axis=0, dtype=np.uint8), np.cumsum(np.append(0, real))


def _output_writes(plan: Plan, one: Pass) -> int:
    """With the checksum. Each score is a word of the packet."""
    output, lanes = plan.model.tensors[one.layer.name], plan.build.lanes
    if output.scores:
        return output.size + 1
    channels = one.layer.outputs
    first = np.arange(0, channels, lanes)
    at = plan.addresses[one.layer.name] + np.arange(0, output.size, channels)[:, None] + first
    return _words_touched(at, np.minimum(channels - first, lanes)) + 1


def _words_touched(addresses: np.ndarray, sizes: np.ndarray | int) -> int:
    return int(((addresses + sizes - 1) // WORD_BYTES - addresses // WORD_BYTES + 1).sum())
