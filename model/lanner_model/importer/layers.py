"""From a traced network's output to named float layers, in an order in which they can run."""

from dataclasses import replace

import numpy as np

from lanner_model.importer import values
from lanner_model.importer.values import Draft, Unsupported, Value
from lanner_model.models.falcon import PIXELS
from lanner_model.models.layer import FloatLayer
from lanner_spec.neue.formats import MAX_CHANNELS, MAX_LAYERS, Activation, Pooling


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
    if layer is not None and plain and layer.dense and draft.residual is None:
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


def _on_rgb(weights: np.ndarray, mix: np.ndarray) -> np.ndarray:
    """Weights on the network's own channels, as weights on red, green and blue."""
    outputs = weights.shape[-1]
    mixed = mix @ weights.reshape(-1, mix.shape[1], outputs)
    return mixed.reshape(*weights.shape[:-2], -1, outputs)
