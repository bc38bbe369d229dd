"""Liberty files, plain or gzipped, and their units."""

import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lanner_model.io.liberty_syntax import Group
from lanner_spec.errors import InputError

MAX_BYTES = 1 << 30
_PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}


@dataclass(frozen=True)
class Units:
    """What a Liberty file's numbers count."""

    ns: float
    ff: float
    volt: float
    mw: float

    @classmethod
    def of(cls, library: Group) -> "Units":
        given = library.attributes
        return cls(
            ns=_unit(given.get("time_unit", "1ns"), "s") * 1e9,
            ff=_unit(given.get("capacitive_load_unit", "1pf"), "f") * 1e15,
            volt=_unit(given.get("voltage_unit", "1V"), "v"),
            mw=_unit(given.get("leakage_power_unit", "1nW"), "w") * 1e3,
        )

    @property
    def fj(self) -> float:
        """The unit of the energy tables."""
        return self.ff * self.volt**2


def _unit(text: str, base: str) -> float:
    match = re.fullmatch(rf"([\d.]+)[\s,]*([munpf]?){base}", text.strip().lower())
    if not match:
        raise ValueError(f"unknown unit {text!r}")
    return float(match[1]) * _PREFIXES[match[2]]


def leakage_mw(cell: Group, units: Units) -> float:
    """A cell's own figure, or else the mean of its states'."""
    states = [state.number("value") for state in cell.each("leakage_power")]
    return cell.number("cell_leakage_power", sum(states) / max(len(states), 1)) * units.mw


@contextmanager
def open_liberty(path: Path) -> Iterator[str]:
    """The file's text. Whatever goes wrong while it is read and parsed becomes an InputError."""
    try:
        with path.open("rb") as file:
            is_packed = file.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=file) if is_packed else file).read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES >> 20:,} MiB")
        yield data.decode("latin1")
    except (OSError, EOFError, zlib.error, ValueError, LookupError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise InputError(f"{path}: not a usable Liberty file: {cause}") from None
