"""From a traced network's output to named float layers, in an order in which they can run."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lanner_model.importer.channels import blocks_of, with_blocks
from lanner_model.importer.drafts import Draft
from lanner_model.importer.linear import dense
from lanner_model.importer.values import Unsupported, Value, settle
from lanner_model.models.falcon import PIXELS
from lanner_model.models.layer import INPUT_SCALE, FloatLayer
from lanner_model.reference.falcon.layer import accumulate, activate, pool
from lanner_spec.neue.formats import MAX_CHANNELS, MAX_LAYERS, Activation, Pooling

_BATCH_PIXELS = 16 * 64 * 64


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
            layer, source = draft.layer, draft.source
            residual = emit(draft.residual, depth + 1) if draft.residual else None
            blocks = {
                emit(part, depth + 1): mix @ block if part.is_input else block
                for part, block in _blocks(layer, source).items()
            }
            names[draft] = f"{prefix}.{len(layers)}"
            layer = replace(layer, name=names[draft], residual=residual)
            # ReLU changes nothing here but to keep all eight bits.
            if depth and draft.unsigned and layer.activation is Activation.IDENTITY:
                layer = replace(layer, activation=Activation.RELU)
            layers.append(with_blocks(layer, blocks, layer.bias))
        return names[draft]

    emit(_logits(output), 0)
    return layers


def float_batches(
    layers: Sequence[FloatLayer], images: np.ndarray
) -> Iterator[tuple[FloatLayer, np.ndarray]]:
    """Run the layers on a few images at a time, giving each one's sums before its activation."""
    batch = max(_BATCH_PIXELS // math.prod(images.shape[1:3]), 1)
    for start in range(0, len(images), batch):
        tensors = {PIXELS: images[start : start + batch] * np.float32(INPUT_SCALE)}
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
    output = settle(output.arranged(lambda array: array.reshape(1, -1)))
    draft, layer = output.draft, output.draft.layer
    plain = (output.gain == 1).all() and not output.offset.any()
    if layer and plain and (layer.activation, layer.pooling) == (Activation.SIGMOID, Pooling.MAX):
        # Unless it is averaged, a final sigmoid keeps the order, but rounds the best to a tie.
        layer = replace(layer, activation=Activation.IDENTITY)
        draft = replace(draft, layer=layer)
    elif layer and plain and count == 1 and _is_share(layer):
        output, plain = output.affine(1.0, -0.5), False
    if layer and plain and layer.dense and not (layer.ceiling or layer.curve or draft.residual):
        picked = output.index.ravel()
        layer = replace(layer, weights=layer.weights[:, picked], bias=layer.bias[picked])
    else:
        draft = dense(replace(output, draft=draft), np.eye(count), np.zeros(count)).draft
        layer = draft.layer
    assert layer is not None
    if count == 1:
        sides = np.array([-0.5, 0.5])
        layer = replace(layer, weights=layer.weights * sides, bias=layer.bias * sides)
    return replace(draft, layer=layer)


def _is_share(layer: FloatLayer) -> bool:
    """Whether its outputs run from 0 to 1, so that two classes part at a half."""
    return layer.activation is Activation.SIGMOID or layer.ceiling == 1


def _blocks(layer: FloatLayer, source: Draft) -> dict[Draft, np.ndarray]:
    """The layer's weights on each part of its source that it reads, as `channels.Blocks` are."""
    (whole,) = blocks_of(replace(layer, inputs=("",)), {"": source.shape[2]}).values()
    if not source.parts:
        return {source: whole}
    blocks: dict[Draft, np.ndarray] = {}
    for part, channels in source.pieces():
        blocks[part] = blocks.get(part, 0) + whole[:, channels]
    return {part: block for part, block in blocks.items() if block.any()} or blocks
