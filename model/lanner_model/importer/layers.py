"""From a traced network's output to named float layers, in an order in which they can run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lanner_model.importer import values
from lanner_model.importer.values import Draft, Unsupported, Value
from lanner_model.models.falcon import PIXELS
from lanner_model.models.layer import INPUT_SCALE, FloatLayer
from lanner_model.reference.falcon.layer import accumulate, activate, pool
from lanner_spec.neue.formats import MAX_CHANNELS, MAX_LAYERS, Activation, Pooling

_BATCH = 16


def float_layers(output: Value, mix: np.ndarray, prefix: str) -> list[FloatLayer]:
    """The last layer is dense and gives logits. `mix` is `Scaling.mix`."""
    names: dict[Draft, str] = {}
    layers: list[FloatLayer] = []

    def emit(draft: Draft, depth: int) -> str:
        if draft.layer is None or draft.source is None:
            return PIXELS
        if max(depth, len(layers)) > MAX_LAYERS:
            raise Unsupported(f"it has more than {MAX_LAYERS} layers")
        if draft not in names:
            residual = emit(draft.residual, depth + 1) if draft.residual else None
            source = emit(draft.source, depth + 1)
            weights = draft.layer.weights
            names[draft] = f"{prefix}.{len(layers)}"
            layers.append(
                replace(
                    draft.layer,
                    name=names[draft],
                    inputs=(source,),
                    residual=residual,
                    weights=_on_rgb(weights, mix) if source == PIXELS else weights,
                )
            )
        return names[draft]

    emit(_logits(output), 0)
    return layers


def float_batches(
    layers: Sequence[FloatLayer], images: np.ndarray
) -> Iterator[tuple[FloatLayer, np.ndarray]]:
    """Run the layers on a few images at a time, giving each one's sums before its activation."""
    for start in range(0, len(images), _BATCH):
        tensors = {PIXELS: images[start : start + _BATCH] * np.float32(INPUT_SCALE)}
        for layer in layers:
            sums = accumulate(layer, tensors)
            yield layer, sums
            tensors[layer.name] = pool(layer, activate(layer, sums))


def float_logits(layers: Sequence[FloatLayer], images: np.ndarray) -> np.ndarray:
    """[images, classes], in floating point."""
    last = layers[-1]
    sums = [sums for layer, sums in float_batches(layers, images) if layer is last]
    return activate(last, np.concatenate(sums)).reshape(-1, last.outputs)


def _logits(output: Value) -> Draft:
    """A dense layer with a score per class. A single output is the second class's logit."""
    count = output.index.size
    if count != max(output.index.shape, default=1):
        raise Unsupported(f"its output has shape {output.index.shape}, not one score per class")
    if count > MAX_CHANNELS:
        raise Unsupported(f"it has {count:,} outputs; {MAX_CHANNELS:,} fit")
    output = values.settle(output.arranged(lambda array: array.reshape(1, -1)))
    draft, layer = output.draft, output.draft.layer
    plain = (output.gain == 1).all() and not output.offset.any()
    if layer and plain and (layer.activation, layer.pooling) == (Activation.SIGMOID, Pooling.MAX):
        # Unless it is averaged, a final sigmoid keeps the order, but rounds the best to a tie.
        layer = replace(layer, activation=Activation.IDENTITY)
        draft = replace(draft, layer=layer)
    elif layer and plain and count == 1 and _is_share(layer):
        output, plain = output.affine(1.0, -0.5), False
    if layer and plain and layer.dense and layer.ceiling is None and draft.residual is None:
        picked = output.index.ravel()
        layer = replace(layer, weights=layer.weights[:, picked], bias=layer.bias[picked])
    else:
        draft = values.dense(replace(output, draft=draft), np.eye(count), np.zeros(count)).draft
        layer = draft.layer
    assert layer is not None
    if count == 1:
        sides = np.array([-0.5, 0.5])
        layer = replace(layer, weights=layer.weights * sides, bias=layer.bias * sides)
    return replace(draft, layer=layer)


def _is_share(layer: FloatLayer) -> bool:
    """Whether its outputs run from 0 to 1, so that two classes part at a half."""
    return layer.activation is Activation.SIGMOID or layer.ceiling == 1


def _on_rgb(weights: np.ndarray, mix: np.ndarray) -> np.ndarray:
    """Weights on the network's own channels, as weights on red, green and blue."""
    outputs = weights.shape[-1]
    mixed = mix @ weights.reshape(-1, mix.shape[1], outputs)
    return mixed.reshape(*weights.shape[:-2], -1, outputs)
