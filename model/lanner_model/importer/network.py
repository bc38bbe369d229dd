"""What the importer needs to know of a network, whatever form it came in."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lanner_model.importer.values import Value

_SYMMETRY = 0.015


@dataclass(frozen=True, kw_only=True)
class Network:
    input_shape: tuple[int | None, ...]
    """Without the batch. None stands for a side that the file leaves open."""
    trace: Callable[[Value], Value]
    """From the input, for a batch of one, to the scores before any softmax."""
    run: Callable[[np.ndarray], np.ndarray]
    """From real inputs to [images, outputs] in `runtime`. It shares nothing with `trace`."""
    runtime: str
    input_range: tuple[float, float] | None = None
    """The real values that a quantised input can hold."""
    quantised: bool = False
    """Whether it rounds its activations."""
    symmetric: bool = False
    """Whether their ranges all lie evenly about zero, whatever they hold."""
    labels: tuple[int | str, ...] | None = None
    """What the source itself calls its outputs."""
    files: tuple[Path, ...] = ()
    """Further files that hold its weights."""


def quantised_range(scale: float, zero_point: int, dtype: np.dtype) -> tuple[float, float]:
    limits = np.iinfo(dtype)
    return (limits.min - zero_point) * scale, (limits.max - zero_point) * scale


def is_symmetric(low: float, high: float) -> bool:
    """Whether a quantised range has zero in its middle, to a step or two."""
    return abs(low + high) <= _SYMMETRY * (high - low)


def first_line(error: Exception) -> str:
    """Of a library's message, for a one-line error."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
