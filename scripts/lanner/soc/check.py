"""Compares what the example's firmware printed with the golden model."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lanner.soc.bench import Observed
from lanner_model import kinds
from lanner_model.models.model import Model, label_name
from lanner_spec.streams import NOT_FOUND

_LABEL = "label: "


def expected_lines(model: Model, image: NDArray[np.uint8]) -> tuple[str, str]:
    """What the firmware must print for a frame that the core sees as `image`."""
    (expected,) = kinds.kind_of(model).expected(model, image[None])
    label = int(expected.packet[0]) & NOT_FOUND
    name = label_name(model, -1 if label == NOT_FOUND else label)
    words = (f"{word:08x}" for word in expected.packet)
    return _LABEL + name, " ".join(["packet:", *words])


def labels_in(lines: Sequence[str]) -> list[str]:
    return [line.removeprefix(_LABEL) for line in lines if line.startswith(_LABEL)]


def first_failure(
    observed: Observed, names: Sequence[str], answers: Sequence[tuple[str, str]]
) -> str | None:
    """The first departure in one line, given each image's name and `expected_lines`."""
    script = [("at start-up", "ready")]
    for name, lines in zip(names, answers, strict=True):
        script += [(f"for {name}", line) for line in lines]
    for step, got in itertools.zip_longest(script, observed.lines):
        if step is None:
            return f"after the last frame, the firmware printed {got!r}"
        when, wanted = step
        if got is None:
            return f"{when}, expected {wanted!r}, but nothing came in {observed.cycles:,} cycles"
        if got != wanted:
            return f"{when}, expected {wanted!r}, but the firmware printed {got!r}"
    if observed.wakes != len(names):
        return f"the interrupt woke the processor {observed.wakes} times for {len(names)} frames"
    return None
