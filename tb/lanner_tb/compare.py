"""Compares what a core put out with what the golden model expects."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden.expected import Expected
from lanner_spec.streams import TRACE_INDEX_BITS, TRACE_VALUE_BITS
from lanner_tb.transport import Words

PACKET = "result packet"


@dataclass(frozen=True)
class Mismatch:
    """The first difference in one stage of one image. None stands for a value that is not there."""

    image: int
    stage: str
    index: int
    expected: int | None
    got: int | None
    count: int = 1
    """How many of the stage's values differ."""

    def __str__(self) -> str:
        expected, got = ("nothing" if v is None else v for v in (self.expected, self.got))
        return f"{self.stage}, index {self.index}: the golden model has {expected}, the RTL {got}"


def compare(
    expected: Sequence[Expected],
    packets: Sequence[Words],
    trace: NDArray[np.uint64] | None,
    names: Mapping[int, str],
) -> Iterator[Mismatch]:
    """Every stage that differs, image by image, in the order in which the golden model ran them.

    In the trace, each stage's events come image after image, in any order within an image.
    """
    left = {} if trace is None else _by_stage(trace)
    nothing = np.empty(0, np.uint64)
    for image, (wanted, packet) in enumerate(zip(expected, packets, strict=True)):
        for stage, values in wanted.stages.items() if trace is not None else ():
            events = left.get(stage, nothing)
            left[stage] = events[values.size :]
            indices, got = _decode(np.sort(events[: values.size]))
            yield from _differences(image, names[stage], values.ravel(), indices, got)
        yield from _differences(image, PACKET, wanted.packet, np.arange(len(packet)), packet)
    for stage, events in left.items():
        name = names.get(stage, f"stage {stage}")
        yield from _differences(len(expected) - 1, name, nothing, *_decode(events))


def _by_stage(trace: NDArray[np.uint64]) -> dict[int, NDArray[np.uint64]]:
    stages = (trace >> (TRACE_VALUE_BITS + TRACE_INDEX_BITS)).astype(np.uint16)
    order = np.argsort(stages, kind="stable")
    found, starts = np.unique(stages[order], return_index=True)
    return dict(zip(found.tolist(), np.split(trace[order], starts)[1:], strict=True))


def _decode(events: NDArray[np.uint64]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    indices = (events >> TRACE_VALUE_BITS).astype(np.int64) & ((1 << TRACE_INDEX_BITS) - 1)
    return indices, events.astype(np.int32)


def _differences(
    image: int,
    stage: str,
    wanted: NDArray[np.integer],
    indices: NDArray[np.int64],
    got: NDArray[np.integer],
) -> Iterator[Mismatch]:
    if np.array_equal(wanted, got) and np.array_equal(indices, np.arange(len(wanted))):
        return
    golden = dict(enumerate(wanted.tolist()))
    rtl = dict(zip(indices.tolist(), got.tolist(), strict=True))
    wrong = sorted(n for n in golden.keys() | rtl.keys() if golden.get(n) != rtl.get(n))
    yield Mismatch(image, stage, wrong[0], golden.get(wrong[0]), rtl.get(wrong[0]), len(wrong))
