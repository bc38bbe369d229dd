"""The paper's recipe: feature selection (section III-A) and Algorithm 1, with sigmoid networks."""

from dataclasses import dataclass

import numpy as np

from lanner_model.evaluate.recall import Labels
from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_model.models.node import Route
from lanner_model.ops.walk import confidence
from lanner_model.train.falcon.delta import accuracy_at
from lanner_model.train.falcon.nodes import named
from lanner_model.train.falcon.trainer import Plan, Task, Trainer
from lanner_spec.neue.features import paper_features
from lanner_spec.neue.formats import SCORE_ONE, Divergence
from lanner_spec.progress import Progress, quiet

THRESHOLD = 0.7
"""The paper's Delta, which it puts at 0.6 to 0.8."""
_DELTA_STEPS = 64
_HIDDEN = 32
_WIDTH_STEP = 16
_MOST_FALLBACK_HIDDEN = 128
_PIXEL_WEIGHTS = 1_100_000
"""For the root and the fallback together, so that the tree fits the paper's 1500 KB."""


@dataclass(frozen=True)
class Consensus:
    """Classes that chose the same feature, and so share a leaf."""

    features: tuple[int, ...]
    """That feature, and perhaps a second for the leaf to read."""
    classes: tuple[int, ...]


def select_features(confidences: np.ndarray, threshold: float) -> list[Consensus]:
    """Group the classes, given each feature's mean confidence in each: [features, classes].

    A class goes with its best feature. If that stays under the threshold (the paper's Delta), its
    leaf reads one more feature: the best of the rest for its weak classes. If all classes choose
    one feature there is nothing to route, so the half that lose least go with their runners-up.
    """
    best, second = np.argsort(-confidences, axis=0, kind="stable")[:2]
    each = np.arange(confidences.shape[1])
    if len(set(best)) == 1:
        loss = confidences[best, each] - confidences[second, each]
        moved = np.argsort(loss, kind="stable")[: len(each) // 2]
        best[moved] = second[moved]
    groups = []
    for feature in np.unique(best).tolist():
        weak = (best == feature) & (confidences[feature] < threshold)
        ranked = np.argsort(-confidences[:, weak].sum(axis=1), kind="stable")
        more = ranked[ranked != feature][: int(weak.any())].tolist()
        groups.append(Consensus((feature, *more), tuple(each[best == feature].tolist())))
    return groups


def train(
    trainer: Trainer,
    accuracy: float | None = None,
    feature_threshold: float = THRESHOLD,
    fallback: bool = True,
    divergence: Divergence = Divergence.MARGIN,
    progress: Progress = quiet,
) -> FalconModel:
    """Delta is the least that reaches `accuracy` on validation data, else the most accurate."""
    pixels = trainer.images[0].size
    features = paper_features(trainer.size)
    confidences = _confidences(trainer, list(features.values()), progress)
    groups = select_features(confidences, feature_threshold)
    titles, steps = list(features), len(groups) + 1 + fallback

    progress("Training nodes", 0, steps)
    group_of = np.empty(len(trainer.classes), np.int64)
    for number, group in enumerate(groups):
        group_of[list(group.classes)] = number
    root_task = Task(group_of[trainer.labels], len(groups))
    root = trainer.candidate(Plan((PIXELS,), (_HIDDEN,), sigmoid=True), root_task)
    path, answers = root.scores.argmax(axis=1), np.empty(len(trainer.held), np.int64)
    routes, later = [], []
    for number, group in enumerate(groups):
        progress("Training nodes", 1 + number, steps)
        if len(group.classes) == 1:
            routes.append(Route(group.classes[0]))
            answers[path == number] = group.classes[0]
            continue
        inputs = tuple(name for feature in group.features for name in features[titles[feature]])
        task = Task.among(group.classes, trainer.labels)
        leaf = trainer.candidate(Plan(inputs, (_HIDDEN,), sigmoid=True), task)
        answers[path == number] = np.take(group.classes, leaf.scores[path == number].argmax(axis=1))
        name = f"leaf-{titles[group.features[0]]}"
        later.append(named(name, trainer.finish(leaf).layers, [Route(n) for n in group.classes]))
        routes.append(Route(child=len(later)))

    delta = 0
    if fallback:
        progress("Training nodes", steps - 1, steps)
        flat = trainer.candidate(Plan((PIXELS,), (_fallback_width(pixels),), sigmoid=True))
        every = [Route(n) for n in range(len(trainer.classes))]
        later.append(named("fallback", trainer.finish(flat).layers, every))
        leads, helped = confidence(root.scores, divergence), flat.scores.argmax(axis=1)
        delta = _choose_delta(leads, answers, helped, trainer.truth, accuracy)
        answers = np.where(leads < delta, helped, answers)
    progress("Training nodes", steps, steps)

    chosen = {
        trainer.classes[label]: [
            titles[each.features[0]],
            float(confidences[each.features[0], label]),
        ]
        for each in groups
        for label in each.classes
    }
    return FalconModel(
        size=trainer.size,
        classes=trainer.classes,
        groups=tuple((n,) for n in [named("root", trainer.finish(root).layers, routes), *later]),
        fallback=len(later) if fallback else None,
        delta=delta,
        divergence=divergence,
        notes=trainer.notes("paper", answers) | {"feature_and_confidence": chosen},
    )


def _fallback_width(pixels: int) -> int:
    """As many hidden units as fit beside the root's, in whole rows of NeuE's lanes."""
    room = _PIXEL_WEIGHTS // pixels - _HIDDEN
    return min(_MOST_FALLBACK_HIDDEN, room // _WIDTH_STEP * _WIDTH_STEP)


def _confidences(
    trainer: Trainer, features: list[tuple[str, ...]], progress: Progress
) -> np.ndarray:
    """Each feature's network's mean output for the right class, over validation images."""
    progress("Selecting features", 0, len(features))
    trainer.views.get([name for names in features for name in names])
    classes, means = len(trainer.classes), []
    counts = np.maximum(np.bincount(trainer.truth, minlength=classes), 1)
    for names in features:
        scores = trainer.candidate(Plan(names, (_HIDDEN,), sigmoid=True)).scores
        own = scores[np.arange(len(scores)), trainer.truth] / SCORE_ONE
        means.append(np.bincount(trainer.truth, own, classes) / counts)
        progress("Selecting features", len(means), len(features))
    return np.round(means, 4)


def _choose_delta(
    leads: np.ndarray, alone: Labels, helped: Labels, truth: Labels, accuracy: float | None
) -> int:
    deltas = np.arange(0, SCORE_ONE + 1, SCORE_ONE // _DELTA_STEPS)
    reached = accuracy_at(deltas, leads, alone, helped, truth)
    wanted = reached.max() if accuracy is None else min(accuracy, reached.max())
    return int(deltas[np.argmax(reached >= wanted)])
