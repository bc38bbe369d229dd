"""The networks that the conv recipe trains, and their schedule, as plain data."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from lanner_model.models.file import SHIPPED, load_model
from lanner_model.models.layer import Layer

#: The side of the images that the towers were drawn for. Larger images get a longer stride.
NATIVE_SIDE = 32
#: Where a 4-bit activation saturates, in standard deviations of its normalised sum.
CEILING = 3.75


@dataclass(frozen=True)
class Conv:
    """A convolution, optional 2×2 max pooling, batch normalisation and ReLU."""

    channels: int
    stride: int = 1
    pool: bool = False
    kernel: int = 3

    @property
    def padding(self) -> tuple[int, int]:
        """Before and after, such that the stride divides a side and rounds down."""
        spare = self.kernel - self.stride
        return spare - spare // 2, spare // 2


@dataclass(frozen=True)
class Tower:
    """Convolutions, a global average and one dense layer that scores every class.

    `sparsity` is the training loss added for each e-fold of the MACs that it executes.
    """

    convs: tuple[Conv, ...]
    sparsity: float = 0.03

    @property
    def widths(self) -> str:
        return "-".join(str(conv.channels) for conv in self.convs)

    def narrow(self, place: int) -> tuple[bool, bool]:
        """Whether a convolution has 4-bit weights, and whether it has 4-bit outputs.

        The weights on the pixels and the outputs for the dense layer need more.
        """
        return place > 0, place < len(self.convs) - 1


class Ladder(NamedTuple):
    """Towers of rising cost. Each is a flat baseline, and a tree's nodes are made of them."""

    root: Tower
    middle: Tower
    large: Tower
    deep: Tower


def ladder(size: tuple[int, int]) -> Ladder:
    """The more images pay for a tower, the more its zeros are worth.

    Widths after the first are multiples of 32, which fill the lanes in 4-bit mode. No 3×3 kernel
    reads more than 64 channels, since its sums would overflow half an accumulator.
    """
    root = Conv(32), Conv(32, 2), Conv(64), Conv(64, kernel=1)
    middle = Conv(64), Conv(64, 2), Conv(64), Conv(64, kernel=1)
    large = Conv(32), Conv(64, 2), Conv(64), Conv(64, 2), Conv(64), Conv(128, kernel=1)
    deep = Conv(64), Conv(64, 2), Conv(64), Conv(64, pool=True), Conv(96), Conv(128, kernel=1)
    return Ladder(
        root=Tower(_coarse_stem(size, 16, kernel=4) + root, sparsity=0.08),
        middle=Tower(_coarse_stem(size, 32, kernel=3) + middle, sparsity=0.07),
        large=Tower(_fine_stem(size, 32) + large, sparsity=0.05),
        deep=Tower(_fine_stem(size, 32) + deep, sparsity=0.03),
    )


def _halvings(size: tuple[int, int]) -> int:
    return max(round(math.log2(math.sqrt(size[0] * size[1]) / NATIVE_SIDE)), 0)


def least_side(size: tuple[int, int]) -> int:
    """The shortest side that leaves every tower's last map a position."""
    return 8 << _halvings(size)


def _coarse_stem(size: tuple[int, int], channels: int, kernel: int) -> tuple[Conv, ...]:
    """From the image to a map of about 10×10. Its windows barely overlap: no pixel is skipped."""
    return (Conv(channels, stride=3, kernel=kernel), *[Conv(32, stride=2)] * _halvings(size))


def _fine_stem(size: tuple[int, int], channels: int) -> tuple[Conv, ...]:
    """From the image to a map of about 16×16."""
    if not _halvings(size):
        return (Conv(channels, stride=2),)
    return (Conv(channels, stride=4, kernel=5), *[Conv(channels, stride=2)] * (_halvings(size) - 1))


def shipped_convolutions(name: str) -> tuple[Layer, ...]:
    """Those of the root of a shipped model."""
    return load_model(SHIPPED / f"{name}.lanner", "falcon").nodes[0].layers[:-1]


@dataclass(frozen=True)
class Schedule:
    """Everything but the data, tower and seed that decides the weights."""

    epochs: int
    batch: int
    #: The length of a convolution's step, relative to its weights.
    rate: float = 0.03
    #: Adam's rate, for biases and dense layers.
    adam_rate: float = 0.01
    #: The share of the epochs that see three quarters of each side and round nothing, for speed.
    rough: float = 0.65
    #: Whether half the images are mirrored.
    flips: bool = True
    #: Whether images are zoomed, turned and lit anew, and not only shifted or cropped.
    jitter: bool = False
    #: The shipped model whose root gives the tower its first weights.
    start: str | None = None


def default_schedule(images: int, epochs: int | None = None) -> Schedule:
    """Small data sets get smaller batches and more epochs, so that they get enough steps."""
    usual = min(max(200_000 // images, 60), 150)
    batch = min(max(images // 32, 16), 256)
    return Schedule(epochs=epochs or usual, batch=batch)
