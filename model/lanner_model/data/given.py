"""Pictures as a Python caller gives them: paths, PIL images and arrays."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lanner_model.data.arrays import CHANNELS, as_stack
from lanner_model.data.images import Picture
from lanner_model.io.files import StrPath

Given = StrPath | Image.Image | NDArray[Any]

GIVEN = Path("images")
"""What messages call pictures that have no file."""


def pictures(
    given: Given | Iterable[Given], bit_depth: int | None = None
) -> list[tuple[str, Picture]]:
    """The name of each picture, and the picture. An array may be one picture or a stack."""
    single = isinstance(given, str | os.PathLike | Image.Image) or hasattr(given, "__array__")
    items: Iterable[Any] = [given] if single else given  # type: ignore[assignment]
    each = (one for item in items for one in _unstacked(item, bit_depth))
    return [
        (str(one), Path(one)) if isinstance(one, str | os.PathLike) else (f"{GIVEN}[{number}]", one)
        for number, one in enumerate(each)
    ]


def _unstacked(item: Given, bit_depth: int | None) -> Iterator[Given]:
    if isinstance(item, str | os.PathLike):
        yield item
    elif isinstance(item, Image.Image):
        item.load()  # Threads must not share a file that is still being read.
        yield item
    elif (array := np.asarray(item)).dtype.kind in "UO" and array.ndim == 1:
        for inner in array.tolist():
            yield from _unstacked(inner, bit_depth)
    elif array.ndim != 4 or len(array):
        has_channels = array.ndim == 3 and (array.shape[2] in CHANNELS or len(array) == 3)
        stack = array[None] if array.ndim == 2 or has_channels else array
        yield from as_stack("an array of images", stack, bit_depth)
