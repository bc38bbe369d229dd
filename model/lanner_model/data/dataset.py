"""Labelled images, whatever form they came in. Pixels are read only when asked for."""

import copy
import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lanner_model.data.images import Picture, UnreadableImageError, image_size, read_picture
from lanner_model.data.ranges import Pixels
from lanner_model.data.reading import Reading, Size
from lanner_model.models.checks import check_class_name
from lanner_model.models.falcon import NONE_OF_THESE
from lanner_model.models.model import Model
from lanner_model.ops.threads import in_threads
from lanner_spec.errors import InputError

MAX_CLASSES = 1000
_BATCH_BYTES = 32 << 20

T = TypeVar("T")


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts `frame2` before `frame10`."""
    parts = re.split(r"([0-9]{1,30})", name)
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def find_name(name: str, among: Sequence[str]) -> int | None:
    """Where `name` stands in `among`; letter case counts only where it tells two names apart."""
    name = unicodedata.normalize("NFC", name)
    if name in among:
        return among.index(name)
    alike = [i for i, other in enumerate(among) if other.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None


def listing(names: Sequence[str]) -> str:
    """The first few of `names`, for a one-line message."""
    return ", ".join(map(repr, names[:15])) + (", ..." if len(names) > 15 else "")


def number_classes(names: Iterable[str]) -> tuple[tuple[str, ...], NDArray[np.int64]]:
    """The sorted classes among `names`, and the index of each name in them."""
    # macOS stores accents decomposed; other systems and keyboards compose them.
    composed = [unicodedata.normalize("NFC", name) for name in names]
    classes = tuple(sorted(set(composed), key=natural_key))
    index = {name: i for i, name in enumerate(classes)}
    return classes, np.array([index[name] for name in composed], np.int64)


class UnlabelledError(InputError):
    """Data has no labels. Its `images` still serve a caller that needs none."""

    def __init__(self, message: str, images: "Images | None" = None) -> None:
        super().__init__(message)
        self.images = images


class Images:
    """Pictures in a fixed order: files or PIL images, or one array that is already in memory."""

    def __init__(
        self,
        source: Path,
        images: Sequence[Picture] | Pixels,
        reading: Reading = Reading(),
    ) -> None:
        if len(images) == 0:
            raise InputError(f"{source}: holds no images")
        self.source, self.reading = source, reading
        self._images = images
        self._rows = np.arange(len(images))
        """Which of `_images` this set holds."""

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def names(self) -> list[str]:
        """What to call each image in a message."""
        return [self._name(row) for row in self._rows.tolist()]

    def subset(self, indices: ArrayLike) -> Self:
        """The images at `indices`, under the names that they have here."""
        chosen = copy.copy(self)
        chosen._rows = self._rows[self._chosen(indices)]
        return chosen

    def read_with(self, reading: Reading) -> Self:
        """The same images, read another way."""
        same = copy.copy(self)
        same.reading = reading
        return same

    def shrunk_for(self, model: Model) -> Self:
        """The same images, shrunk as `model`'s were, whatever their aspect."""
        return self.read_with(replace(self.reading, shrink=model.shrink))

    def for_model(self, model: Model) -> Self:
        """As `shrunk_for`, but an image with an aspect new to `model` is fitted or refused."""
        return self.read_with(self.reading.for_model(model))

    def sizes(self) -> Iterator[Size]:
        """Each image's upright size, from its header."""
        return (image_size(self._images[row]) for row in self._rows.tolist())

    def uniform_size(self) -> Size | None:
        """The size that all the images have, if there is one."""
        sizes = self.sizes()
        first = next(sizes)
        return first if all(size == first for size in sizes) else None

    def spread(self, most: int | None) -> NDArray[np.int64]:
        """Up to `most` indices, evenly spaced, since data is often sorted by class."""
        count = min(most or len(self), len(self))
        return np.arange(count) * len(self) // count

    def load(self, size: Size, indices: ArrayLike | None = None) -> Pixels:
        """The images, or those at `indices`, as uint8 [N, height, width, 3]. Perhaps not a copy."""
        chosen, shape = self._chosen(indices), (size[1], size[0], 3)
        images, rows = self._images, self._rows[chosen]
        if (
            isinstance(images, np.ndarray)
            and images.shape[1:] in (shape, shape[:2])
            and self.reading.window(self.source, size)[2:] == tuple(size)
        ):
            if images.ndim == 3:
                return np.repeat(images[rows][..., None], 3, axis=3)
            whole = indices is None and np.array_equal(rows, np.arange(len(images)))
            return np.ascontiguousarray(images if whole else images[rows])
        loaded = np.empty((len(chosen), *shape), np.uint8)
        for row, image in enumerate(self.map(lambda image: image, size, chosen)):
            loaded[row] = image
        return loaded

    def map(
        self, work: Callable[[Pixels], T], size: Size, indices: ArrayLike | None = None
    ) -> Iterator[T]:
        """`work` on each image, in order. Reading and work are shared among threads."""
        rows = self._rows[self._chosen(indices)].tolist()
        return in_threads(lambda row: work(self._read(row, size, self.reading)), rows)

    def fingerprints(self) -> NDArray[np.uint64]:
        """A digest of each image's upright pixels, whatever its name or format.

        An image that cannot be read has 0. Whoever needs its pixels will report it.
        """
        images, uncropped = self._images, Reading(self.reading.bit_depth)

        def of_file(row: int) -> int:
            try:
                return _fingerprint(self._read(row, None, uncropped))
            except UnreadableImageError:
                return 0

        rows = self._rows.tolist()
        if isinstance(images, np.ndarray) and images.shape[3:] == (3,):
            return np.fromiter((_fingerprint(images[row]) for row in rows), np.uint64)
        if isinstance(images, np.ndarray) and images.ndim == 3:
            return np.fromiter(
                (_fingerprint(np.dstack([images[row]] * 3)) for row in rows), np.uint64
            )
        return np.fromiter(in_threads(of_file, rows), np.uint64)

    def batches(self, size: Size, indices: ArrayLike | None = None) -> Iterator[Pixels]:
        """What `load` gives, in order, about 32 MiB at a time."""
        chosen = self._chosen(indices)
        step = max(1, _BATCH_BYTES // (3 * size[0] * size[1]))
        for start in range(0, len(chosen), step):
            yield self.load(size, chosen[start : start + step])

    def _chosen(self, indices: ArrayLike | None) -> NDArray[np.int64]:
        every = np.arange(len(self))
        if indices is None:
            return every
        picks = np.asarray(indices)
        return every[picks] if picks.size else every[:0]

    def _name(self, row: int) -> str:
        picture = self._images[row]
        return str(picture) if isinstance(picture, Path) else f"{self.source}[{row}]"

    def _read(self, row: int, size: Size | None, reading: Reading) -> Pixels:
        return read_picture(self._images[row], self._name(row), size, reading)


def _fingerprint(pixels: Pixels) -> int:
    digest = hashlib.sha256(pixels.shape[1].to_bytes(4))
    digest.update(np.ascontiguousarray(pixels).data)
    return int.from_bytes(digest.digest()[:8])


class Dataset(Images):
    """Images with one class each."""

    copies = 0
    """How many images were left out as copies of training images."""
    is_training_set = False
    """Whether these are the very images that a model under test was trained on."""

    def __init__(
        self,
        source: Path,
        images: Sequence[Path] | Pixels,
        classes: Sequence[str],
        labels: NDArray[np.int64],
    ) -> None:
        super().__init__(source, images)
        if len(classes) > MAX_CLASSES:
            raise InputError(
                f"{source}: has {len(classes):,} classes; the limit is {MAX_CLASSES:,}"
            )
        try:
            for name in classes:
                check_class_name(name)
        except ValueError as error:
            raise InputError(f"{source}: {error}; rename it") from None
        self.classes = tuple(classes)
        self._labels = labels

    @property
    def labels(self) -> NDArray[np.int64]:
        """Each image's index into `classes`."""
        return self._labels[self._rows]

    def labels_for(self, classes: Sequence[str]) -> NDArray[np.int64]:
        """Each image's index into a model's `classes`, matched by name.

        If the model has the class `NONE_OF_THESE`, that is the right answer for any that it lacks.
        """
        places = np.zeros(len(self.classes), np.int64)
        for label in np.unique(self.labels):
            place = find_name(self.classes[label], classes)
            if place is None:
                place = find_name(NONE_OF_THESE, classes)
            if place is None:
                raise InputError(
                    f"{self.source}: the model has no class {self.classes[label]!r}; "
                    f"it has {listing(classes)}"
                )
            places[label] = place
        return places[self.labels]

    def positives(self, label: str) -> NDArray[np.bool_]:
        """Which images show `label`."""
        return np.equal(self.labels, self.class_index(label))

    def class_index(self, label: str) -> int:
        """Where `label` stands in `classes`."""
        index = find_name(label, self.classes)
        if index is None:
            raise InputError(
                f"{self.source}: has no class {label!r}; it has {listing(self.classes)}"
            )
        return index

    def check_trainable(self, min_images: int) -> None:
        """Refuse data with a single class, or with a class of fewer than `min_images`."""
        if len(self.classes) < 2:
            raise InputError(
                f"{self.source}: has only the class {self.classes[0]!r}; training needs two or more"
            )
        counts = np.bincount(self.labels, minlength=len(self.classes))
        if counts.min() < min_images:
            raise InputError(
                f"{self.source}: class {self.classes[counts.argmin()]!r} has {counts.min()} "
                f"image(s); training needs at least {min_images}"
            )
