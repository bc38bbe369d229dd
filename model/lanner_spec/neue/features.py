"""NeuE's features: their names, geometry, hardware descriptors and event counts.

A feature is a uint8 tensor [grid x, grid y, channel], named by its kind and options, as in
`colour-grid4-stride2-red` or `gabor-grid4-level1-45deg`. `docs/features.md` lists the options.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from lanner_spec.bits import pack_fields, split_words
from lanner_spec.fixed import Q
from lanner_spec.streams import CHANNEL_BITS, WORD_BITS

Size = tuple[int, int]

KINDS = ("pooled", "colour", "gabor", "magnitude")
POOLED = ("red", "green", "blue", "grey")
COLOURS = ("red", "yellow", "green", "cyan", "blue", "magenta", "white", "black")
ORIENTATIONS = ("0deg", "45deg", "90deg", "135deg")
PLANES = ("luma", "redgreen", "blueyellow")
STRIDES = (1, 2, 4, 8)
LEVELS = 4
# Per orientation: the odd filter's positive and negative parts, then the even filter's.
PARTS = 4
CHANNELS = len(ORIENTATIONS) * PARTS

MAX_SIDE = 255
MAX_GRID = 32
INDEX_BITS = (MAX_SIDE * MAX_SIDE).bit_length()
"""A pixel's place in the image."""
CELL_BITS = 12
"""A cell holds at most 2**CELL_BITS samples."""

SAMPLE = Q(CHANNEL_BITS)
"""A channel of a pixel, a colour component or a grey level."""
RESPONSE = Q(11)
"""A rectified filter output. |odd| + |even| is at most 1275 + 765."""
CELL_SUM = Q(RESPONSE.bits + CELL_BITS)
COLOUR_MEAN = Q(16, frac=8)
"""What the square root takes. A full cell of one colour gives 255."""
TEXTURE_MEAN = Q(COLOUR_MEAN.bits, frac=7)
"""It has one fraction bit fewer, so that a mean response saturates only above 511."""

GABOR_WAVELENGTH = 3 * 2**0.5
GABOR_SIGMA = 0.8493218002880191  # the envelope halves one pixel from its centre

# Bits of each field, from bit 0 up. Counts are stored less one.
DESCRIPTOR_FIELDS = {
    "kind": (len(KINDS) - 1).bit_length(),
    "plane": (len(PLANES) - 1).bit_length(),
    "level": (LEVELS - 1).bit_length(),
    "stride": (len(STRIDES) - 1).bit_length(),  # log2
    "mask": CHANNELS,
    "shift": CELL_BITS.bit_length(),
    "channels": (CHANNELS - 1).bit_length(),
    "origin": INDEX_BITS,
    **dict.fromkeys(("width", "cell_width", "cell_height"), MAX_SIDE.bit_length()),
    **dict.fromkeys(("grid_x", "grid_y"), (MAX_GRID - 1).bit_length()),
}
DESCRIPTOR_WORDS = 3

# Cycles from `start` to the last byte, beyond the walk, the read latency and any stalls.
LATENCY = {"pooled": 7, "colour": 12, "gabor": 17, "magnitude": 17}
_GREY_LATENCY = 1

_PAPER_COLOUR_GRID, _PAPER_GABOR_GRID = 8, 4

_CHOICES = {"pooled": POOLED, "colour": COLOURS, "gabor": ORIENTATIONS, "magnitude": ORIENTATIONS}


@dataclass(frozen=True)
class Geometry:
    """Equal cells, centred in the image; what does not fill a row or column of cells is unused."""

    x: int  # the first pixel read
    y: int
    grid_x: int
    grid_y: int
    cell_width: int  # in samples
    cell_height: int

    @property
    def samples(self) -> int:
        return self.cell_width * self.cell_height

    @property
    def shift(self) -> int:
        """A cell's sum is divided by the next power of two; weights absorb the difference."""
        return (self.samples - 1).bit_length()


@dataclass(frozen=True)
class FeatureEvents:
    """What one run of the unit does. None of it depends on the image."""

    cycles: int
    pixel_reads: int
    windows: int  # 3×3 window steps, each one read and one write of the line buffer
    additions: int  # samples times channels
    outputs: int


@dataclass(frozen=True)
class Feature:
    """One run of the feature unit."""

    kind: str
    grid: int = 4  # cells a side; fewer where the image has fewer samples
    level: int = 0  # a texture sample is the mean of 2**level × 2**level pixels
    stride: int = 1  # only every stride-th pixel of every stride-th row is read
    plane: str = "luma"
    only: str | None = None  # one colour or orientation
    odd: bool = False  # leave out the even filters

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"a feature's kind is one of {', '.join(KINDS)}")
        for option, allowed in (
            ("grid", range(1, MAX_GRID + 1)),
            ("level", range(LEVELS if self.texture else 1)),
            ("stride", STRIDES),
            ("plane", PLANES if self.texture else PLANES[:1]),
            ("only", (None, *_CHOICES[self.kind])),
            ("odd", (False, self.kind == "gabor")),
        ):
            if getattr(self, option) not in allowed:
                raise ValueError(
                    f"{option} cannot be {getattr(self, option)!r:.20} for {self.kind}"
                )

    @staticmethod
    @lru_cache(maxsize=1024)
    def parse(name: str) -> "Feature":
        """The feature of that name. Options may come in any order."""
        kind, *words = name.split("-")
        options: dict[str, Any] = {}
        for word in words:
            if number := re.fullmatch(r"(grid|level|stride)([0-9]{1,2})", word):
                options[number[1]] = int(number[2])
            elif word == "odd":
                options["odd"] = True
            else:
                options["plane" if word in PLANES else "only"] = word
        try:
            if len(options) < len(words):
                raise ValueError("an option is unknown or repeated")
            return Feature(kind, **options)
        except ValueError as error:
            raise ValueError(f"feature {name[:60]!r}: {error}") from None

    @property
    def name(self) -> str:
        words = (
            self.kind,
            f"grid{self.grid}",
            self.level and f"level{self.level}",
            self.stride > 1 and f"stride{self.stride}",
            self.plane != "luma" and self.plane,
            self.only,
            self.odd and "odd",
        )
        return "-".join(str(word) for word in words if word)

    @property
    def texture(self) -> bool:
        return self.kind in ("gabor", "magnitude")

    @property
    def channels(self) -> tuple[int, ...]:
        """Indices into POOLED or COLOURS; for texture, PARTS × orientation + part."""
        choices = _CHOICES[self.kind]
        chosen = range(3 if self.kind == "pooled" else len(choices))
        picks = [choices.index(self.only)] if self.only else list(chosen)
        if not self.texture:
            return tuple(picks)
        parts = 1 if self.kind == "magnitude" else 2 if self.odd else PARTS
        return tuple(PARTS * pick + part for pick in picks for part in range(parts))

    def geometry(self, size: Size) -> Geometry:
        """Raises ValueError if the feature cannot be taken from images of this (width, height)."""
        span = self.stride << self.level
        if not span <= min(size) <= max(size) <= MAX_SIDE:
            raise ValueError(f"feature {self.name} needs image sides from {span} to {MAX_SIDE}")
        grid = [min(self.grid, side // span) for side in size]
        cell = [side // span // cells for side, cells in zip(size, grid, strict=True)]
        if cell[0] * cell[1] > 1 << CELL_BITS:
            raise ValueError(
                f"feature {self.name} has over {1 << CELL_BITS} samples a cell; raise its stride"
            )
        x, y = ((size[k] - grid[k] * cell[k] * span) // 2 + self.stride // 2 for k in (0, 1))
        return Geometry(x, y, grid[0], grid[1], cell[0], cell[1])

    def shape(self, size: Size) -> tuple[int, int, int]:
        """Cells come column by column, since the unit walks down one strip of cells at a time."""
        at = self.geometry(size)
        return at.grid_x, at.grid_y, len(self.channels)

    def length(self, size: Size) -> int:
        columns, rows, channels = self.shape(size)
        return columns * rows * channels

    def encode(self, size: Size) -> tuple[int, ...]:
        """The descriptor, as 32-bit words with the lowest first."""
        at = self.geometry(size)
        values = {
            "kind": KINDS.index(self.kind),
            "plane": PLANES.index(self.plane),
            "level": self.level,
            "stride": STRIDES.index(self.stride),
            # Accumulators come in pairs that share an adder; colours take one of each pair.
            "mask": sum(1 << (c if self.texture else 2 * c) for c in self.channels),
            "shift": at.shift,
            "channels": len(self.channels) - 1,
            "origin": at.y * size[0] + at.x,
            "width": size[0],
            "cell_width": at.cell_width - 1,
            "cell_height": at.cell_height - 1,
            "grid_x": at.grid_x - 1,
            "grid_y": at.grid_y - 1,
        }
        packed = pack_fields(DESCRIPTOR_FIELDS, values)
        return tuple(split_words(packed, WORD_BITS, DESCRIPTOR_WORDS))

    def events(self, size: Size) -> FeatureEvents:
        at = self.geometry(size)
        halo = 2 * self.texture
        samples = at.grid_x * (at.cell_width + halo) * (at.grid_y * at.cell_height + halo)
        reads = samples * 4**self.level
        # The line buffer has one port, so a window step takes two cycles at least.
        walk = max(reads, (2 * samples - 1) * self.texture)
        latency = LATENCY[self.kind] + _GREY_LATENCY * (self.only == "grey")
        outputs = self.length(size)
        return FeatureEvents(
            cycles=walk + outputs + latency,
            pixel_reads=reads,
            windows=samples * self.texture,
            additions=outputs * at.samples,
            outputs=outputs,
        )


def feature_shape(name: str, size: Size) -> tuple[int, int, int]:
    """Raises ValueError if the name is no feature, or does not suit the size."""
    return Feature.parse(name).shape(size)


def paper_features(size: Size) -> dict[str, tuple[str, ...]]:
    """The paper's twelve candidates: each colour, and each orientation with its four scales."""
    levels = [level for level in range(LEVELS) if 1 << level <= min(size)]
    colours = {name: (Feature("colour", _PAPER_COLOUR_GRID, only=name).name,) for name in COLOURS}
    return colours | {
        name: tuple(Feature("gabor", _PAPER_GABOR_GRID, level, only=name).name for level in levels)
        for name in ORIENTATIONS
    }
