"""A trained tower: from the cache if it is there, else from PyTorch."""

import hashlib
import importlib.util
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from lanner_model.io.files import atomic_file
from lanner_model.models.falcon import PIXELS
from lanner_model.models.layer import FloatLayer
from lanner_model.train.falcon.conv.lesson import Lesson
from lanner_model.train.falcon.conv.shapes import CEILING, Schedule, Tower
from lanner_model.train.falcon.loss import Floats
from lanner_spec.errors import InputError
from lanner_spec.folders import cache_folder
from lanner_spec.neue.formats import Activation, Pooling, Precision
from lanner_spec.progress import Progress, quiet

_VERSION = 4
"""Raise this when a change to the training loop changes the weights."""


@dataclass(frozen=True, eq=False)
class Trained:
    tower: Tower
    size: tuple[int, int]
    arrays: Mapping[str, np.ndarray]

    @property
    def logits(self) -> Floats:
        """For each image of its lesson."""
        return self.arrays["logits"]

    def layers(self, name: str) -> list[FloatLayer]:
        """The float layers of a node of this name."""
        layers: list[FloatLayer] = []
        source, shape = PIXELS, (self.size[1], self.size[0], 3)
        for place in range(len(self.tower.convs)):
            layers.append(self._convolution(place, f"{name}.{place}", source))
            source, shape = layers[-1].name, layers[-1].output_shape(shape)
        layers[-1] = replace(layers[-1], pool=shape[:2], pooling=Pooling.AVERAGE)
        weights, bias = self.arrays["head.weight"].T.copy(), self.arrays["head.bias"]
        return [*layers, FloatLayer(name=name, inputs=(source,), weights=weights, bias=bias)]

    def _convolution(self, place: int, name: str, source: str) -> FloatLayer:
        conv = self.tower.convs[place]
        before, after = conv.padding
        layer = FloatLayer(
            name=name,
            inputs=(source,),
            weights=self.arrays[f"{place}.weights"],
            bias=self.arrays[f"{place}.bias"],
            activation=Activation.RELU,
            stride=(conv.stride, conv.stride),
            padding=(before, before, after, after),
            pool=(2, 2) if conv.pool else (1, 1),
        )
        narrow_weights, narrow_outputs = self.tower.narrow(place)
        if narrow_weights:
            step = self.arrays[f"{place}.step"]
            layer = replace(layer, weight_precision=Precision.INT4, weight_step=step)
        if narrow_outputs:
            layer = replace(layer, output_precision=Precision.INT4, ceiling=CEILING)
        return layer


def trained(
    tower: Tower, lesson: Lesson, schedule: Schedule, seed: int, progress: Progress = quiet
) -> Trained:
    """The cache's key is a hash of all that decides the weights."""
    settings = _VERSION, tower, schedule, seed, lesson.classes, lesson.images.shape
    key = hashlib.sha256(repr(settings).encode())
    for array in lesson.arrays():
        key.update(np.ascontiguousarray(array).data)
    path = cache_folder("conv") / f"{key.hexdigest()[:32]}.npz"
    size = lesson.images.shape[2], lesson.images.shape[1]
    try:
        with path.open("rb") as file, np.load(file) as cached:
            return Trained(tower, size, dict(cached))
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        pass
    if importlib.util.find_spec("torch") is None:
        raise InputError("the conv recipe needs PyTorch: in Lanner's folder, pip install '.[conv]'")
    from lanner_model.train.falcon.conv.fit import fit, logits_of

    def report(epoch: int) -> None:
        progress(f"Training the network {tower.widths}", epoch, schedule.epochs)

    report(0)
    network = fit(tower, lesson, schedule, seed, report)
    arrays = network.arrays() | {"logits": logits_of(network, lesson.images, schedule.batch)}
    with atomic_file(path) as draft:
        np.savez(draft, allow_pickle=False, **arrays)
    return Trained(tower, size, arrays)
