"""Labelled images in every form that commands take as DATA."""

from pathlib import Path
from typing import Literal

from lanner_model.data.arrays import is_cifar, read_cifar, read_npz
from lanner_model.data.dataset import Dataset, Images
from lanner_model.data.folders import entries, read_class_folders
from lanner_model.data.images import Pixels, Size, read_image, stretch
from lanner_model.data.table import read_csv
from lanner_model.io.files import StrPath
from lanner_spec.errors import InputError

__all__ = [
    "Dataset",
    "Images",
    "Part",
    "Pixels",
    "Size",
    "has_parts",
    "open_data",
    "read_image",
    "stretch",
]

Part = Literal["train", "test"]

_READERS = {".csv": read_csv, ".tsv": read_csv, ".npz": read_npz}


def open_data(path: StrPath, part: Part) -> Dataset:
    """Open `part` of the data at `path`, or all of it if it is not split into parts."""
    path = _unwrapped(Path(path))
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir():
        if is_cifar(path):
            return read_cifar(path, part)
        parts = _parts(path)
        if parts and part not in parts:
            raise InputError(f"{path}: has no {part} part, only {next(iter(parts.values())).name}")
        path = parts.get(part, path)
    if path.is_dir():
        return read_class_folders(path)
    if path.suffix.lower() not in _READERS:
        raise InputError(f"{path}: is not a data set; give a folder, a .csv or an .npz")
    return _READERS[path.suffix.lower()](path)


def has_parts(path: StrPath) -> bool:
    """Whether the data at `path` has separate train and test parts."""
    path = _unwrapped(Path(path))
    return path.is_dir() and (is_cifar(path) or len(_parts(path)) == 2)


def _unwrapped(path: Path) -> Path:
    """CIFAR-10's archive unpacks into a folder of its own."""
    inner = path / "cifar-10-batches-bin"
    return inner if inner.is_dir() else path


def _parts(folder: Path) -> dict[str, Path]:
    """The folder's `train` and `test`: lists or archives if there are any, else folders."""
    found = entries(folder)
    files = {p.stem.lower(): p for p in found if p.suffix.lower() in _READERS}
    folders = {p.name.lower(): p for p in found if p.is_dir()}
    parts = {name: p for name, p in (folders | files).items() if name in ("train", "test")}
    if len(parts) == 1:
        # Beside other folders, a lone `train` of pictures is a class: the kind that runs on rails.
        (only,) = parts.values()
        if only.is_dir() and not any(entry.is_dir() for entry in entries(only)):
            return {}
    return parts
