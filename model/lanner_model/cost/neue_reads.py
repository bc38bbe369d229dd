"""The words of the activation memory that a pass reads and writes."""

from dataclasses import dataclass

import numpy as np

from lanner_model.compiler.neue.passes import Pass
from lanner_model.compiler.neue.plan import Plan
from lanner_model.compiler.neue.tensors import column_bytes, is_packed
from lanner_spec.neue.build import PARTIAL_BYTES, WORD_BYTES


@dataclass(frozen=True)
class Words:
    """Every read of the inputs for one group of lanes, window by window."""

    low: np.ndarray
    high: np.ndarray
    """The values of the stored source that count in each. A row of padding is one read of none."""
    held: np.ndarray
    """The values below this have their weights in the weight FIFOs."""
    starts: np.ndarray
    """The first read of each window."""


def walk_words(one: Pass, address: int) -> Words:
    """For a pass that broadcasts its inputs, which lie from `address` on."""
    layer = one.layer
    rows, columns = one.positions
    y, x, row = np.ix_(range(rows), range(columns), range(len(one.kernel_rows)))
    line = y * layer.stride[0] - layer.padding[0] + one.kernel_rows[0] + row
    left = (x * layer.stride[1] - layer.padding[1]) * one.column_bytes
    inside = (line >= 0) & (line < one.height)
    low = ((line * one.pitch + np.maximum(left, 0)) * inside).ravel()
    high = ((line * one.pitch + np.minimum(left + one.span, one.pitch)) * inside).ravel()
    places = one.held + one.held // 3 if one.pixels else one.held
    held = ((line * one.pitch + left - row * one.span << one.packed) + places).ravel()
    first = (address + low) // WORD_BYTES
    counts = np.where(high > low, _words_touched(address + low, high - low), 1)
    starts = np.cumsum(counts) - counts
    run = np.repeat(np.arange(len(counts)), counts)
    edge = (first[run] + np.arange(len(run)) - starts[run]) * WORD_BYTES - address
    low, high = (np.clip(at, low[run], high[run]) << one.packed for at in (edge, edge + WORD_BYTES))
    return Words(low, high, np.clip(held[run], low, high), starts[:: len(one.kernel_rows)])


def tap_reads(one: Pass, address: int) -> np.ndarray:
    """For a channelwise pass, the reads [group, window, tap]. Padding takes none."""
    layer = one.layer
    y, x, row, column = np.ix_(*map(range, (*one.positions, *layer.kernel)))
    line = y * layer.stride[0] - layer.padding[0] + row
    left = (x * layer.stride[1] - layer.padding[1] + column) * one.column_bytes
    inside = (line >= 0) & (line < one.height) & (left >= 0) & (left < one.pitch)
    inside, at = (part.reshape(one.windows, -1) for part in (inside, line * one.pitch + left))
    reads = (_words_touched(address + at + first, size) * inside for first, size in groups_of(one))
    return np.stack([group.astype(np.uint8) for group in reads])


def groups_of(one: Pass) -> list[tuple[int, int]]:
    """Each group's first channel, and how many it has."""
    channels = one.layer.outputs
    return [(first, min(channels - first, one.lanes)) for first in range(0, channels, one.lanes)]


def residual_reads(plan: Plan, one: Pass) -> int:
    """They take half a word each."""
    if one.residual is None:
        return 0
    y, x = np.ix_(*map(range, one.positions))
    position = y * plan.model.tensors[one.residual].shape[1] + x
    at = plan.addresses.get(one.residual, 0) + position * column_bytes(
        plan.model, one.residual, plan.build
    )
    halves = (_words_touched(at + first, size, PARTIAL_BYTES) for first, size in groups_of(one))
    return sum(int(group.sum()) for group in halves)


def output_writes(plan: Plan, one: Pass) -> int:
    """Without the checksum. Each score is a word of the packet."""
    name = one.layer.name
    output, packed = plan.model.tensors[name], is_packed(plan.model, name, plan.build)
    if one.suspend:
        return 0
    if output.scores:
        return output.size
    at = plan.addresses[name] + (np.arange(0, output.size, one.layer.outputs) >> packed)
    word = plan.build.activation_bytes
    words = (
        _words_touched(at + (first >> packed), size >> packed, word)
        for first, size in groups_of(one)
    )
    return sum(int(group.sum()) for group in words)


def feature_writes(plan: Plan, name: str) -> int:
    """Without the checksum."""
    at, size = np.array(plan.addresses[name]), plan.model.tensors[name].size
    return int(_words_touched(at, size, plan.build.activation_bytes))


def _words_touched(at: np.ndarray, size: np.ndarray | int, word: int = WORD_BYTES) -> np.ndarray:
    return (at + size - 1) // word - at // word + 1
