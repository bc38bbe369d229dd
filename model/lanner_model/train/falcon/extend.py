"""Add classes to a tree, reusing its nodes (the paper's section VI-D).

A new class follows the route that most of its images already take, and the fallback. Each group
on the way that must name it either gains a sibling node or is trained again, whichever measures
better. All other nodes keep their bytes.
"""

from dataclasses import dataclass, replace

import numpy as np

from lanner_model.evaluate.recall import Labels, balanced_accuracy
from lanner_model.golden.falcon import predict
from lanner_model.models.falcon import FalconModel
from lanner_model.models.node import Group, Node, Route
from lanner_model.train.falcon.nodes import named
from lanner_model.train.falcon.price import energy_uj
from lanner_model.train.falcon.trainer import Plan, Task, Trainer
from lanner_spec.errors import InputError
from lanner_spec.neue.formats import Activation
from lanner_spec.progress import Progress, quiet

_TOLERANCE = 0.01
"""The cheaper option wins unless its validation accuracy is lower by more than this."""
_SIBLING_HIDDEN = 16
_PRICED_IMAGES = 256


@dataclass(frozen=True)
class Option:
    """The whole tree's figures on validation data, with one group changed in one way."""

    group: str
    action: str
    accuracy: float
    energy_uj: float
    chosen: bool = False


@dataclass(frozen=True, eq=False)
class _Change:
    """A node to train, and the nodes of its group that stay."""

    action: str
    kept: Group
    name: str = ""
    plan: Plan | None = None
    task: Task | None = None
    routes: tuple[Route, ...] = ()


def extend(
    model: FalconModel, trainer: Trainer, progress: Progress = quiet
) -> tuple[FalconModel, list[Option]]:
    """`trainer.classes` are the model's, then the new ones."""
    progress("Routing the new classes", 0, 0)
    trainer.views.add(model.nodes)
    changes = {
        number: _changes(model, trainer, number, arrivals)
        for number, arrivals in _arrivals(model, trainer).items()
    }
    every = [change for choices in changes.values() for change in choices]
    by_fold: list[dict[_Change, Group]] = [{} for _ in trainer.folds]
    for done, change in enumerate(every):
        progress("Training nodes", done, len(every))
        for groups, (rows, _) in zip(by_fold, trainer.folds, strict=True):
            groups[change] = _train(trainer, change, rows)

    def grown(choice: dict[int, _Change], groups: dict[_Change, Group]) -> FalconModel:
        new = tuple(groups[choice[n]] if n in choice else g for n, g in enumerate(model.groups))
        try:
            return replace(model, classes=trainer.classes, groups=new)
        except ValueError as error:
            raise InputError(f"the extended tree passes a limit: {error}") from None

    def answers(choice: dict[int, _Change]) -> Labels:
        """To the trainer's `held` images, each from the fold that left it out."""
        folds = zip(by_fold, trainer.folds, strict=True)
        said = [predict(grown(choice, own), trainer.images[held])[0] for own, (_, held) in folds]
        return np.concatenate(said)

    def measure(number: int, change: _Change) -> Option:
        tried = choice | {number: change}
        accuracy = balanced_accuracy(answers(tried), trainer.truth)
        energy = energy_uj(grown(tried, by_fold[0]), trainer.sample(_PRICED_IMAGES))
        return Option(model.groups[number][0].name, change.action, accuracy, energy)

    choice, options = {number: choices[0] for number, choices in changes.items()}, []
    for done, (number, choices) in enumerate(changes.items()):
        progress("Measuring options", done, len(changes))
        measured = [measure(number, change) for change in choices]
        enough = max(option.accuracy for option in measured) - _TOLERANCE
        best = min(measured, key=lambda option: (option.accuracy < enough, option.energy_uj))
        choice[number] = choices[measured.index(best)]
        options += [replace(option, chosen=option is best) for option in measured]
    final = by_fold[0]
    if len(trainer.folds) > 1:
        everything = np.arange(len(trainer.labels))
        final = {change: _train(trainer, change, everything) for change in choice.values()}
    return replace(grown(choice, final), notes=trainer.notes("extend", answers(choice))), options


def _arrivals(model: FalconModel, trainer: Trainer) -> dict[int, dict[int, int]]:
    """For each group that a new class reaches, the output that most of its images pick there."""
    rows = trainer.folds[0][0]
    found: dict[int, dict[int, int]] = {}
    for label in range(len(model.classes), len(trainer.classes)):
        waiting = [0] if model.fallback is None else [0, model.fallback]
        while waiting:
            number = waiting.pop()
            picks = _picks(model.groups[number], trainer, rows[trainer.labels[rows] == label])
            output = found.setdefault(number, {})[label] = int(picks.argmax())
            child = model.routes(number)[output].child
            if child is not None and label not in found.get(child, {}):
                waiting.append(child)
    return dict(sorted(found.items()))


def _picks(group: Group, trainer: Trainer, rows: np.ndarray) -> np.ndarray:
    """How many of these images pick each of the group's outputs."""
    tensors = trainer.views.originals([node.name for node in group], rows)
    scores = np.concatenate([each[:, 0, 0] for each in tensors.values()], axis=1)
    return np.bincount(scores.argmax(axis=1), minlength=scores.shape[1])


def _changes(
    model: FalconModel, trainer: Trainer, number: int, arrivals: dict[int, int]
) -> list[_Change]:
    group, routes = model.groups[number], model.routes(number)
    outputs = _outputs(model, trainer, number)
    added: list[Route] = []
    for label, output in arrivals.items():
        if routes[output].label is None:  # It only passes the class on.
            outputs[label] = output
        else:
            outputs[label] = len(routes) + len(added)
            added.append(replace(routes[output], label=label))
    targets = outputs[trainer.labels]

    first = group[0]
    dense = all(layer.dense for node in group for layer in node.layers)
    sigmoid = first.layers[-1].activation is Activation.SIGMOID
    inputs = first.layers[0 if dense else -1].inputs
    changes = [_Change("keep", group)]
    if added:
        rivals = tuple(_logits(trainer, node) for node in group)
        name = f"{first.name}+{len(trainer.classes)}"
        plan = Plan(inputs, (_SIBLING_HIDDEN,), sigmoid)
        task = Task(targets, len(added), rivals)
        changes = [_Change("add a sibling", group, name, plan, task, tuple(added))]
    own = {layer.name for node in group for layer in node.layers}
    later = [layer for layer in model.layers if layer.name not in own]
    if dense and not any(own.intersection(layer.reads) for layer in later):
        reads = (name for node in group for layer in node.layers for name in layer.reads)
        hidden = tuple(layer.outputs for layer in first.layers[:-1])
        plan = Plan(
            tuple(name for name in dict.fromkeys(reads) if name not in own), hidden, sigmoid
        )
        task = Task(targets, len(routes) + len(added))
        changes.append(_Change("retrain", (), first.name, plan, task, (*routes, *added)))
    return changes


def _outputs(model: FalconModel, trainer: Trainer, number: int) -> np.ndarray:
    """For each class, the group's output that names it or leads to it; -1 if there is none."""
    below: dict[int | None, set[int | None]] = {None: set()}
    for later in range(len(model.groups) - 1, number, -1):
        below[later] = {n for r in model.routes(later) for n in (r.label, *below[r.child])}
    routes, outputs = model.routes(number), np.full(len(trainer.classes), -1)
    for label in range(len(model.classes)):
        naming = [n for n, route in enumerate(routes) if route.label == label]
        fitting = naming or [n for n, route in enumerate(routes) if label in below[route.child]]
        if fitting:
            picks = _picks(model.groups[number], trainer, np.flatnonzero(trainer.labels == label))
            outputs[label] = fitting[picks[fitting].argmax()]
    return outputs


def _logits(trainer: Trainer, node: Node) -> str:
    """The name of a node's scores before any sigmoid, which keeps their order."""
    last = node.layers[-1]
    if last.activation is not Activation.SIGMOID:
        return last.name
    linear = replace(last, name=f"?{last.name}", activation=Activation.IDENTITY)
    trainer.views.add([Node((linear,), node.routes)])
    return linear.name


def _train(trainer: Trainer, change: _Change, rows: np.ndarray) -> Group:
    if change.plan is None or change.task is None:
        return change.kept
    layers = trainer.train(change.plan, change.task, rows)
    return (*change.kept, named(change.name, layers, change.routes))
