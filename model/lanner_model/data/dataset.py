"""Labelled images, whatever form they came in. Pixels are read only when asked for."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lanner_model.data.images import Pixels, Size, image_size, read_image, stretch
from lanner_model.models.checks import check_class_name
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


class Images:
    """Pictures in a fixed order: files, or an array that is already in memory."""

    def __init__(self, source: Path, images: Sequence[Path] | Pixels) -> None:
        if len(images) == 0:
            raise InputError(f"{source}: holds no images")
        self.source = source
        self._images = images

    def __len__(self) -> int:
        return len(self._images)

    @property
    def names(self) -> list[str]:
        """What to call each image in a message."""
        if isinstance(self._images, np.ndarray):
            return [f"{self.source}[{i}]" for i in range(len(self))]
        return [str(path) for path in self._images]

    def uniform_size(self) -> Size | None:
        """The size that all the images have, if there is one."""
        if isinstance(self._images, np.ndarray):
            return self._images.shape[2], self._images.shape[1]
        first = image_size(self._images[0])
        return first if all(image_size(path) == first for path in self._images) else None

    def spread(self, most: int | None) -> NDArray[np.int64]:
        """Up to `most` indices, evenly spaced, since data is often sorted by class."""
        count = min(most or len(self), len(self))
        return np.arange(count) * len(self) // count

    def load(self, size: Size, indices: ArrayLike | None = None) -> Pixels:
        """The images, or those at `indices`, as uint8 [N, height, width, 3]. Perhaps not a copy."""
        chosen, images = self._chosen(indices), self._images
        shape = (size[1], size[0], 3)
        if isinstance(images, np.ndarray) and images.shape[1:] == shape:
            return np.ascontiguousarray(images if indices is None else images[chosen])
        if isinstance(images, np.ndarray) and images.shape[1:] == shape[:2]:
            return np.repeat(images[chosen][..., None], 3, axis=3)
        loaded = np.empty((len(chosen), *shape), np.uint8)
        for row, image in enumerate(self.map(lambda image: image, size, chosen)):
            loaded[row] = image
        return loaded

    def map(
        self, work: Callable[[Pixels], T], size: Size, indices: ArrayLike | None = None
    ) -> Iterator[T]:
        """`work` on each image, in order. Reading and work are shared among threads."""

        def read_and_work(index: int) -> T:
            image = self._images[index]
            return work(
                read_image(image, size) if isinstance(image, Path) else stretch(image, size)
            )

        return in_threads(read_and_work, self._chosen(indices).tolist())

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


class Dataset(Images):
    """Images with one class each."""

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
        return self._labels

    def labels_for(self, classes: Sequence[str]) -> NDArray[np.int64]:
        """Each image's index into a model's `classes`, matched by name."""
        places = np.zeros(len(self.classes), np.int64)
        for label in np.unique(self.labels):
            place = find_name(self.classes[label], classes)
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
