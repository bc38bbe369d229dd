"""A foreign network to a FALCON model of one node: traced, checked, scaled and calibrated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Protocol

import numpy as np
from scipy.special import log_softmax

from lanner_model.importer.layers import float_layers
from lanner_model.importer.pixels import Layout, Scaling, usual_scalings
from lanner_model.importer.values import Unsupported, Value
from lanner_model.models.falcon import PIXELS, FalconModel, input_tensors
from lanner_model.models.layer import INPUT_SCALE, FloatLayer, Layer, Wiring
from lanner_model.models.node import Node, Route
from lanner_model.reference.falcon import run_layer
from lanner_model.train.falcon.quantise import Quantiser
from lanner_spec.neue.formats import SCORE, SCORE_ONE

_BATCH = 64
_LARGEST_LOGIT = 0.75 * SCORE.max / SCORE_ONE
"""On the calibration images. The rest of the range is left for other images."""


class Traceable(Protocol):
    input_shape: tuple[int | None, ...]

    def trace(self, image: Value, /) -> Value: ...


@dataclass(frozen=True)
class Foreign:
    """A network and the layout of its input. Its layers' names will start with `prefix`."""

    network: Traceable
    layout: Layout
    prefix: str = "imported"

    def layers(self, scaling: Scaling) -> list[FloatLayer]:
        """Float layers on `INPUT_SCALE` times the pixels, within all of NeuE's limits."""
        with np.errstate(all="ignore"):
            output = self.network.trace(self.layout.input(scaling))
            layers = float_layers(output, scaling.mix(self.layout.channels), self.prefix)
        tensors = input_tensors(self.layout.size, ())
        for layer in layers:
            if not (np.isfinite(layer.weights).all() and np.isfinite(layer.bias).all()):
                raise Unsupported("its weights are not all finite")
            try:
                tensors[layer.name] = _blank(layer).check(tensors, 0, layer is layers[-1])
            except ValueError as error:
                raise Unsupported(str(error)) from error
        single = partial(np.asarray, dtype=np.float32)
        return [replace(l, weights=single(l.weights), bias=single(l.bias)) for l in layers]

    def guess_scaling(self, images: np.ndarray, labels: np.ndarray) -> Scaling:
        """The usual scaling with the least loss. Pixels stay in 0 to 1 without clear evidence."""
        scalings = usual_scalings(images, self.layout.channels)
        logits = np.stack([float_logits(self.layers(scaling), images) for scaling in scalings])
        losses = -log_softmax(logits, axis=2)[:, np.arange(len(labels)), labels]
        accuracy = (logits.argmax(axis=2) == labels).mean(axis=1)
        # A network that has learnt nothing has its least loss where its logits are smallest.
        chance = np.bincount(labels).max() / len(labels)
        skilled = accuracy > chance + 3 * math.sqrt(chance * (1 - chance) / len(labels))
        allowed = skilled & (accuracy > accuracy[0])
        best = int(np.where(allowed, losses.mean(axis=1), np.inf).argmin())
        saved = losses[0] - losses[best]
        return scalings[best if saved.mean() > 2 * saved.std() / math.sqrt(len(saved)) else 0]

    def model(self, scaling: Scaling, classes: Sequence[str], images: np.ndarray) -> FalconModel:
        """Quantise, calibrating on `images`."""
        *hidden, last = layers = self.layers(scaling)
        # Scores that saturate would tie, so very large logits are all scaled down.
        largest = float(np.abs(float_logits(layers, images).max(axis=1)).max())
        factor = _LARGEST_LOGIT / max(largest, _LARGEST_LOGIT)
        last = replace(last, weights=last.weights * factor, bias=last.bias * factor)
        try:
            quantised = Quantiser(images).node([*hidden, last])
            return FalconModel(
                size=self.layout.size,
                classes=tuple(classes),
                groups=((Node(quantised, tuple(map(Route, range(len(classes))))),),),
                notes={"recipe": "imported", "scaling": str(scaling)},
            )
        except ValueError as error:
            raise Unsupported(str(error)) from error


def float_logits(layers: Sequence[FloatLayer], images: np.ndarray) -> np.ndarray:
    """[images, classes], in floating point."""
    logits = []
    for start in range(0, len(images), _BATCH):
        tensors = {PIXELS: images[start : start + _BATCH] * np.float32(INPUT_SCALE)}
        for layer in layers:
            tensors[layer.name] = run_layer(layer, tensors)
        logits.append(tensors[layers[-1].name].reshape(-1, layers[-1].outputs))
    return np.concatenate(logits)


def _blank(layer: FloatLayer) -> Layer:
    """An integer layer of the same geometry, so that limits are checked before any work."""
    wiring = {field.name: getattr(layer, field.name) for field in fields(Wiring)}
    wiring["weights"] = np.zeros(layer.weights.shape, np.int8)
    wiring["bias"] = np.zeros(layer.outputs, np.int32)
    zeros = np.zeros(layer.outputs, np.uint8)
    residual_shift = None if layer.residual is None else zeros
    return Layer(**wiring, multiplier=zeros, shift=zeros, residual_shift=residual_shift)
