"""Images that come as arrays: `.npz` files and CIFAR-10's binary batches."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanner_model.data.dataset import Dataset, Images, UnlabelledError, number_classes
from lanner_model.data.part_names import Part, UnknownPartError, rows_by_part
from lanner_model.data.ranges import Pixels, to_bytes
from lanner_model.io.archive import open_archive, read_array
from lanner_spec.errors import InputError

MAX_NPZ_BYTES = 4 << 30
CHANNELS = (1, 3, 4)

CIFAR_NAMES = "batches.meta.txt"
_CIFAR_BATCHES: dict[Part, list[str]] = {
    "train": [f"data_batch_{number}.bin" for number in range(1, 6)],
    "test": ["test_batch.bin"],
}
_CIFAR_RECORD = np.dtype([("label", np.uint8), ("planes", np.uint8, (3, 32, 32))])


def cifar_parts(folder: Path) -> list[Part]:
    """The parts of CIFAR-10 whose binary batches a folder holds."""
    return [part for part, names in _CIFAR_BATCHES.items() if (folder / names[0]).is_file()]


def read_cifar(folder: Path, part: Part) -> Dataset:
    """CIFAR-10's official binary layout: a label byte, then three 32×32 planes."""
    try:
        text = (folder / CIFAR_NAMES).read_text("utf-8-sig", errors="replace")
        batches = {folder / name: (folder / name).read_bytes() for name in _CIFAR_BATCHES[part]}
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error
    classes = [line.strip() for line in text.splitlines() if line.strip()]
    parts = []
    for path, content in batches.items():
        if not content or len(content) % _CIFAR_RECORD.itemsize:
            raise InputError(f"{path}: is cut short, or is not a CIFAR-10 batch")
        parts.append(np.frombuffer(content, _CIFAR_RECORD))
        if parts[-1]["label"].max() >= len(classes):
            raise InputError(f"{path}: has labels beyond the {len(classes)} in {CIFAR_NAMES}")
    labels = np.concatenate([records["label"] for records in parts]).astype(np.int64)
    images = np.empty((len(labels), 32, 32, 3), np.uint8)
    np.concatenate([records["planes"].transpose(0, 2, 3, 1) for records in parts], out=images)
    return Dataset(folder, images, classes, labels)


def read_npz(path: Path, bit_depth: int | None) -> dict[Part | None, Dataset]:
    """An `.npz` of `images` and `labels`, by part, or whole under None if it has no `split`.

    An array `classes` may name numbered labels.
    """
    with open_archive(path, "an .npz file of plain arrays", MAX_NPZ_BYTES) as archive:
        members = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}
        held = f"it has {sorted(members)[:10]}"
        if "images" not in members:
            raise InputError(f"{path}: has no array 'images'; {held}")
        images = as_stack(f"{path}: 'images'", read_array(archive, members["images"]), bit_depth)
        if "labels" not in members:
            raise UnlabelledError(f"{path}: has no array 'labels'; {held}", Images(path, images))
        labels = read_array(archive, members["labels"])
        classes = read_array(archive, members["classes"]) if "classes" in members else None
        if labels.shape not in ((len(images),), (len(images), 1)):
            raise InputError(
                f"{path}: 'labels' has shape {labels.shape}; it needs one label for each of the "
                f"{len(images)} images"
            )
        labels = labels.ravel()
        if labels.dtype.kind in "bf":
            if not (np.isfinite(labels) & (labels == np.round(labels))).all():
                raise InputError(f"{path}: 'labels' must be whole numbers or text")
            labels = labels.astype(np.int64)
        if classes is not None and labels.dtype.kind in "iu":
            if ((labels < 0) | (labels >= classes.size)).any():
                raise InputError(f"{path}: 'labels' goes beyond the {classes.size} 'classes'")
            labels = classes.ravel()[labels]
        names = _texts(labels)
        if "split" not in members:
            return {None: Dataset(path, images, *number_classes(names))}
        split = _split(path, _texts(read_array(archive, members["split"])), len(images))
    return {
        part: Dataset(path, images[rows], *number_classes(names[row] for row in rows))
        for part, rows in split.items()
    }


def as_stack(name: object, images: NDArray[Any], bit_depth: int | None) -> Pixels:
    """uint8 [N, H, W] or [N, H, W, 3 or 4], from the layouts and ranges in common use."""
    shape = images.shape
    if images.ndim == 4 and shape[3] not in CHANNELS and shape[1] in CHANNELS:
        images = images.transpose(0, 2, 3, 1)
    if images.ndim not in (3, 4) or images.shape[3:] not in ((), (1,), (3,), (4,)) or 0 in shape:
        raise InputError(f"{name} has shape {shape}; it needs [N, H, W] or [N, H, W, 3]")
    try:
        return to_bytes(images[..., 0] if images.shape[3:] == (1,) else images, bit_depth)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def _texts(values: NDArray[Any]) -> list[str]:
    decoded = np.strings.decode(values) if values.dtype.kind == "S" else values.astype(str)
    return list(decoded.ravel().tolist())


def _split(path: Path, names: list[str], count: int) -> dict[Part, list[int]]:
    """The rows of each part."""
    if len(names) != count:
        raise InputError(f"{path}: 'split' needs one entry for each of the {count} images")
    try:
        return rows_by_part(names)
    except UnknownPartError as error:
        raise InputError(f"{path}: 'split'[{error.row}] {error}") from None
