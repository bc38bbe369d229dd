"""Seeded random FALCON models and images, calibrated so that values neither vanish nor saturate.

    images = random_images(seed, 40, (12, 10))
    dense_model(seed, images, widths=(17, 10))       one dense node on pixels
    conv_model(seed, images)                         one convolutional node, random geometry
    network_b(seed, images)                          the benchmark network, for 32x32 images
    tree_model(seed, images, conv=True)              two roots, early exit, leaves and a fallback

`Maker` builds any other shape.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import SupportsInt, TypedDict, Unpack

import numpy as np

from lanner_model.golden.features import extract
from lanner_model.models.curve import Curve
from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_model.models.layer import INPUT_SCALE, FloatLayer, max_pool
from lanner_model.models.node import Node, Route
from lanner_model.ops.walk import confidence
from lanner_model.reference.falcon.layer import run_layer
from lanner_model.train.falcon.quantise import Quantiser
from lanner_spec.neue.formats import Activation, Divergence, Pooling, Precision

RELU, SIGMOID, IDENTITY = Activation.RELU, Activation.SIGMOID, Activation.IDENTITY
FEATURES = ("pooled-grid3", "colour-grid2", "gabor-grid2-odd", "magnitude-grid2-level1")


class Wiring(TypedDict, total=False):
    """The optional fields of a layer."""

    stride: tuple[int, int]
    padding: tuple[int, int, int, int]
    pool: tuple[int, int]
    pooling: Pooling
    residual: str | None
    ceiling: float | None
    curve: Curve | None
    weight_precision: Precision
    output_precision: Precision


class Walk(TypedDict, total=False):
    """The optional fields of a tree."""

    fallback: int | None
    delta: int
    divergence: Divergence


def pair(values: Iterable[SupportsInt]) -> tuple[int, int]:
    first, second = values
    return int(first), int(second)


def _sides(kernel: int | tuple[int, ...]) -> tuple[int, int]:
    return (kernel, kernel) if isinstance(kernel, int) else pair(kernel)


def random_images(seed: int, count: int, size: tuple[int, int], zeros: float = 0.2) -> np.ndarray:
    """Coloured blocks under noise, with a share of the values zero. `size` is (width, height)."""
    rng = np.random.default_rng(seed)
    width, height = size
    blocks = rng.integers(0, 256, (count, -(-height // 3), -(-width // 3), 3))
    images = blocks.repeat(3, 1).repeat(3, 2)[:, :height, :width]
    images = np.clip(images + rng.integers(-40, 41, images.shape), 1, 255)
    return np.where(rng.random(images.shape) < zeros, 0, images).astype(np.uint8)


def striped_images(seed: int, count: int, size: tuple[int, int]) -> np.ndarray:
    """Stripes in each direction under a little noise: four in grey, and then in colour."""
    rng = np.random.default_rng(seed)
    y, x = np.indices(size[::-1])
    images = []
    for n in range(count):
        across, down = [(1, 0), (0, 1), (1, 1), (1, -1)][(seed + n) % 4]
        stripes = (across * x + down * y) // rng.integers(2, 4) % 2
        colour = rng.integers(0, 2, 3) * 255 if n > 3 else np.full(3, 255)
        contrast = rng.uniform(0.3, 1)
        image = np.where(stripes[..., None], colour, colour + (255 - 2 * colour) * contrast)
        images.append(image + rng.integers(-8, 9, image.shape))
    return np.clip(images, 0, 255).astype(np.uint8)


class Maker:
    """Add layers of any kind, close them with `node`, and finish with `model`."""

    def __init__(self, seed: int, images: np.ndarray) -> None:
        self.rng = np.random.default_rng(seed)
        self.images = images
        self.quantiser = Quantiser(images)
        self.real = {PIXELS: images * INPUT_SCALE}
        self.open: list[FloatLayer] = []

    def shape(self, name: str) -> tuple[int, ...]:
        if name not in self.real:
            self.real[name] = extract(self.images, [name])[name] * INPUT_SCALE
        return self.real[name].shape[1:]

    def dense(
        self,
        inputs: str | Sequence[str],
        outputs: int,
        activation: Activation = RELU,
        **wiring: Unpack[Wiring],
    ) -> str:
        inputs = (inputs,) if isinstance(inputs, str) else tuple(inputs)
        fan_in = sum(int(np.prod(self.shape(name))) for name in inputs)
        return self._add(inputs, (fan_in, outputs), activation, wiring)

    def conv(
        self,
        inputs: str | Sequence[str],
        kernel: int | tuple[int, ...],
        outputs: int,
        activation: Activation = RELU,
        **wiring: Unpack[Wiring],
    ) -> str:
        inputs = (inputs,) if isinstance(inputs, str) else tuple(inputs)
        channels = sum(self.shape(name)[2] for name in inputs)
        return self._add(inputs, (*_sides(kernel), channels, outputs), activation, wiring)

    def depthwise(
        self,
        source: str,
        kernel: int | tuple[int, ...],
        activation: Activation = RELU,
        **wiring: Unpack[Wiring],
    ) -> str:
        return self._add((source,), (*_sides(kernel), self.shape(source)[2]), activation, wiring)

    def max_pool(
        self,
        source: str,
        kernel: int | tuple[int, ...],
        stride: tuple[int, int] = (1, 1),
        padding: tuple[int, int, int, int] = (0, 0, 0, 0),
    ) -> str:
        channels, name = self.shape(source)[2], f"layer{len(self.real)}"
        return self._append(max_pool(name, source, channels, _sides(kernel), stride, padding))

    def _add(
        self,
        inputs: tuple[str, ...],
        shape: tuple[int, ...],
        activation: Activation,
        wiring: Wiring,
    ) -> str:
        name = f"layer{len(self.real)}"
        weights, bias = self.rng.normal(size=shape), np.zeros(shape[-1])
        layer = FloatLayer(name=name, inputs=inputs, weights=weights, bias=bias, **wiring)
        linear = replace(layer, pool=(1, 1), residual=None, curve=None)
        sums = run_layer(linear, self.real)
        sums = sums.reshape(-1, shape[-1])
        spread = sums.std(0) + 0.05 * np.abs(sums).mean() + 0.01
        gain = self.rng.uniform(1, 2, shape[-1]) / spread
        if layer.residual is not None:  # A weight step cannot be coarser than the residual's.
            most = layer.weight_precision.weight_limits[1]
            gain = np.minimum(gain, most / np.abs(weights).max())
        bias = self.rng.normal(0, 0.2, shape[-1]) - sums.mean(0) * gain
        activation = activation if layer.curve is None else Activation.CURVE
        return self._append(
            replace(layer, weights=weights * gain, bias=bias, activation=activation)
        )

    def _append(self, layer: FloatLayer) -> str:
        self.real[layer.name] = run_layer(layer, self.real)
        self.open.append(layer)
        return layer.name

    def node(self, routes: Sequence[Route] | None = None) -> Node:
        """By default, output n is class n."""
        layers, self.open = self.quantiser.node(self.open), []
        return Node(layers, tuple(routes or (Route(n) for n in range(layers[-1].outputs))))

    def scores(self, *group: Node) -> np.ndarray:
        tensors = self.quantiser.tensors
        return np.hstack([tensors[node.name].reshape(len(self.images), -1) for node in group])

    def model(self, *groups: Sequence[Node], **tree: Unpack[Walk]) -> FalconModel:
        routes = [route for group in groups for node in group for route in node.routes]
        classes = tuple(f"class{n}" for n in range(1 + max(r.label or 0 for r in routes)))
        size = self.images.shape[2], self.images.shape[1]
        return FalconModel(size=size, classes=classes, groups=tuple(map(tuple, groups)), **tree)


def dense_model(
    seed: int,
    images: np.ndarray,
    widths: Sequence[int] = (17, 10),
    hidden: Activation = RELU,
    last: Activation = IDENTITY,
    inputs: str | Sequence[str] = PIXELS,
) -> FalconModel:
    make = Maker(seed, images)
    for width in widths[:-1]:
        inputs = make.dense(inputs, width, hidden)
    make.dense(inputs, widths[-1], last)
    return make.model([make.node()])


def random_convs(make: Maker, source: str, depth: int) -> str:
    """Convolutions of every kernel, stride, padding, pooling and activation, and residuals."""
    rng = make.rng
    for _ in range(depth):
        shape = make.shape(source)
        outputs = int(rng.choice([1, 3, 8, 15, 16, 17, 33], p=[0.04, *[0.16] * 6]))
        activation = Activation(int(rng.choice([RELU, RELU, IDENTITY, SIGMOID])))
        wiring: Wiring = {}
        if source != PIXELS and rng.random() < 0.35:
            kernel, stride, outputs = (3, 3), (1, 1), shape[2]
            padding, wiring["residual"] = (1, 1, 1, 1), source
            activation = IDENTITY if activation is SIGMOID else activation
        else:
            kernel = pair(rng.integers(1, min(side, 5) + 1) for side in shape[:2])
            stride = pair(rng.choice([1, 1, 1, 2, 2, 3], 2))
            before, after = (pair(rng.integers(side) for side in kernel) for _ in range(2))
            padding = (*before, *after)
        sides = [
            (shape[k] + padding[k] + padding[k + 2] - kernel[k]) // stride[k] + 1 for k in (0, 1)
        ]
        if rng.random() < 0.5:
            pool = pair(min(int(rng.integers(1, 4)), side) for side in sides)
            wiring["pool"] = pair(sides) if rng.random() < 0.2 else pool
            wiring["pooling"] = Pooling(int(rng.integers(2)))
        wiring |= {"stride": stride, "padding": padding}
        source = make.conv(source, kernel, outputs, activation, **wiring)
    return source


def conv_model(seed: int, images: np.ndarray, depth: int = 3, classes: int = 5) -> FalconModel:
    make = Maker(seed, images)
    make.dense(random_convs(make, PIXELS, depth), classes, IDENTITY)
    return make.model([make.node()])


def network_b(seed: int, images: np.ndarray) -> FalconModel:
    make = Maker(seed, images)
    source = make.conv(PIXELS, 2, 16, stride=(2, 2))
    for outputs in (32, 48, 64):
        source = make.conv(source, 3, outputs, padding=(1, 1, 1, 1), pool=(2, 2))
    make.dense(source, 10, IDENTITY)
    return make.model([make.node()])


def tree_model(
    seed: int,
    images: np.ndarray,
    features: Sequence[str] = FEATURES,
    conv: bool = False,
    fallback: bool = True,
    divergence: Divergence = Divergence.MARGIN,
) -> FalconModel:
    """About a quarter of `images` diverge. `features=()` keeps to pixels.

    Group 0 is two roots; 1 is two sibling sigmoid leaves; 2 a leaf on a root's activations, which
    may go on to 3; 4 is the fallback. Forty images or so reach them all.
    """
    make = Maker(seed, images)
    given = [features[k % len(features)] if features else PIXELS for k in range(4)]

    shared = random_convs(make, PIXELS, 1) if conv else make.dense(given[0], 15)
    make.dense(shared, 3, IDENTITY)
    first = make.node()
    make.dense(make.dense((PIXELS, given[0]), 5, SIGMOID), 2, IDENTITY)
    second = make.node()
    roots = make.scores(first, second)
    sure = int(np.quantile(confidence(roots), 0.6))
    first = replace(first, routes=(Route(0, 1, sure), Route(child=2), Route(1, 2, sure)))
    second = replace(second, routes=(Route(child=1), Route(2, 2, sure)))

    make.dense(make.dense(given[1], 17, SIGMOID), 2, SIGMOID)
    left = make.node([Route(0), Route(3)])
    make.dense((given[2], given[1]), 1, SIGMOID)
    right = make.node([Route(4)])

    deeper = random_convs(make, shared, 2) if conv else make.dense(shared, 16, IDENTITY)
    make.dense((deeper, given[2]), 3, IDENTITY)
    leaf = make.node()
    sure = int(np.median(confidence(make.scores(leaf))))
    leaf = replace(leaf, routes=(Route(1, 3, sure), Route(child=3), Route(5, 3, sure)))
    make.dense((given[3], deeper, given[2]), 2, RELU)
    last = make.node([Route(5), Route(2)])

    groups = [[first, second], [left, right], [leaf], [last]]
    if fallback:
        make.dense(make.dense((given[3], shared, given[0]), 33), 6, IDENTITY)
        groups.append([make.node()])
    delta = int(np.quantile(confidence(roots, divergence), 0.25))
    return make.model(*groups, fallback=4 if fallback else None, delta=delta, divergence=divergence)
