"""What `--sram` names: one table of banks, or the Liberty files of macros."""

import math
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from lanner_model.data.table import Table, read_table
from lanner_model.prices.macro_file import read_macros
from lanner_model.prices.macros import Macro, Macros
from lanner_model.prices.sram import LOW_LEAKAGE, Bank, SramTable
from lanner_spec.errors import InputError

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_LIBERTY_SUFFIXES = (".lib", ".lib.gz")
_SHAPE = ("kib", "word_bits")


def read_sram(paths: Sequence[Path]) -> SramTable | Macros:
    """A folder stands for the macros of all the Liberty files in it. No path is the default."""
    if not paths:
        return LOW_LEAKAGE
    tables = [path for path in paths if path.suffix.lower() in _TABLE_SUFFIXES]
    if not tables:
        return _read_all_macros(paths)
    if len(paths) > 1:
        raise InputError(f"--sram {tables[0]}: give one table, or else only macros' Liberty files")
    return _read_banks(tables[0])


def _read_banks(path: Path) -> SramTable:
    table = read_table(path, _SHAPE)
    if not table.lines:
        raise InputError(f"{path}: has no banks")
    names = {name: name for name in (*_SHAPE, *(figure.name for figure in fields(Bank)))}
    if table.column("access_ns") is None:
        names["access_ns"] = "cycle_ns"
    columns = {key: _numbers(table, name) for key, name in names.items()}
    banks = {}
    for row in range(len(table.lines)):
        figures = {key: column[row] for key, column in columns.items()}
        kib, bits = (figures.pop(key) for key in _SHAPE)
        if not (kib.is_integer() and bits.is_integer()):
            raise table.error(row, "kib and word_bits must be whole numbers")
        if (shape := (int(kib), int(bits))) in banks:
            raise table.error(row, f"a second bank of {kib:g} KiB with {bits:g}-bit words")
        banks[shape] = Bank(**figures)
    return SramTable(f"the table {path.name}", banks)


def _numbers(table: Table, name: str) -> list[float]:
    """A table with no point in its areas was saved with decimal commas."""
    point = "." if any("." in cell for cell in table.filled("area_mm2")) else ","
    found = []
    for row, cell in enumerate(table.filled(name)):
        try:
            found.append(float(cell.replace(point, ".")))
        except ValueError:
            raise table.error(row, f"column {name!r} holds {cell!r}; it needs a number") from None
        if not (0 < found[-1] < math.inf or (name == "leakage_mw" and found[-1] == 0)):
            raise table.error(row, f"column {name!r} holds {cell}; it must be above 0")
    return found


def _read_all_macros(paths: Sequence[Path]) -> Macros:
    macros: dict[str, Macro] = {}
    for path in paths:
        found = [macro for file in _liberty_files(path) for macro in read_macros(file)]
        if not found:
            raise InputError(f"--sram {path}: holds no SRAM macro, a cell with a `memory` group")
        for macro in found:
            if macros.setdefault(macro.name, macro).liberty != macro.liberty:
                raise InputError(f"--sram {path}: {macro.name} is defined twice; give one corner")
    names = sorted(macros)
    title = f"{len(names)} macros such as {names[0]}" if names[1:] else f"the macro {names[0]}"
    return Macros(title, tuple(macros[name] for name in names))


def _liberty_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.glob("[!.]*") if file.name.endswith(_LIBERTY_SUFFIXES))
