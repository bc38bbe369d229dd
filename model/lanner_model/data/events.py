"""Which frames of a recording show an object, from a CSV file."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lanner_model.data.dataset import find_name, listing
from lanner_model.data.table import Table, is_remark, read_table
from lanner_model.data.video import Recording
from lanner_spec.errors import InputError

_TIME = re.compile(
    r"(?:(?:([0-9]{1,4}):)?([0-9]{1,4}):)?([0-9]{1,9}(?:[.,][0-9]+)?(?:[eE][+-]0?[0-9])?)"
)
CLOCK_SLACK = 0.001
"""Seconds. Some containers round times to a millisecond, and so do people."""


class Events:
    """The frames of `recording` that show each of `objects`. Unlisted frames show none.

    Rows name frames by `frame` number, by `path`, or by `start` and `end` times.
    """

    def __init__(self, path: Path, objects: Sequence[str], recording: Recording) -> None:
        table = read_table(path, ["frame", "path", "start"])
        named = _named(table, objects)
        marks = named or dict.fromkeys(objects, np.ones(len(table.lines), bool))
        rows = np.flatnonzero(np.any([*marks.values()], axis=0)).tolist()
        self.objects = tuple(named if len(objects) > 1 else objects)
        """Those whose own events the file tells. Rows with no name cannot say which of several."""
        self._objects_of = [{name for name in marks if marks[name][row]} for row in rows]
        self._by_time = table.column("start") is not None
        if self._by_time:
            starts, ends = _seconds(table, "start"), _seconds(table, "end")
            for row in np.flatnonzero(ends <= starts).tolist():
                raise table.error(row, "'end' must come after 'start'")
            self._starts, self._ends = starts[rows] - CLOCK_SLACK, ends[rows] - CLOCK_SLACK
        else:
            has_numbers = table.column("frame") is not None
            numbers = _numbers(table) if has_numbers else _places(table, recording)
            self._rows_of: dict[int, list[int]] = {}
            for place, row in enumerate(rows):
                self._rows_of.setdefault(numbers[row], []).append(place)
        self._table, self._recording = table.subset(rows), recording
        self._met = np.zeros(len(rows), bool)
        self._last = 0, 0.0

    def shown(self, number: int, time: float) -> set[str]:
        """The objects in the frame with this number and time. Ask of every frame."""
        if self._by_time:
            rows = np.flatnonzero((self._starts <= time) & (time < self._ends)).tolist()
        else:
            rows = self._rows_of.get(number, [])
        self._met[rows], self._last = True, (number, time)
        return {name for row in rows for name in self._objects_of[row]}

    def check_all_met(self) -> None:
        """After the last frame, refuse a row that held none: it would go uncounted."""
        recording, (number, time) = self._recording, self._last
        for row in np.flatnonzero(~self._met).tolist():
            if self._by_time and self._starts[row] <= time:
                raise self._table.error(row, f"falls between two frames of {recording.path}")
            raise self._table.error(
                row,
                f"is past the end of {recording.path}, whose last frame is number {number}, at "
                f"{time:.2f} s" + (f"; it {recording.damage}" if recording.damage else ""),
            )


def _named(table: Table, objects: Sequence[str]) -> dict[str, NDArray[np.bool_]]:
    """The rows about each object that the file names. It may only list frames or times."""
    sought = " or ".join(map(repr, objects))
    if columns := [name for name in objects if table.column(name) is not None]:
        return {name: table.flags(name) for name in columns}
    if (names := table.column("label")) is not None:
        if not (marks := _labelled(table, names, objects)):
            known = listing(sorted(set(names))) or "no rows"
            raise InputError(f"{table.path}: has no label {sought}; it has {known}")
        return marks
    headers = {name.casefold() for name in table.columns if not is_remark(name)}
    if headers <= {"frame", "path", "start", "end"}:
        return {}
    raise InputError(
        f"{table.path}: needs a 'label' column or a 0/1 column {sought}; "
        f"it has {listing(list(table.columns))}"
    )


def _labelled(
    table: Table, names: Sequence[str], objects: Sequence[str]
) -> dict[str, NDArray[np.bool_]]:
    """The rows of each object that has some. A name that looks like a misspelt one is refused."""
    places = [find_name(name, objects) for name in names]
    by_letters = {letters: label for label in objects if (letters := _letters(label))}
    for row, (name, place) in enumerate(zip(names, places, strict=True)):
        if place is None and (label := by_letters.get(_letters(name))):
            raise table.error(row, f"{name!r} is nearly {label!r}; correct or rename it")
    return {label: np.array(places) == n for n, label in enumerate(objects) if n in places}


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
