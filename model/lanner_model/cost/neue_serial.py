"""What the datapath of a `serial` build does in one pass. No zero changes its cycles."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from lanner_model.compiler.neue.curves import is_curved
from lanner_model.compiler.neue.passes import Pass
from lanner_model.compiler.neue.plan import Plan
from lanner_model.cost import neue_reads
from lanner_model.cost.neue_events import POOL, Events, fetch_cycles, product_bits

# Latencies, in cycles.
WINDOW = 11
TOTAL = 6
SCALE = 6  # and one for each place that it shifts
CURVE = 11
START = 1
COLLECTOR = 2


def serial_events(
    plan: Plan, one: Pass, tensors: Mapping[str, np.ndarray], zero_skipping: bool
) -> Events:
    """As `neue_events.pass_events`."""
    layer, sums = one.layer, one.windows * one.layer.outputs
    flat = np.hstack([tensors[name].reshape(len(tensors[name]), -1) for name in one.sources])
    uses = _uses(plan, one, flat.shape[1])
    # Each group reads every input, but in a channelwise layer only those of its channel.
    groups, outputs = (1, 1) if one.channelwise else (one.groups, layer.outputs)
    reads = groups * int(uses.sum())
    multiplied = (flat != 0) @ uses if zero_skipping else uses.sum()
    weighted = layer.geometry.weighted
    steps = groups * multiplied if weighted else sums
    macs = outputs * multiplied * weighted
    running = 0 if one.suspend else sums - plan.model.tensors[layer.name].size
    return {
        "cycles": _cycles(plan, one),
        "macs": macs,
        "skipped_inputs": (reads - steps) * weighted,
        "inputs": steps,
        "lane_inputs": steps * plan.build.lanes,
        "product_bits": macs * product_bits(one, flat, zero_skipping),
        "addresses": one.groups * one.windows * one.fan_in,
        "input_reads": reads,
        "weight_reads": steps,
        "sums": sums,
        "table_reads": sums << (is_curved(layer) and not one.suspend),
        "t_buffer_reads": running,
        "t_buffer_writes": running,
        "spills": sums * one.suspend,
        "side_reads": sums * (one.resume or one.residual is not None),
        "output_writes": 0 if one.suspend else neue_reads.output_writes(plan, one) + 1,
    }


def _cycles(plan: Plan, one: Pass) -> int:
    layer = one.layer
    position = one.groups * (one.fan_in + WINDOW) + layer.outputs * TOTAL
    cycles = fetch_cycles(plan.build) + START
    if not one.suspend:
        position += layer.outputs * (SCALE + CURVE * is_curved(layer)) + int(layer.shift.sum())
        cycles += POOL * one.pooled + COLLECTOR
    return cycles + one.windows * position


def _uses(plan: Plan, one: Pass, inputs: int) -> NDArray[np.int64]:
    """For each of the pass's inputs, the windows that it lies in."""
    layer = one.layer
    if layer.dense:
        return np.ones(inputs, np.int64)
    *sides, channels = plan.model.tensors[one.sources[0]].shape
    covers = []
    for axis, side in enumerate(sides):
        firsts = np.arange(one.positions[axis]) * layer.stride[axis] - layer.padding[axis]
        taps = np.add.outer(firsts, np.arange(layer.kernel[axis]))
        covers.append(np.bincount(taps[(taps >= 0) & (taps < side)], minlength=side))
    return np.repeat(np.outer(*covers), channels)
