"""Turn a network that was trained elsewhere into a FALCON model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lanner_model.data import Dataset, Size, data_files, open_data
from lanner_model.golden import falcon as golden
from lanner_model.importer.convert import Foreign, float_logits
from lanner_model.importer.graft import graft, unused_prefix
from lanner_model.importer.graph import Graph
from lanner_model.importer.perceptron import Perceptron
from lanner_model.importer.pixels import Scaling, find_layout
from lanner_model.importer.values import Unsupported
from lanner_model.io.files import StrPath, check_writable
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import load_model, save_model
from lanner_model.train.falcon.delta import choose_delta
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet

_CALIBRATION_IMAGES = 512
_CHECKED_IMAGES = 1000
_DELTA_IMAGES = 4000


@dataclass(frozen=True)
class Imported:
    """The shares are of `images` calibration images; accuracies need their labels."""

    model: Path
    size: Size
    classes: tuple[str, ...]
    layers: int
    weights: int
    scaling: str
    """The options that say how the network's input is made from the pixels."""
    scaling_guessed: bool
    images: int
    agreement: float
    """The share on which the integer network answers as the float one does."""
    accuracy: float | None
    float_accuracy: float | None
    tree_accuracy: float | None = None
    fallback_share: float | None = None


def import_network(
    network: StrPath | Any,
    calibrate: StrPath,
    output: StrPath,
    *,
    classes: Sequence[str] | None = None,
    size: Size | None = None,
    white: float | None = None,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    bgr: bool = False,
    fallback_of: StrPath | None = None,
    accuracy: float | None = None,
    progress: Progress = quiet,
) -> Imported:
    """Import an ONNX file, or a fitted scikit-learn `MLPClassifier`, and write it to `output`.

    The network's input is `(pixel / 255 * white - mean) / std`. If none of these nor `bgr` is
    given, the usual conventions are tried on the labelled images of `calibrate`. `classes` names
    the outputs; by default they are the data's classes in order. With `fallback_of`, the output
    is that tree with the network as its fallback, and δ is chosen to reach `accuracy`.
    """
    check_writable(output, [network, data_files(calibrate), fallback_of])
    if accuracy is not None and (fallback_of is None or not 0 < accuracy <= 1):
        raise InputError("--accuracy is a share from 0 to 1, and goes with --fallback-of")
    scaling = None
    if bgr or any(option is not None for option in (white, mean, std)):
        scaling = Scaling(
            1.0 if white is None else white,
            (0.0,) if mean is None else tuple(mean),
            (1.0,) if std is None else tuple(std),
            bgr,
        )
    tree = None if fallback_of is None else load_model(fallback_of, "falcon")
    is_file = isinstance(network, str | os.PathLike)
    try:
        source = Graph(Path(network)) if is_file else Perceptron(network)
        data = open_data(calibrate, "train")
        layout = find_layout(
            source.input_shape, size or (tree.size if tree else data.uniform_size())
        )
        if size is not None and layout.size != size:
            raise Unsupported("it takes {}x{} images, whatever --size says".format(*layout.size))
        foreign = Foreign(source, layout, unused_prefix(tree) if tree else "imported")
        names = _class_names(source, foreign, data, classes)
        model, result = _convert(foreign, scaling, names, data, Path(output), progress)
        if tree is not None:
            progress("Choosing δ", 0, 0)
            model, rows = graft(tree, model), _sample(data, _DELTA_IMAGES)
            labels = data.labels_for(model.classes)[rows]
            choice = choose_delta(model, data.load(model.size, rows), labels, accuracy)
            model = replace(model, delta=choice.delta)
            share = choice.fallback_share
            result = replace(result, tree_accuracy=choice.accuracy, fallback_share=share)
    except Unsupported as error:
        raise InputError(f"{network if is_file else type(network).__name__}: {error}") from error
    save_model(model, output)
    return result


def _class_names(
    source: Graph | Perceptron, foreign: Foreign, data: Dataset, given: Sequence[str] | None
) -> tuple[str, ...]:
    names = data.classes if given is None else tuple(given)
    if given is None and isinstance(source, Perceptron):
        own = tuple(map(str, source.labels))
        numbered = all(isinstance(n, int) and 0 <= n < len(names) for n in source.labels)
        as_indices = numbered and not set(own) <= set(names)
        names = tuple(names[n] for n in source.labels) if as_indices else own
    outputs = foreign.layers(Scaling())[-1].outputs
    if outputs != len(names):
        known = f"{data.source} has" if given is None else "--classes names"
        hint = "; name the outputs with --classes" if given is None else ""
        raise Unsupported(f"it scores {outputs} classes and {known} {len(names)}{hint}")
    if len(set(names)) != len(names) or not all(name and name.isprintable() for name in names):
        raise InputError("--classes takes distinct names in plain text")
    return names


def _convert(
    foreign: Foreign,
    given: Scaling | None,
    classes: tuple[str, ...],
    data: Dataset,
    output: Path,
    progress: Progress,
) -> tuple[FalconModel, Imported]:
    rows = _sample(data, _CHECKED_IMAGES)
    images, few = data.load(foreign.layout.size, rows), slice(_CALIBRATION_IMAGES)
    try:
        labels = data.labels_for(classes)[rows]
    except InputError:
        labels = None  # Pictures of other things still calibrate.
    progress("Importing", 0, 3)
    scaling = given or Scaling()
    if given is None and labels is not None:
        scaling = foreign.guess_scaling(images[few], labels[few])
    progress("Importing", 1, 3)
    model = foreign.model(scaling, classes, images[few])
    progress("Importing", 2, 3)
    real = float_logits(foreign.layers(scaling), images).argmax(axis=1)
    whole, _ = golden.predict(model, images)
    progress("Importing", 3, 3)
    return model, Imported(
        model=output,
        size=model.size,
        classes=classes,
        layers=len(model.layers),
        weights=sum(layer.weights.size for layer in model.layers),
        scaling=str(scaling),
        scaling_guessed=given is None,
        images=len(images),
        agreement=float((whole == real).mean()),
        accuracy=None if labels is None else float((whole == labels).mean()),
        float_accuracy=None if labels is None else float((real == labels).mean()),
    )


def _sample(data: Dataset, count: int) -> np.ndarray:
    """Data is often sorted by class, so the first images would not do."""
    return np.random.default_rng(0).permutation(len(data))[:count]
