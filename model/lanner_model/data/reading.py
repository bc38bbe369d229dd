"""What the user can state about pictures that their files leave open."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from lanner_model.io.files import StrPath
from lanner_model.models.model import Model
from lanner_model.models.shrink import Shrink
from lanner_spec.errors import InputError

Size = tuple[int, int]
"""Width and height, in pixels."""

Fit = Literal["crop", "stretch"]

ASPECT_TOLERANCE = 1.5
"""How many times wider, or narrower, than any training frame a frame may be."""


@dataclass(frozen=True)
class Reading:
    """How pictures are read.

    `bit_depth` is how many bits of a 16-bit value are in use. `aspects` are the least and greatest
    width over height that a model takes, and `fit` is what to do with a picture outside them.
    """

    bit_depth: int | None = None
    fit: Fit | None = None
    aspects: tuple[float, float] | None = None
    shrink: Shrink = Shrink.BOXES

    def __post_init__(self) -> None:
        if self.bit_depth not in (None, *range(8, 17)):
            raise InputError(f"--bit-depth must be from 8 to 16, not {self.bit_depth}")
        if self.fit not in (None, *get_args(Fit)):
            raise InputError(f"--fit must be crop or stretch, not {self.fit!r}")

    def for_model(self, model: Model) -> "Reading":
        """Shrunk as `model`'s images were, and held to the aspects that it saw.

        Without a record of those, a crop is to its own size's.
        """
        own = model.size[0] / model.size[1]
        aspects = model.seen.aspects or ((own, own) if self.fit else None)
        return replace(self, aspects=aspects, shrink=model.shrink)

    def window(self, name: object, size: Size) -> tuple[int, int, int, int]:
        """The left, top, right and bottom of what a model sees of the picture `name`."""
        width, height = size
        if self.aspects is None or self.fit == "stretch":
            return 0, 0, width, height
        least, most = self.aspects
        if self.fit == "crop":
            kept_width = max(1, min(width, round(height * most)))
            kept_height = max(1, min(height, round(width / least)))
            left, top = (width - kept_width) // 2, (height - kept_height) // 2
            return left, top, left + kept_width, top + kept_height
        if round(max(width / height / most, least * height / width), 2) > ASPECT_TOLERANCE:
            seen = " to ".join(dict.fromkeys(f"{aspect:.2f}" for aspect in self.aspects))
            raise InputError(
                f"{name}: is {width}x{height}, an aspect of {width / height:.2f}, and the model "
                f"was trained on {seen}; give --fit crop to keep the middle, or --fit stretch"
            )
        return 0, 0, width, height


@dataclass(frozen=True)
class Source(os.PathLike[str]):
    """A path with `--bit-depth` and `--fit`. Any function that takes DATA takes one."""

    path: StrPath
    bit_depth: int | None = None
    fit: Fit | None = None

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self.path)


def absolute(data: StrPath) -> Source:
    """`data` for a process that has another working folder."""
    reading = reading_of(data)
    return Source(Path(data).absolute(), reading.bit_depth, reading.fit)


def reading_of(data: StrPath) -> Reading:
    """What `data` states about its pictures: nothing, if it is a plain path."""
    return Reading(data.bit_depth, data.fit) if isinstance(data, Source) else Reading()
