"""Data sets that a CSV file lists."""

import os
import re
import unicodedata
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lanner_model.data.dataset import Dataset, Images, UnlabelledError, listing, number_classes
from lanner_model.data.part_names import (
    Part,
    UnknownPartError,
    part_mentioned,
    part_named,
    rows_by_part,
)
from lanner_model.data.table import Table, is_flag, is_remark, one_space, read_table

_PART_FLAG = re.compile(r"is[ _]?(train|test|val(?=$|id)).*", re.IGNORECASE)
_LONGEST_PART_NAME = 16


def read_csv(path: Path) -> dict[Part | None, Dataset]:
    """A `path` column, with either `label` or a 0/1 column per object.

    The result is by part, or whole under None if no column gives the parts.
    """
    table = read_table(path, ["path"])
    objects = _object_columns(table) if table.column("label") is None else None
    split = _split(table)
    if not split:
        return {None: _dataset(table, objects)}
    return {part: _dataset(table.subset(rows), objects) for part, rows in split.items()}


def listed_images(table: Table) -> list[Path]:
    """The file that each row names."""
    return [_locate(table.path.parent, cell) for cell in table.filled("path")]


def _split(table: Table) -> dict[Part, list[int]]:
    """The rows of each part: from `split`, any other column of parts' names, or 0/1 columns."""
    for name, cells in table.columns.items():
        if name.casefold() in ("path", "label"):
            continue
        if name.casefold() == "split" or _names_parts(cells):
            try:
                return rows_by_part(cells)
            except UnknownPartError as error:
                raise table.error(error.row, f"column {name!r} {error}") from None
    marks = {part: table.flags(name) for name in table.columns if (part := _marks(table, name))}
    return _marked_rows(table, marks) if marks else {}


def _names_parts(cells: list[str]) -> bool:
    """Most cells are enough, so that a slip in a column is reported and does not hide it."""
    short = [cell for cell in cells if len(cell) < _LONGEST_PART_NAME]
    if 2 * sum(part_named(cell) is not None for cell in short) <= len(cells):
        return False
    mentioned = {found[0] for cell in set(short) if (found := part_mentioned(cell))}
    return len(mentioned | set(filter(None, map(part_named, short)))) > 1


def _marks(table: Table, name: str) -> Part | None:
    """The part whose rows the column `name` marks with a 1, as `is_train` does."""
    if match := _PART_FLAG.fullmatch(name):
        part = part_named(match[1])
    elif table.column("label") is not None and all(map(is_flag, table.columns[name])):
        part = part_named(name)  # With no label column, `train` would be an object.
    else:
        return None
    # fastai's `is_valid` sets a few rows aside. One that marks most of them means "usable".
    return None if part == "validation" and not 0 < table.flags(name).mean() < 0.5 else part


def _marked_rows(table: Table, marks: dict[Part, NDArray[np.bool_]]) -> dict[Part, list[int]]:
    """Rows with no mark are for training or, if that has a column of its own, for testing."""
    unmarked = [part for part in ("train", "test") if part not in marks][:1]
    names: list[str] = []
    for row in range(len(table.lines)):
        parts = [part for part, flags in marks.items() if flags[row]] or unmarked
        if len(parts) != 1:
            raise table.error(row, f"must be marked as exactly one of {', '.join(marks)}")
        names += parts
    return rows_by_part(names)


def _object_columns(table: Table) -> list[str]:
    objects = [
        name
        for name, cells in table.columns.items()
        if not (is_remark(name) or _PART_FLAG.fullmatch(name)) and _holds_flags(cells)
    ]
    if table.lines and not objects:
        raise UnlabelledError(
            f"{table.path}: needs a 'label' column, or a 0/1 column per object; "
            f"it has {listing(list(table.columns))}",
            Images(table.path, listed_images(table)),
        )
    return objects


def _holds_flags(cells: list[str]) -> bool:
    """As with parts, most cells are enough. A column that counts on past 1 is not a slip."""
    others = [cell for cell in cells if cell and not is_flag(cell)]
    flags, counts = len(cells) - cells.count("") - len(others), set(filter(str.isdigit, others))
    return flags >= max(1, len(others)) and len(counts) < 2


def _dataset(table: Table, objects: list[str] | None) -> Dataset:
    images = listed_images(table)
    for row, image in enumerate(images):
        try:
            image.stat()
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise table.error(row, f"{str(image)!r}: {cause}") from error
    if objects is not None:
        return _Objects(table, images, objects)
    names = [one_space(name) for name in table.filled("label")]
    spellings: dict[str, str] = {}
    given: dict[Path, str] = {}
    for row, (image, name) in enumerate(zip(images, names, strict=True)):
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            raise table.error(row, f"labels {name!r} and {other!r} differ only in case; use one")
        if (other := given.setdefault(image, name)) != name:
            raise table.error(
                row, f"{image.name} is both {other!r} and {name!r}; use a 0/1 column per object"
            )
    return Dataset(table.path, images, *number_classes(names))


class _Objects(Dataset):
    """Images that each show any number of objects."""

    def __init__(self, table: Table, images: list[Path], objects: list[str]) -> None:
        super().__init__(table.path, images, objects, np.zeros(0, np.int64))
        self._table = table

    @property
    def labels(self) -> NDArray[np.int64]:
        flags = np.stack([self.positives(name) for name in self.classes], axis=1)
        for row in np.flatnonzero(flags.sum(axis=1) != 1).tolist():
            raise self._table.error(
                self._rows[row],
                f"marks {flags[row].sum()} objects among {listing(self.classes)}; "
                "a classifier needs one label per image",
            )
        return flags.argmax(axis=1)

    def positives(self, label: str) -> NDArray[np.bool_]:
        return self._table.flags(self.classes[self.class_index(label)])[self._rows]


def _locate(folder: Path, cell: str) -> Path:
    """The file that a cell names. macOS decomposes accents, in the list or in the folder."""
    name = cell.replace("\\", "/")
    others = () if name.isascii() else (unicodedata.normalize(f, name) for f in ("NFC", "NFD"))
    paths = [folder / each for each in (name, *others)]
    return next(filter(os.path.exists, paths), paths[0])
