"""A FALCON tree: groups of small networks, of which each image runs only one path.

An image starts at group 0, the roots. Every node of a group runs, and the highest score of them
all wins; ties go to the lowest node and output. Then:

1. At the roots only: if the scores diverge (`Divergence`, `delta`), go to the `fallback` group,
   or answer NOT FOUND if there is none.
2. The winning output's `Route` gives the class, or the group to run next.

The answer's score is the last group's highest, also for NOT FOUND.

A filter is a tree with a `positive` label. Each group's first output stands for that label, with
the threshold in its bias, and every other output for `NEGATIVE`. A filter's score is the first
output less the highest of the others, so the label is positive when the score is 0 or more.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from lanner_model.models import falcon_file
from lanner_model.models.checks import check_class_name
from lanner_model.models.layer import Layer, Tensor
from lanner_model.models.node import Group, Node, Route
from lanner_model.models.sapphire import NEGATIVE
from lanner_model.models.seen import Seen
from lanner_model.models.shrink import Shrink
from lanner_spec.neue import formats
from lanner_spec.neue.features import feature_shape
from lanner_spec.neue.formats import Activation, Divergence

PIXELS = "pixels"
NONE_OF_THESE = "none of these"
"""The class that a tree may have for images unlike all its others."""


@dataclass(frozen=True, eq=False, kw_only=True)
class FalconModel:
    """Checked against every limit when it is made: a ValueError names the cause."""

    kind: ClassVar[str] = "falcon"

    size: tuple[int, int]
    """Width, height."""
    classes: tuple[str, ...]
    groups: tuple[Group, ...]
    fallback: int | None = None
    delta: int = 0
    """In score units. With 0 the roots never diverge."""
    divergence: Divergence = Divergence.MARGIN
    positive: str | None = None
    """What a filter looks for. Its classes are `NEGATIVE` and this."""
    shrink: Shrink = Shrink.BOXES
    notes: Mapping[str, Any] = field(default_factory=dict)
    """How the model was made, as JSON values. They change no result."""
    seen: Seen = field(default_factory=Seen)

    def __post_init__(self) -> None:
        _need(1 <= len(self.classes) <= formats.MAX_CLASSES, f"1 to {formats.MAX_CLASSES} classes")
        _need(len(set(self.classes)) == len(self.classes), "distinct class names")
        for name in self.classes:
            check_class_name(name)
        sides = all(1 <= side <= formats.MAX_SIDE for side in self.size)
        _need(sides, f"a width and height from 1 to {formats.MAX_SIDE}")
        _need(0 <= self.delta <= formats.MAX_MARGIN, f"a delta from 0 to {formats.MAX_MARGIN}")
        _need(bool(self.groups) and all(self.groups), "a root, and a node in every group")
        _need(all(node.layers for node in self.nodes), "a layer in every node")
        _need(len(self.layers) <= formats.MAX_LAYERS, f"at most {formats.MAX_LAYERS} layers")
        _need(self.fallback is None or 0 < self.fallback < len(self.groups), "a valid fallback")
        for number in range(len(self.groups)):
            self._check_routes(number)
        if self.positive is not None:
            self._check_filter()
        _ = self.tensors  # Deriving them checks every layer.

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        return tuple(node for group in self.groups for node in group)

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        return tuple(layer for node in self.nodes for layer in node.layers)

    @cached_property
    def features(self) -> tuple[str, ...]:
        """The features that any layer reads, in order of first use."""
        made = {PIXELS, *(layer.name for layer in self.layers)}
        read = (name for layer in self.layers for name in layer.reads)
        return tuple(dict.fromkeys(name for name in read if name not in made))

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        """The pixels, the features in use and every layer's output, by name."""
        given = input_tensors(self.size, self.features)
        tensors, reachable = dict(given), {0: given}
        stage = formats.FIRST_LAYER_STAGE
        for number, group in enumerate(self.groups):
            _need(number in reachable, f"a route to group {number}")
            known = dict(reachable[number])
            for node in group:
                for layer in node.layers:
                    _need(layer.name not in tensors, f"one tensor named {layer.name!r}")
                    output = layer.check(known, stage, scores=layer is node.layers[-1])
                    tensors[layer.name] = known[layer.name] = output
                    stage += 1
            for child in self.children(number):
                earlier = reachable.get(child, known)
                reachable[child] = {name: known[name] for name in known if name in earlier}
        return tensors

    @property
    def has_float_weights(self) -> bool:
        return all(layer.float_weights is not None for layer in self.layers)

    def with_layers(self, change: Callable[[Layer], Layer]) -> Self:
        """The same tree after a change to each layer, in their order."""
        groups = tuple(
            tuple(replace(node, layers=tuple(map(change, node.layers))) for node in group)
            for group in self.groups
        )
        return replace(self, groups=groups)

    def routes(self, group: int) -> list[Route]:
        """The routes of a group's nodes, joined as their scores are."""
        return [route for node in self.groups[group] for route in node.routes]

    def children(self, group: int) -> Iterator[int]:
        """The groups that may run straight after this one."""
        yield from {route.child for route in self.routes(group) if route.child is not None}
        if group == 0 and self.fallback is not None:
            yield self.fallback

    def positions(self, layer: Layer) -> int:
        """A layer's windows, before pooling."""
        height, width, _ = layer.unpooled_shape(self.tensors[layer.inputs[0]].shape)
        return height * width

    def macs(self, layer: Layer) -> int:
        """A layer's multiplications before zero skipping, those by padding included."""
        return self.positions(layer) * layer.weights.size

    def describe(self) -> dict[str, Any]:
        """What `lanner inspect` shows."""
        return {
            "kind": self.kind,
            "size": list(self.size),
            "classes": list(self.classes),
            "positive": self.positive,
            "shrink": self.shrink.value,
            "features": list(self.features),
            "weights": sum(layer.weights.size for layer in self.layers),
            "float_weights": self.has_float_weights,
            "delta": self.delta / formats.SCORE_ONE,
            "divergence": self.divergence.name.lower(),
            "fallback_group": self.fallback,
            "nodes": [
                {
                    "name": node.name,
                    "group": number,
                    "layers": [self._describe_layer(layer) for layer in node.layers],
                    "routes": [route.describe(self.classes) for route in node.routes],
                }
                for number, group in enumerate(self.groups)
                for node in group
            ],
            "notes": dict(self.notes),
        }

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        meta, arrays = falcon_file.pack(self, self.layers)
        return meta, arrays | self.seen.pack()

    @classmethod
    def unpack(cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(**falcon_file.unpack(meta, arrays), seen=Seen.unpack(arrays))

    def _describe_layer(self, layer: Layer) -> dict[str, object]:
        kernel = "x".join(map(str, layer.kernel))
        return {
            "name": layer.name,
            "kind": layer.geometry.name + (f" {kernel}" if layer.geometry.windowed else ""),
            "inputs": list(layer.reads),
            "shape": list(self.tensors[layer.name].shape),
            "activation": layer.curve.function if layer.curve else layer.activation.name.lower(),
            "weight_bits": layer.weight_precision.value,
            "output_bits": layer.output_precision.value,
            "weights": layer.weights.size,
            "macs": self.macs(layer),
        }

    def _check_filter(self) -> None:
        _need(self.classes == (NEGATIVE, self.positive), f"{NEGATIVE!r} and its positive label")
        for number in range(len(self.groups)):
            first, *others = self.routes(number)
            decides = first == Route(label=1) and set(others) == {Route(label=0)}
            _need(decides, f"a positive output, then negative ones, in group {number}")

    def _check_routes(self, number: int) -> None:
        group = self.groups[number]
        sigmoids = {node.layers[-1].activation is Activation.SIGMOID for node in group}
        _need(len(sigmoids) == 1, f"one kind of score in group {number}, logits or sigmoids")
        for node in group:
            _need(
                len(node.routes) == node.layers[-1].outputs, f"a route per score of {node.name!r}"
            )
            for route in node.routes:
                valid = (
                    (route.label is not None or route.child is not None)
                    and (route.label is None or 0 <= route.label < len(self.classes))
                    and (route.child is None or number < route.child < len(self.groups))
                    and 0 <= route.sure <= formats.MAX_MARGIN
                )
                _need(valid, f"routes from {node.name!r} to classes or to later groups")


def input_tensors(size: tuple[int, int], features: tuple[str, ...]) -> dict[str, Tensor]:
    """The pixels and the named features of an image of this width and height."""
    tensors = {PIXELS: Tensor((size[1], size[0], 3), False, None)}
    _need(len(features) <= formats.MAX_FEATURES, f"at most {formats.MAX_FEATURES} features")
    for stage, name in enumerate(features):
        tensors[name] = Tensor(feature_shape(name, size), False, stage)
    return tensors


def _need(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"a FALCON tree needs {what}")
