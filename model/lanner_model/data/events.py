"""Which frames of a recording show an object, from a CSV file."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lanner_model.data.dataset import find_name, listing
from lanner_model.data.table import Table, read_table
from lanner_model.data.video import Recording
from lanner_spec.errors import InputError

_TIME = re.compile(
    r"(?:(?:([0-9]{1,4}):)?([0-9]{1,4}):)?([0-9]{1,9}(?:[.,][0-9]+)?(?:[eE][+-]0?[0-9])?)"
)
CLOCK_SLACK = 0.001
"""Seconds. Some containers round times to a millisecond, and so do people."""


def read_events(path: Path, label: str, recording: Recording) -> Callable[[int, float], bool]:
    """A test of a frame's number and time: does it show `label`? Unlisted frames do not.

    Rows name frames by `frame` number, by `path`, or by `start` and `end` times.
    """
    table = read_table(path, ["frame", "path", "start"])
    rows = np.flatnonzero(_marked(table, label)).tolist()
    if table.column("start") is not None:
        starts, ends = _seconds(table, "start"), _seconds(table, "end")
        for row in np.flatnonzero(ends <= starts).tolist():
            raise table.error(row, "'end' must come after 'start'")
        starts, ends = starts[rows] - CLOCK_SLACK, ends[rows] - CLOCK_SLACK
        return lambda _, time: bool(((starts <= time) & (time < ends)).any())
    numbers = _numbers(table) if table.column("frame") is not None else _places(table, recording)
    shown = {numbers[row] for row in rows}
    return lambda number, _: number in shown


def _marked(table: Table, label: str) -> NDArray[np.bool_]:
    """The rows that are about `label`: all of them, if the file only lists frames or times."""
    if table.column(label) is not None:
        return table.flags(label)
    if (names := table.column("label")) is not None:
        if not (same := np.array([_letters(name) == _letters(label) for name in names])).any():
            known = listing(sorted(set(names))) or "no rows"
            raise InputError(f"{table.path}: has no label {label!r}; it has {known}")
        for row in np.flatnonzero(same).tolist():
            if find_name(names[row], [label]) is None:
                raise table.error(row, f"{names[row]!r} is nearly {label!r}; correct or rename it")
        return same
    if {name.casefold() for name in table.columns} <= {"frame", "path", "start", "end"}:
        return np.ones(len(table.lines), bool)
    raise InputError(
        f"{table.path}: needs a 'label' column or a 0/1 column {label!r}; "
        f"it has {listing(list(table.columns))}"
    )


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def _seconds(table: Table, column: str) -> NDArray[np.float64]:
    times = []
    for row, cell in enumerate(table.filled(column)):
        if (match := _TIME.fullmatch(cell)) is None:
            raise table.error(row, f"{cell!r} is not a time; write seconds (75.5) or 1:15.5")
        if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", cell):
            raise table.error(row, f"the comma in {cell!r} is ambiguous; use a point, or nothing")
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
        times.append(3600 * hours + 60 * minutes + seconds)
    return np.array(times)


def _numbers(table: Table) -> list[int]:
    numbers = []
    for row, cell in enumerate(table.filled("frame")):
        if (match := re.fullmatch(r"([0-9]{1,12})([.,]0{0,2})?", cell)) is None:
            raise table.error(row, f"{cell!r} is not a frame number; write digits, from 0")
        numbers.append(int(match[1]))
    return numbers


def _places(table: Table, recording: Recording) -> list[int]:
    """The frame number of each row's `path`, which starts at the CSV's or the frames' folder."""
    if not recording.files:
        raise InputError(f"{table.path}: labels for a video need 'frame', or 'start' and 'end'")
    known = {file.resolve(): number for number, file in enumerate(recording.files)}
    numbers = []
    for row, cell in enumerate(table.filled("path")):
        name = cell.replace("\\", "/").replace("\0", "")
        tries = [(base / name).resolve() for base in (table.path.parent, recording.path)]
        found = [known[file] for file in tries if file in known]
        if not found:
            raise table.error(row, f"{cell!r} is not a frame in {recording.path}")
        numbers.append(found[0])
    return numbers
