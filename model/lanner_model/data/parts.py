"""Which of a folder's entries are the parts of a data set, and which are classes."""

from pathlib import Path

from lanner_model.data.dataset import listing
from lanner_model.data.folders import entries, find_images, subfolders
from lanner_model.data.part_names import Part, part_mentioned, part_named
from lanner_spec.errors import InputError

LISTS = (".csv", ".tsv")
ARCHIVE = ".npz"


def find_parts(folder: Path) -> dict[Part, Path]:
    """The list, archive or folder of each part. Empty for a folder of classes."""
    files = [path for path in entries(folder) if path.suffix.lower() in (*LISTS, ARCHIVE)]
    folders = subfolders(folder)
    listed, found = _named(files), _named(folders)
    if "train" not in listed.values():  # A lone `eval.csv` is likelier to hold results.
        listed = {path: part for path, part in listed.items() if path.stem.lower() == "test"}
    if listed:  # The folders beside lists hold the images that they name.
        unlisted = {path: part for path, part in found.items() if part not in listed.values()}
        return _one_each(listed | {p: part for p, part in unlisted.items() if subfolders(p)})
    if len(set(found.values())) < 2 and not any(map(subfolders, found)):
        return {}  # A lone `train` of pictures is a class: the kind that runs on rails.
    parts = _one_each(found)
    for other in folders:
        if other not in found and next(find_images(other), None) and _casts_doubt(other, parts):
            raise InputError(
                f"{folder}: {listing([path.name for path in found])} could be a part of the data, "
                f"or a class like {other.name!r}; put the classes inside train/ and test/, "
                "with nothing else beside those"
            )
    return {part: _unwrapped(path) for part, path in parts.items()}


def _named(paths: list[Path]) -> dict[Path, Part]:
    """Those whose names mean a part. `seg_train` does only beside `seg_test`, or the like."""
    names = {path: path.name if path.is_dir() else path.stem for path in paths}
    plain = {path: part for path, name in names.items() if (part := part_named(name))}
    if {"train", "test"} <= set(plain.values()):
        return plain
    loose = {path: found for path, name in names.items() if (found := part_mentioned(name))}
    parts = {path: part for path, (part, _) in loose.items()} | plain
    alike = len({tuple(words) for _, words in loose.values()}) == 1
    nested = all(path.is_dir() and subfolders(path) for path in parts)
    return parts if len(set(parts.values())) > 1 and (alike or nested) else plain


def _one_each(found: dict[Path, Part]) -> dict[Part, Path]:
    parts: dict[Part, Path] = {}
    for path, part in found.items():
        if parts.setdefault(part, path) != path:
            raise InputError(
                f"{path.parent}: both {parts[part].name!r} and {path.name!r} could be the "
                f"{part} part; join them, or move one away"
            )
    return parts


def _casts_doubt(other: Path, parts: dict[Part, Path]) -> bool:
    """Whether a folder of images beside the parts suggests that they are classes, or not all."""
    if not {"train", "test"} <= parts.keys() or not all(part_named(p.name) for p in parts.values()):
        return True
    classes = {folder.name for folder in subfolders(parts["train"])}
    return not classes or any(folder.name in classes for folder in subfolders(other))


def _unwrapped(part: Path) -> Path:
    """Unpacking `train.zip` often gives `train/train/`."""
    inner = part / part.name
    return inner if entries(part) == [inner] and inner.is_dir() and subfolders(inner) else part
