"""Join trees under several roots, with no retraining (the paper's section III-B3)."""

from collections.abc import Sequence
from dataclasses import replace

from lanner_model.models.falcon import FalconModel
from lanner_model.models.node import Node, Route
from lanner_model.train.falcon.nodes import renamed
from lanner_spec.errors import InputError


def merge(models: Sequence[FalconModel]) -> FalconModel:
    """All the roots run, and the highest score picks the path. Classes are matched by name.

    If every tree has a fallback, those become siblings too, and the least delta holds. Otherwise a
    tree's fallback would be asked about classes that it does not know, so it serves only its own
    root's answers, and only those that have no leaf.
    """
    sizes = list(dict.fromkeys("{}x{}".format(*model.size) for model in models))
    if len(sizes) > 1:
        raise InputError(f"the models take {' and '.join(sizes)} images; train with one --size")
    classes = tuple(dict.fromkeys(name for model in models for name in model.classes))
    shared = all(model.fallback is not None for model in models)
    shared = shared and len({model.divergence for model in models}) == 1

    def key(tree: int, group: int) -> tuple[int, int, int]:
        """Sorts the groups so that routes still lead forward. Equal keys become siblings."""
        fallback = models[tree].fallback if shared else None
        if group in (0, fallback):
            return 2 * bool(group), 0, 0
        return 1 if fallback is None or group < fallback else 3, tree, group

    routes = [_routes(model, shared) for model in models]
    keys = sorted({key(tree, group) for tree, kept in enumerate(routes) for group in kept})
    groups: list[list[Node]] = [[] for _ in keys]
    for tree, model in enumerate(models):
        names = {layer.name: f"{tree + 1}/{layer.name}" for layer in model.layers}
        labels = {old: classes.index(name) for old, name in enumerate(model.classes)}
        places = {group: keys.index(key(tree, group)) for group in routes[tree]}
        for group, per_node in routes[tree].items():
            for node, own in zip(model.groups[group], per_node, strict=True):
                moved = tuple(_moved(route, labels, places) for route in own)
                groups[places[group]].append(renamed(Node(node.layers, moved), names))
    try:
        return FalconModel(
            size=models[0].size,
            classes=classes,
            groups=tuple(map(tuple, groups)),
            fallback=keys.index((2, 0, 0)) if shared else None,
            delta=min(model.delta for model in models) if shared else 0,
            divergence=models[0].divergence,
            notes={"recipe": "merge", "trees": len(models)},
        )
    except ValueError as error:
        raise InputError(f"these models cannot be merged: {error}") from None


def _moved(route: Route, labels: dict[int, int], places: dict[int, int]) -> Route:
    label = None if route.label is None else labels[route.label]
    return Route(label, None if route.child is None else places[route.child], route.sure)


def _routes(model: FalconModel, shared: bool) -> dict[int, list[tuple[Route, ...]]]:
    """Each node's routes, for the groups that can still be reached."""
    kept: dict[int, list[tuple[Route, ...]]] = {}
    reached = {0, model.fallback} if shared else {0}
    for number, group in enumerate(model.groups):
        if number not in reached:
            continue
        kept[number] = [node.routes for node in group]
        if number == 0 and not shared and model.fallback is not None:
            unsure = Route(child=model.fallback, sure=model.delta)
            kept[0] = [
                tuple(replace(unsure, label=r.label) if r.child is None else r for r in routes)
                for routes in kept[0]
            ]
        reached |= {route.child for routes in kept[number] for route in routes}
    return kept
