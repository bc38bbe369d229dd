"""Opening DATA, in whichever form it comes."""

import functools
from collections.abc import Iterator
from pathlib import Path

from lanner_model.data.arrays import cifar_parts, read_cifar, read_npz
from lanner_model.data.dataset import Dataset, Images, UnlabelledError
from lanner_model.data.folders import find_images, read_class_folders
from lanner_model.data.lists import listed_images, read_csv
from lanner_model.data.part_names import Part
from lanner_model.data.parts import ARCHIVE, LISTS, find_parts
from lanner_model.data.reading import reading_of
from lanner_model.data.table import read_table
from lanner_model.io.files import StrPath
from lanner_spec.errors import InputError


class Data:
    """The data at a path. Each part is read when it is first asked for."""

    def __init__(self, data: StrPath) -> None:
        path, self._reading = Path(data), reading_of(data)
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        unpacked = path / "cifar-10-batches-bin"  # The archive unpacks into a folder of its own.
        self.path = unpacked if unpacked.is_dir() else path
        self._cifar = cifar_parts(self.path)
        self._places = find_parts(self.path) if path.is_dir() and not self._cifar else {}
        self._read = functools.cache(self._read_place)

    @property
    def is_split(self) -> bool:
        return bool(self._cifar or self._places) or None not in self._read(self.path)

    def part(self, part: Part) -> Dataset | None:
        """That part, if the data is split and has it."""
        if self._cifar:
            found = read_cifar(self.path, part) if part in self._cifar else None
        elif part in self._places:
            within = self._read(self._places[part])
            found = within.get(part, within.get(None))
        elif not self._places:
            found = self._read(self.path).get(part)
        else:  # `train.csv` may set some of its own rows aside.
            found = self._read(self._places["train"]).get(part) if "train" in self._places else None
        return None if found is None else found.read_with(self._reading)

    def part_or_all(self, part: Part) -> Dataset:
        """That part, or all the data if it is not split."""
        if not self.is_split:
            return self._read(self.path)[None].read_with(self._reading)
        if (found := self.part(part)) is None:
            advice = "; a validation part is for training" * ("validation" in self._places)
            raise InputError(f"{self.path}: is split into parts, but has no {part} part{advice}")
        return found

    def _read_place(self, place: Path) -> dict[Part | None, Dataset]:
        if place.is_dir():
            return {None: read_class_folders(place)}
        if place.suffix.lower() in LISTS:
            return read_csv(place)
        if place.suffix.lower() == ARCHIVE:
            return read_npz(place, self._reading.bit_depth)
        raise InputError(f"{place}: is not a data set; give a folder, a .csv or an .npz")


def open_data(data: StrPath, part: Part) -> Dataset:
    """Open `part` of `data`, or all of it if it is not split into parts."""
    return Data(data).part_or_all(part)


def open_images(data: StrPath, part: Part) -> Images:
    """As `open_data`, but data without labels gives plain `Images`."""
    try:
        return open_data(data, part)
    except UnlabelledError as error:
        if error.images is None:
            raise
        return error.images.read_with(reading_of(data))


def has_parts(data: StrPath) -> bool:
    """Whether `data` is split into parts."""
    return Data(data).is_split


def data_files(data: StrPath | None) -> Iterator[Path]:
    """`data`, and the images that it lists or links to, which may lie anywhere. For the guard."""
    if data is None:
        return
    yield (path := Path(data))
    places = [path]
    if path.is_dir():
        places += find_parts(path).values()
        for image in find_images(path):
            yield from (image, image.parent)
    for place in places:
        yield place
        if place.is_file() and place.suffix.lower() in LISTS:
            yield from listed_images(read_table(place, ["path"]))
