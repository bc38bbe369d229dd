"""Images that come as arrays: `.npz` files and CIFAR-10's binary batches."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanner_model.data.dataset import Dataset, number_classes
from lanner_model.data.images import Pixels
from lanner_model.io.archive import open_archive, read_array
from lanner_spec.errors import InputError

MAX_NPZ_BYTES = 4 << 30

CIFAR_NAMES = "batches.meta.txt"
_CIFAR_BATCHES = {
    "train": [f"data_batch_{number}.bin" for number in range(1, 6)],
    "test": ["test_batch.bin"],
}
_CIFAR_RECORD = np.dtype([("label", np.uint8), ("planes", np.uint8, (3, 32, 32))])


def is_cifar(folder: Path) -> bool:
    """Whether a folder holds CIFAR-10's binary batches."""
    return any((folder / names[0]).is_file() for names in _CIFAR_BATCHES.values())


def read_cifar(folder: Path, part: str) -> Dataset:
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


def read_npz(path: Path) -> Dataset:
    """An `.npz` of `images` and `labels`, and perhaps `classes` to name numbered labels."""
    with open_archive(path, "an .npz file of plain arrays", MAX_NPZ_BYTES) as archive:
        members = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}
        for key in ("images", "labels"):
            if key not in members:
                raise InputError(f"{path}: has no array {key!r}; it has {sorted(members)[:10]}")
        images = _pixels(path, read_array(archive, members["images"]))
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
        names = np.strings.decode(labels) if labels.dtype.kind == "S" else labels.astype(str)
    return Dataset(path, images, *number_classes(names.tolist()))


def _pixels(path: Path, images: NDArray[Any]) -> Pixels:
    """uint8 [N, H, W] or [N, H, W, 3 or 4], from the layouts and ranges in common use."""
    shape = images.shape
    if images.ndim == 4 and shape[3] not in (1, 3, 4) and shape[1] in (1, 3, 4):
        images = images.transpose(0, 2, 3, 1)
    if images.ndim not in (3, 4) or images.shape[3:] not in ((), (1,), (3,), (4,)) or 0 in shape:
        raise InputError(f"{path}: 'images' has shape {shape}; it needs [N, H, W] or [N, H, W, 3]")
    if images.shape[3:] == (1,):
        images = images[..., 0]
    if images.dtype == np.uint8:
        return images
    if images.dtype.kind in "US" or not 0 <= images.min() <= images.max() <= 255:
        raise InputError(f"{path}: 'images' must run from 0 to 255, or from 0.0 to 1.0")
    if images.dtype.kind in "bf":
        images = np.rint(images * np.float32(255 if images.max() <= 1 else 1))
    return images.astype(np.uint8)
