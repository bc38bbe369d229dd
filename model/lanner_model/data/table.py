"""CSV files as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lanner_model.data.dataset import find_name, listing
from lanner_spec.errors import InputError

MAX_CSV_BYTES = 256 << 20

_SEPARATORS = ",;\t|"
_YES = re.compile(r"1([.,]0*)?(e[+-]?0+)?|true|yes|y", re.IGNORECASE)
_NO = re.compile(r"0([.,]0*)?(e[+-]?0+)?|false|no|n", re.IGNORECASE)
_KEY = re.compile(r"[0-9][0-9:.,]*|.*\.[a-z][a-z0-9]{1,3}", re.IGNORECASE)
"""What a row is about: a number, a time or a file."""
_REMARKS = re.compile(
    r"(.*[ _-])?(id|idx|index)|#|no\.?|nr|number|row|unnamed: \d+|fold|notes?|comments?|remarks?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Table:
    """A CSV file's cells by column, trimmed, with the line on which each row starts."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]

    def column(self, name: str) -> list[str] | None:
        """The column headed `name`, in any letter case."""
        index = find_name(name, list(self.columns))
        return None if index is None else list(self.columns.values())[index]

    def filled(self, name: str) -> list[str]:
        """The column headed `name`, which must exist and have no empty cell."""
        cells = self.column(name)
        if cells is None:
            raise InputError(
                f"{self.path}: has no column {name!r}; it has {listing(list(self.columns))}"
            )
        if "" in cells:
            raise self.error(cells.index(""), f"column {name!r} is empty")
        return cells

    def flags(self, name: str) -> NDArray[np.bool_]:
        """A column of 0 and 1, no and yes, or false and true."""
        cells = self.filled(name)
        for row, cell in enumerate(cells):
            if not is_flag(cell):
                raise self.error(row, f"column {name!r} holds {cell!r}; it needs 0 or 1")
        return np.array([_YES.fullmatch(cell) is not None for cell in cells])

    def subset(self, rows: Sequence[int]) -> "Table":
        """Some of the rows."""
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return Table(self.path, columns, [self.lines[row] for row in rows])

    def error(self, row: int, cause: str) -> InputError:
        """An error that names the file and the line of `row`."""
        return InputError(f"{self.path}, line {self.lines[row]}: {cause}")


def read_table(path: Path, keys: Sequence[str]) -> Table:
    """Read the rows below the first one that has a cell named in `keys`."""
    try:
        if path.stat().st_size > MAX_CSV_BYTES:
            raise InputError(f"{path}: is larger than the limit of {MAX_CSV_BYTES >> 20} MiB")
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it as 'CSV UTF-8'") from None
    lines = io.StringIO(text).readlines()
    try:
        start, separator, key = _find_header(path, lines, keys)
    except csv.Error as error:
        raise InputError(f"{path}: is not a CSV file ({error})") from error
    rows = list(_records(path, lines, start, separator, key))
    header = [one_space(name) for name in rows[0][1]]
    rows = [(line, row) for line, row in rows if any(row) and row != rows[0][1]]
    folded = [name.casefold() for name in header]
    for name in header:
        if name and folded.count(name.casefold()) > 1:
            raise InputError(f"{path}, line {start + 1}: has two columns named {name!r}")
    for line, row in rows:
        if any(row[len(header) :]):
            raise InputError(
                f"{path}, line {line}: has more cells than the header; "
                f"put quotes round text that holds {separator!r}"
            )
        row.extend([""] * (len(header) - len(row)))
    columns = {name: [row[i] for _, row in rows] for i, name in enumerate(header) if name}
    return Table(path, columns, [line for line, _ in rows])


def one_space(name: str) -> str:
    """Spreadsheets slip in no-break and double spaces, which nobody can see."""
    return " ".join(name.split())


def is_flag(cell: str) -> bool:
    return bool(_YES.fullmatch(cell) or _NO.fullmatch(cell))


def is_remark(header: str) -> bool:
    """Whether a column numbers the rows or comments on them, whatever its cells look like."""
    return _REMARKS.fullmatch(header) is not None


def _records(
    path: Path, lines: list[str], start: int, separator: str, key: int
) -> Iterator[tuple[int, list[str]]]:
    """Each row from `start` on, with its first line. A stray quote would swallow rows unseen."""
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    first = start
    try:
        for row in reader:
            cells, end = [cell.strip() for cell in row], start + reader.line_num
            if any("\n" in cell for cell in row):
                _check_quotes(lines[first:end], separator, key)
            yield first + 1, cells
            first = end
    except csv.Error:
        raise InputError(
            f'{path}, line {first + 1}: a quote (") opens a cell and is not closed; remove it, '
            "or close it"
        ) from None


def _check_quotes(lines: list[str], separator: str, key: int) -> None:
    """Raise `csv.Error` unless the row on `lines` closes its quotes, and holds no other row."""
    trimmed = [re.sub(rf'" +(?=[{separator}]|$)', '"', line) for line in lines]
    next(csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True))
    for line in lines[1:]:
        inner = [cell.strip().strip('"') for cell in line.split(separator)]
        if len(inner) > max(key, 1) and _KEY.fullmatch(inner[key]):
            raise csv.Error


def _find_header(path: Path, lines: list[str], keys: Sequence[str]) -> tuple[int, str, int]:
    """The header's line, its separator and its first key's column. Titles may stand above it."""
    for number, line in enumerate(lines[:100]):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            for column, cell in enumerate(cells):
                if cell.strip().casefold() in keys:
                    return number, separator, column
    raise InputError(f"{path}: has no header row with a column {' or '.join(map(repr, keys))}")
