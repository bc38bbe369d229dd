"""The training images as the hardware sees them, in several flipped and shifted views."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lanner_model.golden.falcon import run_layer
from lanner_model.golden.features import extract
from lanner_model.models.falcon import PIXELS
from lanner_model.models.layer import Layer
from lanner_model.models.node import Node
from lanner_model.train.falcon.split import SMALL

_SHIFT = 0.07
"""The largest shift, as a share of the side."""
_PIXEL_BYTES = 1 << 30
_CHUNK = 256


class Views:
    """Integer tensors by name, each [views, images, ...], computed once. View 0 is the original."""

    def __init__(self, images: np.ndarray, seed: int, flips: bool, count: int | None = None):
        self.images, self.seed, self.flips = images, seed, flips
        most = 16 if len(images) < SMALL else 6
        self.count = count or min(most, max(2, _PIXEL_BYTES // images.nbytes))
        self.layers: dict[str, Layer] = {}
        self._scores: set[str] = set()
        self._tensors: dict[str, np.ndarray] = {}

    def add(self, nodes: Iterable[Node]) -> None:
        """Make the tensors of trained nodes available by name too."""
        for node in nodes:
            self.layers.update({layer.name: layer for layer in node.layers})
            self._scores.add(node.name)

    def get(self, names: Sequence[str]) -> list[np.ndarray]:
        missing = [name for name in dict.fromkeys(names) if name not in self._tensors]
        found: dict[str, np.ndarray] = {}
        for number in range(self.count if missing else 0):
            for rows, images in self._view(number):
                tensors = {PIXELS: images}
                self._compute(missing, tensors)
                for name in missing:
                    part = tensors[name]
                    if name not in found:
                        shape = self.count, len(self.images), *part.shape[1:]
                        found[name] = np.empty(shape, part.dtype)
                    found[name][number, rows] = part
        self._tensors.update(found)
        return [self._tensors[name] for name in names]

    def originals(self, names: Sequence[str], rows: np.ndarray) -> dict[str, np.ndarray]:
        return {name: views[0, rows] for name, views in zip(names, self.get(names), strict=True)}

    def _compute(self, names: Sequence[str], tensors: dict[str, np.ndarray]) -> None:
        features = [name for name in names if name not in tensors and name not in self.layers]
        tensors.update(extract(tensors[PIXELS], features))
        for name in names:
            if name not in tensors:
                self._compute(self.layers[name].reads, tensors)
                tensors[name] = run_layer(self.layers[name], tensors, name in self._scores)

    def _view(self, number: int) -> Iterator[tuple[slice, np.ndarray]]:
        """One view of every image, a few images at a time."""
        rng, count = np.random.default_rng([self.seed, number]), len(self.images)
        down, across = (round(side * _SHIFT) for side in self.images.shape[1:3])
        y, x = (rng.integers(2 * reach + 1, size=count) for reach in (down, across))
        for rows in (slice(start, start + _CHUNK) for start in range(0, count, _CHUNK)):
            images = self.images[rows, :, ::-1] if self.flips and number % 2 else self.images[rows]
            if number > self.flips:
                padded = np.pad(images, ((0, 0), (down, down), (across, across), (0, 0)), "edge")
                crops = sliding_window_view(padded, images.shape[1:], axis=(1, 2, 3))
                images = crops[np.arange(len(images)), y[rows], x[rows], 0]
            yield rows, images
