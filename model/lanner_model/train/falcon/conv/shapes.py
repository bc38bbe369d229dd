"""The networks that the conv recipe trains, and their schedule, as plain data.

A network is a list of towers. A tower is a chain of convolutions, a global average and one
dense layer that scores every class; it becomes one node of the tree.
"""

import math
from dataclasses import dataclass

#: The side of the images that the towers were drawn for. Larger images are halved first.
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


@dataclass(frozen=True)
class Tower:
    """`source` names the first tower's convolution that this one starts from (None: the image).

    `grid` is the side of the map that the dense layer reads; 1 is a global average.
    """

    convs: tuple[Conv, ...]
    source: int | None = None
    grid: int = 1


Shape = tuple[Tower, ...]

_FALLBACK = (32, 48, 64, 64, 64, 48)
#: Channels of the flat baselines' six convolutions.
LADDER = (
    (16, 32, 32, 48, 48, 48),
    (32, 32, 48, 48, 64, 48),
    _FALLBACK,
    (48, 64, 64, 64, 64, 64),
)


def _halvings(size: tuple[int, int]) -> tuple[Conv, ...]:
    count = round(math.log2(math.sqrt(size[0] * size[1]) / NATIVE_SIDE))
    return (Conv(16, stride=2),) * max(count, 0)


def least_side(size: tuple[int, int]) -> int:
    """The shortest side that leaves every tower's last map a position."""
    return 8 << len(_halvings(size))


def _deep(widths: tuple[int, ...], residual: int | None = None) -> tuple[Conv, ...]:
    a, b, c, d, e, f = widths
    return (
        Conv(a, stride=2),
        Conv(b, pool=True),
        Conv(c),
        Conv(d, pool=True),
        Conv(e, residual=residual),
        Conv(f),
    )


def tree_shape(size: tuple[int, int]) -> Shape:
    """A cheap root, and a fallback that shares its halvings and adds in its last feature map."""
    stem = _halvings(size)
    root = (*stem, Conv(16, 2), Conv(32, 2), Conv(32), Conv(48, 2), Conv(64), Conv(64, kernel=1))
    fallback = _deep(_FALLBACK, residual=len(root) - 2)
    return Tower(root), Tower(fallback, source=len(stem) - 1 if stem else None)


def flat_shape(size: tuple[int, int], widths: tuple[int, ...]) -> Shape:
    """One rung of the ladder of flat baselines."""
    return (Tower(_halvings(size) + _deep(widths)),)


@dataclass(frozen=True)
class Schedule:
    """Everything but the data, shape and seed that decides the weights."""

    epochs: int
    batch: int
    #: The length of a convolution's step, relative to its weights.
    rate: float = 0.03
    #: Adam's rate, for biases and dense layers.
    adam_rate: float = 0.01
    #: Loss per e-fold of executed MACs.
    sparsity: float = 0.12
    #: The share of the epochs that see three quarters of each side, at about half the cost.
    cropped: float = 0.6


def default_schedule(images: int, epochs: int | None = None) -> Schedule:
    """Small data sets get smaller batches and more epochs, so that they get enough steps."""
    usual = min(max(200_000 // images, 60), 150)
    return Schedule(epochs=epochs or usual, batch=min(max(images // 32, 16), 256))
