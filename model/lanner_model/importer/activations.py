"""Functions of single values, each as the activation of a layer."""

import math
from dataclasses import replace

import numpy as np

from lanner_model.importer.drafts import Draft
from lanner_model.importer.linear import add
from lanner_model.importer.values import Unsupported, Value, copy, per_channel, settle, shared
from lanner_model.models.curve import Curve
from lanner_model.models.layer import FloatLayer
from lanner_model.reference.falcon.layer import run_layer
from lanner_spec.neue.formats import Activation, Pooling
from lanner_spec.neue.geometry import DEPTHWISE

_GATED = (Curve("silu"), Curve("hard_swish"))
"""The curves that exporters write as a product of a tensor and a function of it."""
_PROBES = np.linspace(-20, 20, 161)[:, None]
_GATE_TOLERANCE = 0.005
"""A quantised file states its constants and limits to one part in 255."""


def activate(value: Value, activation: Activation) -> Value:
    """ReLU or the sigmoid."""
    value = settle(_unpadded(value))
    if not (value.linear and value.plain):
        if activation is Activation.RELU and value.draft.unsigned and value.plain:
            return value
        value = copy(value)
    return value.amended(lambda layer: replace(layer, activation=activation))


def bend(value: Value, curve: Curve) -> Value:
    """A curve may fall in places, so it cannot move ahead of pooling."""
    value = settle(_unpadded(value))
    if not (value.linear and value.plain and value.takes(lambda layer: layer.pool == (1, 1))):
        value = copy(value)
    return value.amended(lambda layer: replace(layer, activation=Activation.CURVE, curve=curve))


def leak(value: Value, slopes: np.ndarray) -> Value:
    """A ReLU with a slope below zero: one for all channels, or one for each."""
    if np.ptp(slopes) == 0:
        return bend(value, Curve("leaky_relu", float(slopes.flat[0])))
    value = shared(value)
    return add(activate(value.affine(-1.0, 0.0), Activation.RELU).affine(1 - slopes, 0.0), value)


def tanh(value: Value) -> Value:
    return activate(value.affine(2.0, 0.0), Activation.SIGMOID).affine(2.0, -1.0)


def clip(value: Value, low: float, high: float) -> Value:
    """A ReLU with a ceiling, between offsets. `high` may be infinite, or on a ReLU, `low`."""
    if low <= 0 and value.never_negative:
        low = 0.0
    if not -math.inf < low < high:
        raise Unsupported("it has no lower limit below its upper one")
    value, top = activate(value.affine(1.0, -low), Activation.RELU), high - low
    if top < max(map(_ceiling, value.draft.layers), default=math.inf):
        if not _takes_ceiling(value):
            value = activate(copy(value), Activation.RELU)
        value = value.amended(lambda layer: replace(layer, ceiling=min(top, _ceiling(layer))))
    return value.affine(1.0, low)


def saturate(value: Value, low: float, high: float) -> Value:
    """What the range of a quantised tensor does on purpose.

    Quantisers leave out a ReLU or ReLU6 whose work the range does. Other ranges only say how far
    the source's calibration images went, and Lanner measures that again.
    """
    free = _takes_ceiling(value) or (value.linear and value.plain)
    if low != 0 or value.padded or (value.never_negative and not free):
        return value
    return clip(value, 0.0, high)


def multiply(first: Value, second: Value) -> Value:
    """A tensor times its own sigmoid or hard sigmoid, however the file spells that."""
    for value, gate in ((first, second), (second, first)):
        if (samples := _sample_gate(value, gate)) is None:
            continue
        inputs, gates = samples
        full = float(gates.flat[inputs.argmax()])
        for curve in _GATED:
            error = np.abs(gates * inputs / full - curve(inputs))
            if (error <= _GATE_TOLERANCE * (1 + np.abs(inputs))).all():
                # The gate was the other reader, and is no longer needed.
                return bend(replace(value, private=True), curve).affine(full, 0.0)
    raise Unsupported(
        "it multiplies two tensors, as squeeze-and-excite does; only SiLU and HardSwish may"
    )


def _sample_gate(value: Value, gate: Value) -> tuple[np.ndarray, np.ndarray] | None:
    """`value` and `gate` as [probes, channels], if the one is a function of the other alone."""
    if value.draft.shape != gate.draft.shape or not np.array_equal(value.index, gate.index):
        return None
    gain, offset = per_channel(value)
    given = (_PROBES - offset) / np.where(gain == 0, 1, gain)
    parts = zip(value.draft.pieces(), gate.draft.pieces(), strict=False)
    found = [_follow(last, first, given[:, channels]) for (first, channels), (last, _) in parts]
    gates = [each for each in found if each is not None]
    if len(gates) < len(found):
        return None
    gate_gain, gate_offset = per_channel(gate)
    used = np.unique(value.index % len(gain))
    return (given * gain + offset)[:, used], (np.hstack(gates) * gate_gain + gate_offset)[:, used]


def _follow(draft: Draft, origin: Draft, given: np.ndarray) -> np.ndarray | None:
    """`draft` where `origin` is `given`, if only copying layers lie between them."""
    layer, source = draft.layer, draft.source
    if draft is origin:
        return given
    if layer is None or source is None or draft.residual or draft.shape != source.shape:
        return None
    copies = layer.kernel == (1, 1) and (layer.geometry is DEPTHWISE or source.is_input)
    before = _follow(source, origin, given) if copies else None
    if before is None:
        return None
    return run_layer(replace(layer, inputs=("",)), {"": before[:, None, None]})[:, 0, 0]


def _unpadded(value: Value) -> Value:
    if value.padded:
        raise Unsupported("its input is padded")
    return value


def _ceiling(layer: FloatLayer) -> float:
    return math.inf if layer.ceiling is None else layer.ceiling


def _takes_ceiling(value: Value) -> bool:
    """Whether the value is a ReLU's, and a ceiling may be moved ahead of its layers' pooling."""
    return value.plain and value.takes(
        lambda layer: (layer.activation, layer.pooling) == (Activation.RELU, Pooling.MAX)
    )
