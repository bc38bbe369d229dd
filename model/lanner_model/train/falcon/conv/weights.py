"""Trained float layers for a shape: from the cache if they are there, else from PyTorch."""

import hashlib
import importlib.util
import zipfile
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lanner_model.io.files import atomic_file
from lanner_model.models.falcon import PIXELS
from lanner_model.models.layer import FloatLayer
from lanner_model.train.falcon.conv.shapes import CEILING, Schedule, Shape
from lanner_spec.errors import InputError
from lanner_spec.folders import cache_folder
from lanner_spec.neue.formats import Activation, Pooling, Precision
from lanner_spec.progress import Progress, quiet

_VERSION = 3
"""Raise this when a change to the training loop changes the weights."""
_TOWER_NAMES = ("root", "middle", "deep")


def trained_towers(
    shape: Shape,
    images: np.ndarray,
    labels: np.ndarray,
    classes: int,
    schedule: Schedule,
    seed: int,
    progress: Progress = quiet,
    task: str = "Training",
) -> list[list[FloatLayer]]:
    """Each tower's layers. The cache's key is a hash of all that decides the weights."""
    labels = labels.astype(np.int64)
    key = hashlib.sha256(repr((_VERSION, shape, schedule, seed, classes, images.shape)).encode())
    key.update(np.ascontiguousarray(images).data)
    key.update(labels.data)
    path = cache_folder("conv") / f"{key.hexdigest()[:32]}.npz"
    size = images.shape[2], images.shape[1]
    try:
        with path.open("rb") as file, np.load(file) as cached:
            return _layers(shape, size, cached)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        pass
    if importlib.util.find_spec("torch") is None:
        raise InputError("the conv recipe needs PyTorch: in Lanner's folder, pip install '.[conv]'")
    from lanner_model.train.falcon.conv.fit import fit

    def report(epoch: int) -> None:
        progress(task, epoch, schedule.epochs)

    report(0)
    arrays = fit(shape, images, labels, classes, schedule, seed, report).folded()
    with atomic_file(path) as draft:
        np.savez(draft, allow_pickle=False, **arrays)
    return _layers(shape, size, arrays)


def _layers(
    shape: Shape, size: tuple[int, int], arrays: Mapping[str, np.ndarray]
) -> list[list[FloatLayer]]:
    towers: list[list[FloatLayer]] = []
    sides = {PIXELS: (size[1], size[0], 3)}
    for number, tower in enumerate(shape):
        layers = []
        source = PIXELS if tower.source is None else towers[0][tower.source].name
        for place, conv in enumerate(tower.convs):
            before, after = conv.padding
            layer = FloatLayer(
                name=f"{_TOWER_NAMES[number]}.{place}",
                inputs=(source,),
                weights=arrays[f"{number}.{place}.weights"],
                bias=arrays[f"{number}.{place}.bias"],
                activation=Activation.RELU,
                stride=(conv.stride, conv.stride),
                padding=(before, before, after, after),
                pool=(2, 2) if conv.pool else (1, 1),
            )
            narrow_weights, narrow_outputs = tower.narrow(place)
            if narrow_weights:
                step = arrays[f"{number}.{place}.step"]
                layer = replace(layer, weight_precision=Precision.INT4, weight_step=step)
            if narrow_outputs:
                layer = replace(layer, output_precision=Precision.INT4, ceiling=CEILING)
            sides[layer.name] = layer.output_shape(sides[source])
            source = layer.name
            layers.append(layer)
        if tower.grid == 1:
            layers[-1] = replace(layers[-1], pool=sides[source][:2], pooling=Pooling.AVERAGE)
        weights, bias = arrays[f"{number}.weights"], arrays[f"{number}.bias"]
        head = FloatLayer(name=_TOWER_NAMES[number], inputs=(source,), weights=weights, bias=bias)
        towers.append([*layers, head])
    return towers
