"""Zip archives of NumPy arrays, read without running code or trusting the sizes they state."""

import contextlib
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from lanner_spec.errors import InputError

MAX_MEMBERS = 20_000

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    EOFError,
    OSError,
    RuntimeError,
    SyntaxError,
    ValueError,
)


@contextlib.contextmanager
def open_archive(path: Path, what: str, max_bytes: int) -> Iterator[zipfile.ZipFile]:
    """Open `path`, which should be `what`. Damage met inside the block becomes `InputError`."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            if len(members) > MAX_MEMBERS:
                raise InputError(
                    f"{path}: has {len(members):,} parts; the limit is {MAX_MEMBERS:,}"
                )
            size = sum(member.file_size for member in members)
            if size > max_bytes:
                raise InputError(
                    f"{path}: unpacks to {size >> 20:,} MiB; the limit is {max_bytes >> 20:,} MiB"
                )
            if {m.compress_type for m in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise ValueError("unknown compression")
            yield archive
    except _DAMAGE as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path}: is damaged, or is not {what} ({cause})") from error


def read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    """One `.npy` member. Its header must agree with its length before memory is set aside."""
    with archive.open(name) as member:
        is_first_version = npy.read_magic(member) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(member)
        if dtype.kind not in "biufUS":
            raise ValueError(f"{name} holds Python objects or records, not numbers or text")
        if math.prod(shape) * dtype.itemsize != archive.getinfo(name).file_size - member.tell():
            raise ValueError(f"{name} is not as long as its header says")
    with archive.open(name) as member:
        return npy.read_array(member, allow_pickle=False)
