"""Images in folders."""

from collections.abc import Iterator
from pathlib import Path

from lanner_model.data.dataset import Dataset, Images, UnlabelledError, natural_key, number_classes
from lanner_model.data.images import is_image
from lanner_model.data.part_names import part_named
from lanner_spec.errors import InputError

_LITTER = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "system volume information"}


def entries(folder: Path) -> list[Path]:
    """What a folder holds, in natural order, without hidden files and systems' litter."""
    try:
        found = list(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    shown = [p for p in found if not p.name.startswith(".") and p.name.lower() not in _LITTER]
    return sorted(shown, key=lambda path: natural_key(path.name))


def subfolders(folder: Path) -> list[Path]:
    """The folders among `entries`."""
    return [entry for entry in entries(folder) if entry.is_dir()]


def find_images(folder: Path, _above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The pictures in a folder and the folders below it."""
    if folder.resolve() in _above:
        raise InputError(f"{folder}: is a link to a folder that holds it")
    for entry in entries(folder):
        if entry.is_dir():
            yield from find_images(entry, (*_above, folder.resolve()))
        elif is_image(entry):
            yield entry


def read_class_folders(root: Path) -> Dataset:
    """A folder that holds one folder of pictures per class."""
    paths: list[Path] = []
    names: list[str] = []
    for entry in entries(root):
        if entry.is_dir():
            found = list(find_images(entry))
            inner = {part_named(folder.name): folder.name for folder in subfolders(entry)}
            if "train" in inner and inner.keys() & {"validation", "test"}:
                raise InputError(
                    f"{entry}: holds parts such as {inner['train']!r}, so it is no plain class; "
                    "lay the data out as train/CLASS and test/CLASS"
                )
            if not found:
                raise InputError(f"{entry}: this class folder holds no images; fill or remove it")
            paths += found
            names += [entry.name] * len(found)
        elif is_image(entry):
            raise UnlabelledError(
                f"{entry}: has no class; put each image in its class's folder",
                Images(root, list(find_images(root))),
            )
    return Dataset(root, paths, *number_classes(names))
