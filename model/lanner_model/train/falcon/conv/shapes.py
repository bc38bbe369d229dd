"""The networks that the conv recipe trains, and their schedule, as plain data.

A network is a list of towers. A tower is a chain of convolutions, a global average and one
dense layer that scores every class; it becomes one node of the tree.
"""

import math
from dataclasses import dataclass, field

from lanner_model.models.file import SHIPPED, load_model
from lanner_model.models.layer import Layer

#: The side of the images that the towers were drawn for. Larger images get a longer stride.
NATIVE_SIDE = 32


@dataclass(frozen=True)
class Conv:
    """A convolution, optional 2×2 max pooling, batch normalisation and ReLU.

    `residual` names a convolution of the first tower whose output is added before the ReLU.
    """

    channels: int
    stride: int = 1
    pool: bool = False
    residual: int | None = None
    kernel: int = 3

    @property
    def padding(self) -> tuple[int, int]:
        """Before and after, such that the stride divides a side and rounds down."""
        spare = self.kernel - self.stride
        return spare - spare // 2, spare // 2


@dataclass(frozen=True)
class Tower:
    """`source` names the first tower's convolution that this one starts from (None: the image).

    `grid` is the side of the map that the dense layer reads; 1 is a global average.
    `sparsity` is the training loss added for each e-fold of the MACs that it executes.
    """

    convs: tuple[Conv, ...]
    source: int | None = None
    grid: int = 1
    sparsity: float = 0.03


Shape = tuple[Tower, ...]

_FALLBACK = (32, 48, 64, 64, 64, 48)
#: Channels of the flat baselines' six convolutions.
LADDER = (
    (16, 32, 32, 48, 48, 48),
    (32, 32, 48, 48, 64, 48),
    _FALLBACK,
    (48, 64, 64, 64, 64, 64),
)


def _halvings(size: tuple[int, int]) -> int:
    return max(round(math.log2(math.sqrt(size[0] * size[1]) / NATIVE_SIDE)), 0)


def least_side(size: tuple[int, int]) -> int:
    """The shortest side that leaves every tower's last map a position."""
    return 8 << _halvings(size)


def _stem(size: tuple[int, int], channels: int) -> tuple[Conv, ...]:
    """From the image to a map of about 16×16."""
    if not _halvings(size):
        return (Conv(channels, stride=2),)
    return (Conv(channels, stride=4, kernel=5), *[Conv(channels, stride=2)] * (_halvings(size) - 1))


def _deep(widths: tuple[int, ...], residual: int | None = None) -> tuple[Conv, ...]:
    a, b, c, d, e = widths
    return Conv(a, pool=True), Conv(b), Conv(c, pool=True), Conv(d, residual=residual), Conv(e)


def tree_shape(size: tuple[int, int]) -> Shape:
    """A cheap root, and a fallback that adds in the root's last 3×3 convolution.

    On a large image the stem is costly, so the fallback starts from the root's.
    """
    shared, wide = _halvings(size) > 0, _stem(size, _FALLBACK[0])
    stem = wide if shared else _stem(size, 16)
    root = (*stem, Conv(32, 2), Conv(32), Conv(48, 2), Conv(64), Conv(64, kernel=1))
    deep = _deep(_FALLBACK[1:], residual=len(root) - 2)
    fallback = Tower(deep, source=len(stem) - 1) if shared else Tower(wide + deep)
    # Every image pays for the root, so its zeros are worth more.
    return Tower(root, sparsity=0.12), fallback


def shipped_convolutions(name: str) -> tuple[Layer, ...]:
    """Those of the root of a shipped model."""
    return load_model(SHIPPED / f"{name}.lanner", "falcon").nodes[0].layers[:-1]


def flat_shape(size: tuple[int, int], widths: tuple[int, ...]) -> Shape:
    """One rung of the ladder of flat baselines."""
    return (Tower(_stem(size, widths[0]) + _deep(widths[1:])),)


@dataclass(frozen=True)
class Schedule:
    """Everything but the data, shape and seed that decides the weights."""

    epochs: int
    batch: int
    #: The length of a convolution's step, relative to its weights.
    rate: float = 0.03
    #: Adam's rate, for biases and dense layers.
    adam_rate: float = 0.01
    #: The share of the epochs that see three quarters of each side, at about half the cost.
    cropped: float = 0.6
    #: Whether half the images are mirrored.
    flips: bool = field(default=True, repr=False)
    #: Whether images are zoomed, turned and lit anew, and not only shifted or cropped.
    jitter: bool = False
    #: The shipped model whose root gives the first tower its first weights.
    start: str | None = None


def default_schedule(images: int, epochs: int | None = None) -> Schedule:
    """Small data sets get smaller batches and more epochs, so that they get enough steps."""
    usual = min(max(200_000 // images, 60), 150)
    return Schedule(epochs=epochs or usual, batch=min(max(images // 32, 16), 256))
