"""CSV files as spreadsheets save them, and the data sets that they list."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lanner_model.data.dataset import Dataset, find_name, listing, number_classes
from lanner_spec.errors import InputError

MAX_CSV_BYTES = 256 << 20

_SEPARATORS = ",;\t|"
_YES = re.compile(r"1([.,]0*)?(e[+-]?0+)?|true|yes|y", re.IGNORECASE)
_NO = re.compile(r"0([.,]0*)?(e[+-]?0+)?|false|no|n", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """A CSV file's cells by column, trimmed, with the line on which each row ends."""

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
            if not _is_flag(cell):
                raise self.error(row, f"column {name!r} holds {cell!r}; it needs 0 or 1")
        return np.array([_YES.fullmatch(cell) is not None for cell in cells])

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
        start, separator = _find_header(path, lines, keys)
        reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
        rows = [(start + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}: is not a CSV file ({error})") from error
    header = [_one_space(name) for name in rows[0][1]]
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


def read_csv(path: Path) -> Dataset:
    """A `path` column, with either `label` or a 0/1 column per object."""
    table = read_table(path, ["path"])
    images = [_locate(path.parent, cell) for cell in table.filled("path")]
    for row, image in enumerate(images):
        try:
            image.stat()
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise table.error(row, f"{str(image)!r}: {cause}") from error
    if table.column("label") is None:
        return _Objects(table, images)
    names = [_one_space(name) for name in table.filled("label")]
    spellings: dict[str, str] = {}
    given: dict[Path, str] = {}
    for row, (image, name) in enumerate(zip(images, names, strict=True)):
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            raise table.error(row, f"labels {name!r} and {other!r} differ only in case; use one")
        if (other := given.setdefault(image, name)) != name:
            raise table.error(
                row, f"{image.name} is both {other!r} and {name!r}; use a 0/1 column per object"
            )
    return Dataset(path, images, *number_classes(names))


class _Objects(Dataset):
    """Images that each show any number of objects."""

    def __init__(self, table: Table, images: list[Path]) -> None:
        # One flag is enough, so that a slip in a column is reported and does not hide the column.
        objects = [name for name, cells in table.columns.items() if any(map(_is_flag, cells))]
        super().__init__(table.path, images, objects, np.zeros(0, np.int64))
        if not objects:
            raise InputError(
                f"{table.path}: needs a 'label' column, or a 0/1 column per object; "
                f"it has {listing(list(table.columns))}"
            )
        self._table = table

    @property
    def labels(self) -> NDArray[np.int64]:
        flags = np.stack([self.positives(name) for name in self.classes], axis=1)
        for row in np.flatnonzero(flags.sum(axis=1) != 1).tolist():
            raise self._table.error(
                row, f"marks {flags[row].sum()} objects; a classifier needs one label per image"
            )
        return flags.argmax(axis=1)

    def positives(self, label: str) -> NDArray[np.bool_]:
        return self._table.flags(self.classes[self.class_index(label)])


def _locate(folder: Path, cell: str) -> Path:
    """The file that a cell names. macOS decomposes accents, in the list or in the folder."""
    name = cell.replace("\\", "/")
    others = () if name.isascii() else (unicodedata.normalize(f, name) for f in ("NFC", "NFD"))
    paths = [folder / each for each in (name, *others)]
    return next(filter(os.path.exists, paths), paths[0])


def _one_space(name: str) -> str:
    """Spreadsheets slip in no-break and double spaces, which nobody can see."""
    return " ".join(name.split())


def _is_flag(cell: str) -> bool:
    return bool(_YES.fullmatch(cell) or _NO.fullmatch(cell))


def _find_header(path: Path, lines: list[str], keys: Sequence[str]) -> tuple[int, str]:
    """The header's line and separator. Titles and notes may stand above it."""
    for number, line in enumerate(lines[:100]):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if any(cell.strip().casefold() in keys for cell in cells):
                return number, separator
    raise InputError(f"{path}: has no header row with a column {' or '.join(map(repr, keys))}")
