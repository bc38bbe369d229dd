"""Join trees, whose nodes keep their bytes: behind a chooser, or by the paper's section III-B3."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from lanner_model.models.falcon import FalconModel
from lanner_model.models.layer import Layer
from lanner_model.models.node import Node, Route
from lanner_model.train.falcon.nodes import named, renamed
from lanner_spec.errors import InputError
from lanner_spec.neue.formats import MAX_CLASSES, MAX_LAYERS

Place = tuple[int, ...]
"""Where a group goes in the merged tree. Places sort so that routes still lead forward."""

_ROOTS, _BEFORE_FALLBACK, _FALLBACK, _AFTER_FALLBACK = range(4)


def joint_classes(trees: Sequence[FalconModel]) -> tuple[str, ...]:
    """The classes of all the trees, each name once."""
    return tuple(dict.fromkeys(name for tree in trees for name in tree.classes))


def check_mergeable(trees: Sequence[FalconModel], more_layers: int = 0) -> None:
    """Refuse trees that take different images, or that together would pass a limit."""
    sizes = list(dict.fromkeys("{}x{}".format(*tree.size) for tree in trees))
    if len(sizes) > 1:
        raise InputError(f"the models take {' and '.join(sizes)} images; train with one --size")
    for what, count, most in (
        ("classes", len(joint_classes(trees)), MAX_CLASSES),
        ("layers", sum(len(tree.layers) for tree in trees) + more_layers, MAX_LAYERS),
    ):
        if count > most:
            raise InputError(f"the merged tree would have {count:,} {what}; the limit is {most:,}")


def merge_behind(
    chooser: Sequence[Layer], owners: Sequence[int], trees: Sequence[FalconModel]
) -> FalconModel:
    """`chooser` scores each of `joint_classes`, and the tree that owns the winner answers."""
    inner = [without_divergence(tree) for tree in trees]
    groups, places = _gather(inner, lambda tree, group: (tree, group), first=1)
    front = named("chooser", chooser, [Route(child=places[owner, 0]) for owner in owners])
    return _merged(trees, [[front], *groups])


def merge_roots(trees: Sequence[FalconModel]) -> FalconModel:
    """The paper's rule: all the roots run, and the highest score picks the path.

    If every tree has a fallback, those become siblings too, and the least delta holds. Otherwise a
    tree's fallback would be asked about classes that it does not know, so it serves only its own.
    """
    check_mergeable(trees)
    shared = all(tree.fallback is not None for tree in trees)
    shared = shared and len({tree.divergence for tree in trees}) == 1
    if not shared:
        trees = [without_divergence(tree) for tree in trees]

    def place(tree: int, group: int) -> Place:
        fallback = trees[tree].fallback
        if group in (0, fallback):
            return (_FALLBACK if group else _ROOTS,)
        early = fallback is None or group < fallback
        return _BEFORE_FALLBACK if early else _AFTER_FALLBACK, tree, group

    groups, places = _gather(trees, place)
    merged = _merged(trees, groups, places[(_FALLBACK,)] if shared else None)
    return replace(
        merged,
        delta=min(tree.delta for tree in trees),
        divergence=trees[0].divergence,
        notes={"recipe": "merge", "trees": len(trees)},
    )


def without_divergence(tree: FalconModel) -> FalconModel:
    """The tree with routes in place of its divergence test, which only the first group can have.

    An answer that would be final goes on to the fallback if its margin is under delta. For a root
    with no leaves and the margin test, that changes nothing. With leaves, it is the leaf's margin.
    """

    def doubted(node: Node) -> Node:
        routes = (
            Route(route.label, tree.fallback, tree.delta) if route.child is None else route
            for route in node.routes
        )
        return Node(node.layers, tuple(routes))

    before = tree.fallback or 0
    groups = (
        *(tuple(map(doubted, group)) for group in tree.groups[:before]),
        *tree.groups[before:],
    )
    try:
        return replace(tree, groups=groups, fallback=None, delta=0)
    except ValueError as error:
        raise InputError(f"these models cannot be merged: {error}") from None


def _gather(
    trees: Sequence[FalconModel], place: Callable[[int, int], Place], first: int = 0
) -> tuple[list[list[Node]], dict[Place, int]]:
    """The trees' nodes in groups, and each place's group, numbered from `first`.

    `place` takes a tree's number and one of its groups. Groups with one place become siblings.
    """
    places = [[place(n, group) for group in range(len(t.groups))] for n, t in enumerate(trees)]
    numbers = {each: n for n, each in enumerate(sorted(set().union(*places)), first)}
    groups: dict[Place, list[Node]] = {each: [] for each in numbers}
    classes = joint_classes(trees)
    for number, (tree, own) in enumerate(zip(trees, places, strict=True), 1):
        names = {layer.name: f"{number}/{layer.name}" for layer in tree.layers}
        labels = [classes.index(name) for name in tree.classes]
        children = [numbers[each] for each in own]
        for each, group in zip(own, tree.groups, strict=True):
            for node in group:
                routes = tuple(_renumbered(route, labels, children) for route in node.routes)
                groups[each].append(renamed(Node(node.layers, routes), names))
    return list(groups.values()), numbers


def _renumbered(route: Route, labels: list[int], children: list[int]) -> Route:
    label = None if route.label is None else labels[route.label]
    return Route(label, None if route.child is None else children[route.child], route.sure)


def _merged(
    trees: Sequence[FalconModel], groups: list[list[Node]], fallback: int | None = None
) -> FalconModel:
    try:
        return FalconModel(
            size=trees[0].size,
            classes=joint_classes(trees),
            groups=tuple(map(tuple, groups)),
            fallback=fallback,
        )
    except ValueError as error:
        raise InputError(f"these models cannot be merged: {error}") from None
