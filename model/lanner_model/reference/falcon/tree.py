"""A whole tree in floating point, features included, and the golden model's distance from it."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from lanner_model.golden import falcon as golden
from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_model.models.layer import INPUT_SCALE, Layer
from lanner_model.ops.walk import walk
from lanner_model.reference.falcon.layer import run_layer
from lanner_model.reference.features import extract
from lanner_spec.neue.formats import SCORE, SCORE_ONE, VALUE, Activation

_BATCH = 128


def predict(
    model: FalconModel, images: np.ndarray
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """As the golden model's `predict`. The model must have its float weights."""

    def run(layer: Layer, tensors: Mapping[str, np.ndarray], scores: bool) -> np.ndarray:
        output = run_layer(layer, {name: _real(model, name, tensors[name]) for name in layer.reads})
        return output * SCORE_ONE if scores else output

    labels, scores = np.empty(len(images), np.int64), np.empty(len(images))
    for start in range(0, len(images), _BATCH):
        rows = slice(start, start + _BATCH)
        batch = walk(model, images[rows], extract, run)
        labels[rows], scores[rows] = batch.labels, batch.scores / SCORE_ONE
    return labels, scores


def stage_errors(model: FalconModel, images: np.ndarray) -> dict[str, float]:
    """Each stage's largest error against float, as a share of full scale.

    The float tree follows the golden model's paths and computes from the pixels on, so errors
    add up along a path. Float values beyond a tensor's range count as its limit. Full scale is
    that range, but for logits it is the span of the float values, which is far less.
    """
    errors: dict[str, float] = {}
    logits: dict[str, list[float]] = {}
    for batch in golden.run(model, images):
        pixels = batch.tensors[PIXELS]
        used = [name for name in model.features if name in batch.tensors]
        real = dict(extract(pixels, used))
        for name in used:
            error = np.abs(real[name] - batch.tensors[name])[batch.computed[name]].max()
            errors[name] = max(errors.get(name, 0), float(error) / (1 << VALUE.bits))
        real = {name: _real(model, name, real[name]) for name in used}
        real[PIXELS] = _real(model, PIXELS, pixels)
        for layer in model.layers if model.has_float_weights else ():
            if layer.name not in batch.tensors:
                continue
            real[layer.name] = run_layer(layer, real)
            rows = batch.computed[layer.name]
            whole = batch.tensors[layer.name][rows]
            scores = model.tensors[layer.name].scores
            low, high = (SCORE if scores else layer.output_precision.values(layer.signed)).limits
            wanted = np.clip(real[layer.name][rows] / layer.scale, low, high)
            error = float(np.abs(wanted - whole).max()) / (SCORE_ONE if scores else high - low + 1)
            errors[layer.name] = max(errors.get(layer.name, 0), error)
            if scores and layer.activation is not Activation.SIGMOID:
                logits.setdefault(layer.name, []).extend([wanted.min(), wanted.max()])
    for name, seen in logits.items():
        errors[name] /= max(float(max(seen) - min(seen)) / SCORE_ONE, 1)
    return {name: errors[name] for name in model.tensors if name in errors}


def _real(model: FalconModel, name: str, values: np.ndarray) -> np.ndarray:
    given = name == PIXELS or name in model.features
    return values.astype(np.float32) * np.float32(INPUT_SCALE) if given else values
