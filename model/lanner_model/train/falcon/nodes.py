"""Naming trained nodes, and stripping their float weights."""

from collections.abc import Sequence
from dataclasses import replace

from lanner_model.models.falcon import FalconModel
from lanner_model.models.layer import Layer
from lanner_model.models.node import Node, Route


def named(name: str, layers: Sequence[Layer], routes: Sequence[Route]) -> Node:
    """A node whose scores are called `name`, and whose hidden layers `name.1` and so on."""
    names = {layer.name: f"{name}.{number}" for number, layer in enumerate(layers, 1)}
    return renamed(Node(tuple(layers), tuple(routes)), names | {layers[-1].name: name})


def renamed(node: Node, names: dict[str, str]) -> Node:
    """The same node and arrays, with tensors called otherwise."""
    layers = tuple(
        replace(
            layer,
            name=names.get(layer.name, layer.name),
            inputs=tuple(names.get(name, name) for name in layer.inputs),
            residual=layer.residual and names.get(layer.residual, layer.residual),
        )
        for layer in node.layers
    )
    return Node(layers, node.routes)


def without_floats(model: FalconModel) -> FalconModel:
    def stripped(node: Node) -> Node:
        layers = (replace(layer, float_weights=None, float_bias=None) for layer in node.layers)
        return Node(tuple(layers), node.routes)

    return replace(model, groups=tuple(tuple(map(stripped, group)) for group in model.groups))
