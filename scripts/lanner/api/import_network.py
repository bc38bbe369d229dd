"""Turn a network that was trained elsewhere into a FALCON model."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lanner.results.import_network import Imported
from lanner_model.data import Dataset, Images, Size, data_files, open_images, open_validation
from lanner_model.data.dataset import find_name, listing
from lanner_model.evaluate.coverage import check_supported
from lanner_model.evaluate.detection import choose_frames
from lanner_model.evaluate.truth import both_kinds
from lanner_model.golden import falcon as golden
from lanner_model.importer.checks import (
    MAX_DISAGREEMENT,
    Trials,
    check_agreement,
    check_options,
    choose_scaling,
)
from lanner_model.importer.convert import quantise, translate
from lanner_model.importer.economise import QUANTISED_TOLERANCE, economise
from lanner_model.importer.graft import graft, unused_prefix
from lanner_model.importer.layers import float_logits
from lanner_model.importer.naming import class_names, known_labels
from lanner_model.importer.network import Network
from lanner_model.importer.onnx_file import read_onnx
from lanner_model.importer.perceptron import read_perceptron
from lanner_model.importer.pixels import Layout, Scaling, find_layout
from lanner_model.importer.tflite_file import is_tflite, read_tflite
from lanner_model.importer.values import Unsupported
from lanner_model.io.files import StrPath, check_writable
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import load_model, save_model
from lanner_model.ops.threads import one_blas_thread
from lanner_model.train.falcon import thresholds
from lanner_model.train.falcon.delta import choose_delta
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet

if TYPE_CHECKING:
    from sklearn.neural_network import MLPClassifier

_LEAST_IMAGES = 10
_CALIBRATION_IMAGES = 512
_CHECKED_IMAGES = 1000
_CHECKED_PIXELS = _CHECKED_IMAGES * 64 * 64
"""Of larger images fewer are taken, which bounds time and memory."""
_THRESHOLD_IMAGES = 4000


@one_blas_thread
def import_network(
    network: "StrPath | MLPClassifier",
    calibrate: StrPath,
    output: StrPath,
    *,
    classes: Sequence[str] | None = None,
    size: Size | None = None,
    white: float | None = None,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    bgr: bool = False,
    tolerance: float | None = None,
    fallback_of: StrPath | None = None,
    accuracy: float | None = None,
    positive: str | None = None,
    none_of_these: bool = False,
    coverage: float | None = None,
    progress: Progress = quiet,
) -> Imported:
    """Import an ONNX or TFLite file, or a fitted scikit-learn `MLPClassifier`, into `output`.

    The network's input is `(pixel / 255 * white - mean) / std`. If none of these nor `bgr` is
    given, the file's input range or the labels of `calibrate` must settle it. `classes` names the
    outputs; by default they are the data's classes in order. With `fallback_of`, the output is
    that tree with the network as its fallback, and δ is chosen to reach `accuracy`.

    `positive`, `none_of_these` and `coverage` are as for `train_falcon`. The threshold is set on
    `calibrate`'s val part, or else its training part, which the network should not have learnt.

    `tolerance` is the share of answers that may change to save cycles and energy. By default it
    is 0.035 for a quantised file, and 0 for others.

    Raises `InputError`, and writes nothing, if the result disagrees with the source in its own
    runtime, or if the source itself fails with this scaling or order of classes.
    """
    check_writable(output, [network, data_files(calibrate), fallback_of])
    if accuracy is not None and (fallback_of is None or not 0 < accuracy <= 1):
        raise InputError("--accuracy is a share from 0 to 1, and goes with --fallback-of")
    share = thresholds.wanted_coverage(positive, none_of_these, coverage)
    if fallback_of is not None and (positive is not None or none_of_these):
        raise InputError("--fallback-of goes with neither --positive nor --none-of-these")
    if tolerance is not None and not 0 <= tolerance <= MAX_DISAGREEMENT:
        raise InputError(f"--tolerance is a share from 0 to {MAX_DISAGREEMENT}")
    scaling = _stated_scaling(white, mean, std, bgr)
    tree = None if fallback_of is None else load_model(fallback_of, "falcon")
    if tree is not None:
        thresholds.check_no_threshold(tree, fallback_of)
    try:
        source = _read(network)
        check_writable(output, source.files)
        data = open_images(calibrate, "train")
        data = data.shrunk_for(tree) if tree else data
        layout = find_layout(
            source.input_shape, size or (tree.size if tree else data.uniform_size())
        )
        if size is not None and layout.size != size:
            raise Unsupported("it takes {}x{} images, whatever --size says".format(*layout.size))
        prefix = unused_prefix(tree) if tree else "imported"
        outputs = translate(source, layout, scaling or Scaling(), prefix)[-1].outputs
        trials = _trials(source, layout, class_names(source, outputs, data, classes), data)
        if tolerance is None:
            tolerance = QUANTISED_TOLERANCE if source.quantised else 0.0
        model, result = _convert(trials, scaling, tolerance, prefix, Path(output), progress)
        if tree is not None:
            progress("Choosing δ", 0, 0)
            held_out = (open_validation(calibrate) or data).shrunk_for(tree)
            model, result = _with_delta(graft(tree, model), result, held_out, accuracy)
        elif positive is not None or none_of_these:
            progress("Setting the threshold", 0, 0)
            held_out = open_validation(calibrate) or data
            if positive is None:
                model, result = _with_none_of_these(model, result, held_out, share)
            else:
                model, result = _as_filter(model, result, held_out, positive, share)
    except Unsupported as error:
        name = network if isinstance(network, str | os.PathLike) else type(network).__name__
        raise InputError(f"{name}: {error}") from error
    save_model(model, output)
    return result


def _stated_scaling(
    white: float | None, mean: Sequence[float] | None, std: Sequence[float] | None, bgr: bool
) -> Scaling | None:
    if not bgr and all(option is None for option in (white, mean, std)):
        return None
    return Scaling(
        1.0 if white is None else white,
        (0.0,) if mean is None else tuple(mean),
        (1.0,) if std is None else tuple(std),
        bgr,
    )


def _read(network: "StrPath | MLPClassifier") -> Network:
    if not isinstance(network, str | os.PathLike):
        return read_perceptron(network)
    path = Path(network)
    try:
        return read_tflite(path) if is_tflite(path) else read_onnx(path)
    except OSError as error:
        raise Unsupported(error.strerror or str(error)) from error


def _trials(source: Network, layout: Layout, classes: tuple[str, ...], data: Images) -> Trials:
    if len(data) < _LEAST_IMAGES:
        raise InputError(
            f"{data.source}: has {len(data)} image(s); calibration needs at least {_LEAST_IMAGES}"
        )
    rows = _sample(data, min(_CHECKED_IMAGES, _CHECKED_PIXELS // math.prod(layout.size)))
    labels = known_labels(data, classes)
    images = data.load(layout.size, rows)
    return Trials(source, layout, classes, images, None if labels is None else labels[rows])


def _convert(
    trials: Trials,
    stated: Scaling | None,
    tolerance: float,
    prefix: str,
    output: Path,
    progress: Progress,
) -> tuple[FalconModel, Imported]:
    images, labels, runtime = trials.images, trials.labels, trials.network.runtime
    progress("Importing", 0, 3)
    scaling = stated or choose_scaling(trials)
    check_options(trials, scaling)
    progress("Importing", 1, 3)
    layers = translate(trials.network, trials.layout, scaling, prefix)
    model = quantise(layers, trials.layout.size, trials.classes, images[:_CALIBRATION_IMAGES])
    progress("Importing", 2, 3)
    source, plain = trials.answers(scaling), model
    model = economise(
        plain, images, tolerance, lambda answers: source.disagreement(answers) <= MAX_DISAGREEMENT
    )
    whole, _ = golden.predict(model, images)
    check_agreement(source, runtime, whole, lambda: float_logits(layers, images).argmax(axis=1))
    progress("Importing", 3, 3)
    return replace(model, notes={"recipe": "imported", "scaling": str(scaling)}), Imported(
        model=output,
        size=model.size,
        classes=model.classes,
        layers=len(model.layers),
        weights=sum(layer.weights.size for layer in model.layers),
        scaling=str(scaling),
        scaling_guessed=stated is None,
        economised=model is not plain,
        runtime=runtime,
        images=len(images),
        agreement=float((whole == source.labels).mean()),
        clear_agreement=1 - source.disagreement(whole),
        accuracy=None if labels is None else float((whole == labels).mean()),
        float_accuracy=None if labels is None else float((source.labels == labels).mean()),
    )


def _with_delta(
    tree: FalconModel, result: Imported, data: Images, accuracy: float | None
) -> tuple[FalconModel, Imported]:
    """Choose δ on images that the tree has not trained on: on the others it is too sure."""
    if not isinstance(data, Dataset):
        raise InputError(f"{data.source}: has no labels, which --fallback-of needs to choose δ")
    data = data.subset(_sample(data, _THRESHOLD_IMAGES))
    fresh = ~np.isin(data.fingerprints(), tree.seen.fingerprints)
    if fresh.sum() < _LEAST_IMAGES:
        if accuracy is None and tree.delta:
            return tree, result  # Training chose this δ on images that it held out.
        raise InputError(
            f"{data.source}: the tree was trained on these images, so they cannot choose δ; "
            "give other images, or add a val part"
        )
    labels = data.labels_for(tree.classes)[fresh]
    choice = choose_delta(tree, data.load(tree.size, fresh), labels, accuracy)
    result = replace(result, tree_accuracy=choice.accuracy, fallback_share=choice.fallback_share)
    return replace(tree, delta=choice.delta), result


def _as_filter(
    network: FalconModel, result: Imported, data: Images, positive: str, coverage: float
) -> tuple[FalconModel, Imported]:
    if (label := find_name(positive, network.classes)) is None:
        raise InputError(
            f"the network has no class {positive!r}; it has {listing(network.classes)}"
        )
    if not isinstance(data, Dataset):
        raise InputError(f"{data.source}: has no labels, which --positive needs for its threshold")
    positive = network.classes[label]
    data = data.subset(choose_frames(both_kinds(data, positive), _THRESHOLD_IMAGES, seed=0))
    shown = data.positives(positive)
    check_supported(coverage, int(shown.sum()), data.source)
    model = thresholds.as_filter(network, label, positive)
    scores = np.hstack([thresholds.node_scores(model, each) for each in data.batches(model.size)])
    model, validation, _ = thresholds.with_threshold(model, scores, shown, coverage)
    return model, replace(result, classes=model.classes, positive=positive, validation=validation)


def _with_none_of_these(
    network: FalconModel, result: Imported, data: Images, coverage: float
) -> tuple[FalconModel, Imported]:
    """Images without labels are all taken to show the network's classes."""
    labels = known_labels(data, network.classes)
    data = data if labels is None else data.subset(labels >= 0)
    rows = _sample(data, _CHECKED_IMAGES)
    check_supported(coverage, len(rows), data.source)
    model, answers = thresholds.with_none_of_these(network, data.load(network.size, rows), coverage)
    turned_away = float(np.mean(answers == len(network.classes)))
    return model, replace(result, classes=model.classes, none_of_these_share=turned_away)


def _sample(data: Images, count: int) -> np.ndarray:
    """Data is often sorted by class, so the first images would not do."""
    return np.random.default_rng(0).permutation(len(data))[:count]
