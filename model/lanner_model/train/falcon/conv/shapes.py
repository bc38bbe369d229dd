"""The networks that the conv recipe trains, and their schedule, as plain data.

A network is a list of towers. A tower is a chain of convolutions, a global average and one
dense layer that scores every class; it becomes one node of the tree.
"""

import math
from dataclasses import dataclass

from lanner_model.models.file import SHIPPED, load_model
from lanner_model.models.layer import Layer
from lanner_model.train.falcon.split import SMALL
from lanner_spec.neue.formats import Precision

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
    """`source` names the first tower's convolution that this one starts from (None: the image).

    `grid` is the side of the map that the dense layer reads; 1 is a global average.
    `sparsity` is the training loss added for each e-fold of the MACs that it executes.
    `share` is the part of each batch that it learns from, if the schedule is selective.
    """

    convs: tuple[Conv, ...]
    source: int | None = None
    grid: int = 1
    sparsity: float = 0.03
    share: float = 1
    precision: Precision = Precision.INT4

    def narrow(self, place: int) -> tuple[bool, bool]:
        """Whether a convolution has 4-bit weights, and whether it has 4-bit outputs.

        The weights on the pixels and the outputs for the dense layer need more.
        """
        if self.precision is Precision.INT8:
            return False, False
        return place > 0 or self.source is not None, place < len(self.convs) - 1


Shape = tuple[Tower, ...]

_DEEP = (32, 64, 64, 64, 64, 64)
#: Channels of the flat baselines' six convolutions.
LADDER = (
    (16, 32, 32, 64, 64, 64),
    (32, 32, 64, 64, 64, 64),
    _DEEP,
    (32, 64, 96, 96, 96, 96),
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


def _deep(widths: tuple[int, ...]) -> tuple[Conv, ...]:
    a, b, c, d, e = widths
    return Conv(a, pool=True), Conv(b), Conv(c, pool=True), Conv(d), Conv(e, kernel=1)


def tree_shape(size: tuple[int, int]) -> Shape:
    """A cheap root, a middle tower that starts from the root's stem, and a deep tower.

    On a large image the stem is costly, so the deep tower starts from the root's too.
    The more images pay for a tower, the more its zeros are worth.
    """
    shared, wide = _halvings(size) > 0, _stem(size, _DEEP[0])
    stem = wide if shared else _stem(size, 16)
    root = (*stem, Conv(32, 2), Conv(32), Conv(32, 2), Conv(64), Conv(64, kernel=1))
    middle = (Conv(32, pool=True), Conv(64, pool=True), Conv(64), Conv(64, kernel=1))
    deep, fork = _deep(_DEEP[1:]), len(stem) - 1
    return (
        Tower(root, sparsity=0.1),
        Tower(middle, source=fork, sparsity=0.08, share=5 / 8),
        Tower(deep, source=fork, share=7 / 16) if shared else Tower(wide + deep, share=7 / 16),
    )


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
    #: The share of the epochs that see three quarters of each side and round nothing, for speed.
    rough: float = 0.65
    #: Whether later towers learn only from the images that earlier ones doubt.
    selective: bool = False
    #: Whether half the images are mirrored.
    flips: bool = True
    #: Whether images are zoomed, turned and lit anew, and not only shifted or cropped.
    jitter: bool = False
    #: The shipped model whose root gives the first tower its first weights.
    start: str | None = None


def default_schedule(images: int, epochs: int | None = None) -> Schedule:
    """Small data sets get smaller batches and more epochs, so that they get enough steps."""
    usual = min(max(200_000 // images, 60), 150)
    batch = min(max(images // 32, 16), 256)
    return Schedule(epochs=epochs or usual, batch=batch, selective=images >= SMALL)
