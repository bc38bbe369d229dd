"""The model file: a zip archive of `model.json` and one `.npy` member per array."""

import io
import json
import os
import zipfile
from pathlib import Path
from typing import Any, Literal, get_args, overload

import numpy as np

from lanner_model.io.archive import open_archive, read_array
from lanner_model.io.files import StrPath, atomic_file
from lanner_model.models.falcon import FalconModel
from lanner_model.models.model import Model
from lanner_model.models.sapphire import SapphireModel
from lanner_model.models.system import SystemModel
from lanner_spec.errors import InputError

FORMAT = "lanner-model"
VERSION = 2
"""Covers the layout and the arithmetic. Every later release reads every released version."""

MAX_BYTES = 256 << 20
MAX_JSON_BYTES = 8 << 20
SHIPPED = Path(__file__).parents[1] / "shipped"

_CLASSES: dict[str, type[Model]] = {each.kind: each for each in get_args(Model)}
_HEADER = "model.json"

Kinds = str | tuple[str, ...] | None
"""The kinds of model that a caller takes; None for all."""


def shipped_models() -> list[str]:
    """The names that `load_model` takes in place of a path."""
    return sorted(path.stem for path in SHIPPED.glob("*.lanner"))


def save_model(model: Model, path: StrPath) -> None:
    """Write `model` in one step. The same model always gives the same bytes."""
    meta, arrays = model.pack()
    header = {"format": FORMAT, "version": VERSION, "kind": model.kind, "model": meta}
    members = {_HEADER: json.dumps(header, indent=1, sort_keys=True, allow_nan=False).encode()}
    for name in sorted(arrays):
        buffer = io.BytesIO()
        np.save(buffer, np.asarray(arrays[name], order="C"), allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    if sum(map(len, members.values())) > MAX_BYTES or len(members[_HEADER]) > MAX_JSON_BYTES:
        raise InputError(
            f"{path}: the model is past the limit of {MAX_BYTES >> 20} MiB, "
            f"or of {MAX_JSON_BYTES >> 20} MiB for {_HEADER}"
        )
    with atomic_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name)  # Dated 1980, whatever the clock says.
            entry.create_system, entry.external_attr = 3, 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)


@overload
def load_model(source: StrPath, kind: Literal["falcon"]) -> FalconModel: ...
@overload
def load_model(source: StrPath, kind: Literal["sapphire"]) -> SapphireModel: ...
@overload
def load_model(source: StrPath, kind: Literal["system"]) -> SystemModel: ...
@overload
def load_model(
    source: StrPath, kind: tuple[Literal["sapphire"], Literal["system"]]
) -> SapphireModel | SystemModel: ...
@overload
def load_model(source: StrPath, kind: Kinds = None) -> Model: ...
def load_model(source: StrPath, kind: Kinds = None) -> Model:
    """Read and validate a model file, or the shipped model of that name.

    With `kind`, a model of any other kind is refused.
    """
    path = _locate(source)
    with open_archive(path, "a Lanner model", MAX_BYTES) as archive:
        found, meta = _read_header(path, archive)
        _check_kind(path, found, kind)
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = {name.removesuffix(".npy"): read_array(archive, name) for name in names}
    try:
        return _CLASSES[found].unpack(meta, arrays)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        cause = " ".join(cause.split())[:300]
        raise InputError(f"{path}: is not a valid {found} model: {cause}") from error


@overload
def as_model(source: StrPath | Model, kind: Literal["falcon"]) -> FalconModel: ...
@overload
def as_model(source: StrPath | Model, kind: Literal["sapphire"]) -> SapphireModel: ...
@overload
def as_model(source: StrPath | Model, kind: Literal["system"]) -> SystemModel: ...
@overload
def as_model(source: StrPath | Model, kind: Kinds = None) -> Model: ...
def as_model(source: StrPath | Model, kind: Kinds = None) -> Model:
    """As `load_model`, but `source` may be a model already."""
    if isinstance(source, str | os.PathLike):
        return load_model(source, kind)
    _check_kind("the model given", source.kind, kind)
    return source


def _check_kind(name: object, found: str, kind: Kinds) -> None:
    wanted = (kind,) if isinstance(kind, str) else kind
    if wanted and found not in wanted:
        raise InputError(f"{name}: is a {found} model; this needs a {' or '.join(wanted)} model")


def _locate(source: StrPath) -> Path:
    path = Path(source)
    if path.is_file():
        return path
    shipped = shipped_models()
    if str(source) in shipped:
        return SHIPPED / f"{source}.lanner"
    if path.exists():
        raise InputError(f"{path}: is not a model file")
    raise InputError(f"{path}: no such model file; the shipped models are {', '.join(shipped)}")


def _read_header(path: Path, archive: zipfile.ZipFile) -> tuple[str, dict[str, Any]]:
    if _HEADER not in archive.namelist():
        raise ValueError(f"it has no {_HEADER}")
    if archive.getinfo(_HEADER).file_size > MAX_JSON_BYTES:
        raise ValueError(f"{_HEADER} is larger than {MAX_JSON_BYTES >> 20} MiB")
    with archive.open(_HEADER) as member:
        header = json.loads(member.read(MAX_JSON_BYTES))
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise ValueError(f"{_HEADER} is of another format")
    version, kind, meta = (header.get(key) for key in ("version", "kind", "model"))
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path}: has format version {version}, newer than the {VERSION} that this Lanner "
            "reads; upgrade Lanner"
        )
    if version not in range(1, VERSION + 1) or not isinstance(meta, dict):
        raise ValueError(f"{_HEADER} has no valid version or model")
    if not isinstance(kind, str) or kind not in _CLASSES:
        raise ValueError(f"unknown kind {kind!r}")
    return kind, meta
