"""A FALCON tree as JSON and arrays, for the model file."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from lanner_model.models.curve import Curve
from lanner_model.models.layer import Layer
from lanner_model.models.node import Node, Route
from lanner_model.models.shrink import Shrink
from lanner_spec.neue.formats import MAX_LAYERS, Activation, Divergence, Pooling, Precision

_REQUIRED = ("weights", "bias", "multiplier", "shift")
_OPTIONAL = ("residual_shift", "knots", "float_weights", "float_bias")


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", from_attributes=True)


class _Layer(_Record):
    name: str = Field(min_length=1, max_length=200)
    inputs: tuple[str, ...]
    activation: Activation
    ceiling: float | None = None
    curve: Curve | None = None
    weight_precision: Precision = Precision.INT8
    output_precision: Precision = Precision.INT8
    threshold: int = 0
    stride: tuple[int, int]
    padding: tuple[int, int, int, int]
    pool: tuple[int, int]
    pooling: Pooling
    residual: str | None
    scale: float


class _Node(_Record):
    layers: list[_Layer] = Field(max_length=MAX_LAYERS)
    routes: tuple[Route, ...]


class _Tree(_Record):
    size: tuple[int, int]
    classes: tuple[str, ...]
    groups: list[list[_Node]] = Field(max_length=MAX_LAYERS)
    fallback: int | None
    delta: int
    divergence: Divergence
    positive: str | None = None
    shrink: Shrink = Shrink.BILINEAR
    notes: dict[str, JsonValue]


def pack(tree: object, layers: Sequence[Layer]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """`tree` has the fields of `_Tree`."""
    arrays = {
        f"layer{number}.{part}": getattr(layer, part)
        for number, layer in enumerate(layers)
        for part in _REQUIRED + _OPTIONAL
        if getattr(layer, part) is not None
    }
    return _Tree.model_validate(tree).model_dump(mode="json"), arrays


def unpack(meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The arguments of `FalconModel`, which checks what the schema cannot."""
    try:
        tree = _Tree.model_validate(meta)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    numbers = iter(range(sum(len(node.layers) for group in tree.groups for node in group)))

    def layer(record: _Layer) -> Layer:
        prefix = f"layer{next(numbers)}."
        parts: dict[str, Any] = {part: arrays.get(prefix + part) for part in _REQUIRED + _OPTIONAL}
        for part in _REQUIRED:
            if parts[part] is None:
                raise ValueError(f"the array {prefix}{part} is missing")
        return Layer(**dict(record), **parts)

    groups = tuple(
        tuple(Node(tuple(map(layer, node.layers)), node.routes) for node in group)
        for group in tree.groups
    )
    return dict(tree) | {"groups": groups}
