"""Makes an imported network the fallback of a tree."""

from dataclasses import replace

from lanner_model.data.dataset import find_name, listing
from lanner_model.importer.values import Unsupported
from lanner_model.models.falcon import FalconModel
from lanner_model.models.node import Node, Route


def unused_prefix(tree: FalconModel) -> str:
    """A start for layer names that none of the tree's has."""
    prefix = "imported"
    while any(layer.name.startswith(prefix) for layer in tree.layers):
        prefix += "+"
    return prefix


def graft(tree: FalconModel, network: FalconModel) -> FalconModel:
    """`tree` with `network`'s one node as its fallback. What only the old fallback used goes.

    Leaves that handed their doubtful images to the old fallback hand them to the new one.
    """
    if network.size != tree.size:
        sizes = [f"{width}x{height}" for width, height in (network.size, tree.size)]
        raise Unsupported("it takes {} images and the tree takes {}".format(*sizes))
    labels = [find_name(name, tree.classes) for name in network.classes]
    if len(labels) != len(tree.classes) or set(labels) != set(range(len(labels))):
        raise Unsupported(f"its classes are not the tree's, which are {listing(tree.classes)}")
    needed = {0}
    for number in range(len(tree.groups)):
        if number in needed:
            children = {route.child for route in tree.routes(number)} - {tree.fallback}
            needed.update(child for child in children if child is not None)
    places: dict[int | None, int] = {number: place for place, number in enumerate(sorted(needed))}
    if tree.fallback is not None:
        places[tree.fallback] = len(needed)

    def renumbered(node: Node) -> Node:
        return Node(node.layers, tuple(replace(r, child=places.get(r.child)) for r in node.routes))

    groups = [tuple(map(renumbered, tree.groups[number])) for number in sorted(needed)]
    fallback = Node(network.layers, tuple(map(Route, labels)))
    try:
        return replace(
            tree, groups=(*groups, (fallback,)), fallback=len(groups), notes=network.notes
        )
    except ValueError as error:
        raise Unsupported(str(error)) from error
