"""The default recipe: search for the tree that reaches an accuracy on the least energy.

A tree is a root that names every class, with optional leaves and an optional fallback. The root's
margin picks the path: under delta, the fallback; from `sure` up, the root's own answer; between
the two, the leaf for the group of classes that the root confuses with its answer.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.cluster import spectral_clustering

from lanner_model.compiler.neue.plan import fits_default
from lanner_model.evaluate.recall import Labels, exact_shares
from lanner_model.golden.falcon import predict
from lanner_model.models.falcon import FalconModel
from lanner_model.models.node import Route
from lanner_model.ops.walk import confidence
from lanner_model.train.falcon.blend import blend, blended_scores
from lanner_model.train.falcon.feature_sets import feature_sets, is_grey
from lanner_model.train.falcon.nodes import named
from lanner_model.train.falcon.price import energy_uj
from lanner_model.train.falcon.trainer import CALIBRATION_IMAGES, Candidate, Plan, Task, Trainer
from lanner_spec.errors import InputError
from lanner_spec.neue.formats import MAX_MARGIN, SCORE_ONE
from lanner_spec.progress import Progress, quiet

CANDIDATES = (
    # (feature set, hidden units, leaves), the most useful first. Without leaves it is one network,
    # which may serve as the root or the fallback.
    (2, 32, 0), (4, 256, 0), (1, 16, 0), (3, 64, 0), (4, 128, 2), (0, 0, 0), (4, 128, 0),
    (2, 16, 0), (3, 32, 0), (4, 64, 2), (1, 0, 0), (4, 64, 0), (3, 128, 0), (4, 64, 4),
    (0, 16, 0), (1, 32, 0), (2, 0, 0), (2, 64, 0), (3, 0, 0), (3, 64, 2), (4, 0, 0), (4, 32, 0),
)  # fmt: skip
TOLERANCE = 0.005
"""With no accuracy asked, the tree may fall this far short of the best single network."""
_THRESHOLDS = 50
_PRICED_IMAGES = 24
_LEAST_COST_SHARE = 0.9
"""In a tree, a network costs at least this share of what it does alone: only its banks differ."""


@dataclass(frozen=True, eq=False)
class _Leaves:
    group_of: np.ndarray
    """Each class's leaf."""
    nodes: tuple[Candidate, ...]
    classes: tuple[np.ndarray, ...]
    """What each leaf's outputs stand for."""


@dataclass(frozen=True)
class _Tree:
    root: Candidate
    leaves: _Leaves | None
    fallback: Candidate | None
    blended: bool = False
    delta: int = 0
    sure: int = 0
    accuracy: float = 0.0
    energy: float = math.inf


def train(
    trainer: Trainer,
    accuracy: float | None = None,
    budget: int | None = None,
    progress: Progress = quiet,
) -> FalconModel:
    """Train the first `budget` candidates, and join the best of them into a tree.

    An asked accuracy must be passed by one standard error, since the search favours lucky trees.
    If no tree does so, the result is the most accurate one. The tree outgrows the `default` build
    only for the sake of an asked accuracy, or if no network fits it.
    """
    sets, chosen = feature_sets(trainer.size, is_grey(trainer.images)), CANDIDATES[:budget]
    progress("Computing features", 0, 0)
    trainer.views.get([name for number, _, _ in chosen for name in sets[number]])
    progress("Computing features", 1, 1)
    networks: list[Candidate] = []
    leaf_sets: list[_Leaves] = []
    for done, (number, width, leaves) in enumerate(chosen):
        progress("Training candidates", done, len(chosen))
        plan = Plan(sets[number], (width,) if width else ())
        if not leaves:
            networks.append(trainer.candidate(plan))
        elif len(trainer.classes) >= 2 * leaves:
            leaf_sets.append(_train_leaves(trainer, networks[0], plan, leaves))
    progress("Training candidates", len(chosen), len(chosen))

    fitting = [each for each in networks if _fits(trainer, _Tree(each, None, None))]
    if accuracy is None:
        target = max(map(trainer.accuracy, fitting or networks)) - TOLERANCE
    else:
        variance = accuracy * (1 - accuracy) * np.square(trainer.truth_weights).sum()
        target = accuracy + math.sqrt(variance)
    best = _search(trainer, fitting or networks, leaf_sets, target, progress, bool(fitting))
    if fitting and best.accuracy < target:
        best = _search(trainer, networks, leaf_sets, target, progress)
    leaf_set = best.leaves and replace(
        best.leaves, nodes=tuple(map(trainer.finish, best.leaves.nodes))
    )
    fallback = best.fallback and trainer.finish(best.fallback)
    best = replace(best, root=trainer.finish(best.root), leaves=leaf_set, fallback=fallback)
    model, answers = _assemble(trainer, best), _answers(best)
    if len(trainer.folds) == 1:  # The search's blended scores were not rounded as the tree's are.
        answers = predict(model, trainer.images[trainer.held])[0]
    return replace(model, notes=trainer.notes("efficient", answers))


def confusion_groups(scores: np.ndarray, truth: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each class's group, so that most of the confusion in `scores` stays inside groups."""
    confusion = np.zeros((scores.shape[1],) * 2)
    np.add.at(confusion, truth, softmax(scores / SCORE_ONE, axis=1))
    confusion /= np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    affinity = confusion + confusion.T + 1e-6
    groups = spectral_clustering(
        affinity, n_clusters=count, random_state=seed, assign_labels="cluster_qr"
    )
    return np.unique(groups, return_inverse=True)[1]


def _train_leaves(trainer: Trainer, root: Candidate, plan: Plan, count: int) -> _Leaves:
    """A leaf learns its group's classes, and the strays that `root` would send it."""
    group_of = confusion_groups(root.scores, trainer.truth, count, trainer.seed)
    labels = trainer.labels
    sent = group_of[trainer.scores(root.layers, np.arange(len(labels))).argmax(axis=1)]
    nodes, classes = [], []
    for group in range(group_of.max() + 1):
        members = (group_of[labels] == group) | (sent == group)
        classes.append(np.unique(labels[members]))
        task = Task.among(classes[-1].tolist(), labels)
        task = replace(task, targets=np.where(members, task.targets, -1))
        nodes.append(trainer.candidate(plan, task))
    return _Leaves(group_of, tuple(nodes), tuple(classes))


def _search(
    trainer: Trainer,
    networks: list[Candidate],
    leaf_sets: list[_Leaves],
    target: float,
    progress: Progress,
    must_fit: bool = False,
) -> _Tree:
    """The cheapest tree that reaches `target`, or else the most accurate."""

    def rank(tree: _Tree) -> tuple[float, float]:
        return -min(tree.accuracy, target), tree.energy

    alone = {each: _path_energies(trainer, _Tree(each, None, None))[0] for each in networks}
    shapes = list(_shapes(networks, leaf_sets))
    best = shapes[0]
    for done, shape in enumerate(shapes, 1):
        root = alone[shape.root]
        least = root, root, max(root, alone[shape.fallback or shape.root])
        tuned = _tune(trainer, shape, target, _LEAST_COST_SHARE * np.array(least) / best.energy)
        if rank(tuned) < rank(best) and (not must_fit or _fits(trainer, tuned)):
            best = tuned
        progress("Searching trees", done, len(shapes))
    return best


def _fits(trainer: Trainer, tree: _Tree) -> bool:
    return fits_default(_assemble(trainer, tree, _PRICED_IMAGES))


def _shapes(networks: list[Candidate], leaf_sets: list[_Leaves]) -> Iterator[_Tree]:
    """Every tree whose later nodes are larger than its root."""

    def size(candidate: Candidate) -> int:
        return sum(layer.weights.size for layer in candidate.layers)

    for root in networks:
        leaves = [each for each in leaf_sets if size(each.nodes[0]) > size(root)]
        fallbacks = [each for each in networks if size(each) > size(root)]
        for leaf_set, fallback in product([None, *leaves], [None, *fallbacks]):
            yield _Tree(root, leaf_set, fallback)
            if fallback:
                yield _Tree(root, leaf_set, fallback, blended=True)


def _path_answers(tree: _Tree) -> tuple[Labels, Labels, Labels]:
    """What the root, the leaves and the fallback would each say of every validation image.

    The root stands in for a part that the tree lacks.
    """
    by_root = by_leaves = by_fallback = tree.root.scores.argmax(axis=1)
    if tree.leaves:
        pairs = zip(tree.leaves.classes, tree.leaves.nodes, strict=True)
        answers = np.array([classes[leaf.scores.argmax(axis=1)] for classes, leaf in pairs])
        by_leaves = answers[tree.leaves.group_of[by_root], np.arange(len(by_root))]
    if tree.fallback:
        scores: np.ndarray = tree.fallback.scores
        scores = blended_scores(tree.root.scores, scores) if tree.blended else scores
        by_fallback = scores.argmax(axis=1)
    return by_root, by_leaves, by_fallback


def _answers(tree: _Tree) -> Labels:
    """What the tree says of every validation image, at its own thresholds."""
    margin, (by_root, by_leaves, by_fallback) = confidence(tree.root.scores), _path_answers(tree)
    return np.select([margin < tree.delta, margin < tree.sure], [by_fallback, by_leaves], by_root)


def _tune(trainer: Trainer, tree: _Tree, target: float, floors: ArrayLike = (0, 0, 0)) -> _Tree:
    """The tree at its cheapest thresholds that reach `target`; else at its best, and unpriced.

    `floors` bounds each path's energy from below, in units of the energy to beat. Pricing is slow,
    so a tree that cannot beat it is left unpriced too.
    """
    margin = confidence(tree.root.scores)
    order = np.argsort(margin, kind="stable")
    cuts = np.unique(np.quantile(margin, np.linspace(0, 1, _THRESHOLDS), method="lower")) + 1
    cuts = np.concatenate([[0], cuts]).astype(np.int64)
    below = np.searchsorted(margin[order], cuts)

    def right_below(answers: Labels) -> np.ndarray:
        """What the images under each cut would add to the accuracy, with these answers."""
        gains = (answers == trainer.truth) * trainer.truth_weights
        return np.concatenate([[0], np.cumsum(gains[order])])[below]

    by_root, by_leaves, by_fallback = map(right_below, _path_answers(tree))

    # Every pair of thresholds that sends some images down each path that the tree has.
    low, high = np.triu_indices(len(cuts))
    used = ((low > 0) == bool(tree.fallback)) & ((high > low) == bool(tree.leaves))
    low, high = low[used], high[used]
    if not len(low):
        return tree
    right = by_fallback[low] + by_leaves[high] - by_leaves[low] + by_root[-1] - by_root[high]
    reached, energy = exact_shares(right), np.full(len(low), math.inf)
    pick = int(reached.argmax())
    counts = np.array([len(margin) - below[high], below[high] - below[low], below[low]])
    if ((reached >= target) & (np.dot(floors, counts) <= len(margin))).any():
        try:
            root, leaves, fallback = _path_energies(trainer, tree)
        except InputError:  # No build holds it.
            return tree
        energy = (root * counts[0] + leaves * counts[1] + fallback * counts[2]) / len(margin)
        pick = int(np.where(reached >= target, energy, math.inf).argmin())
    return replace(
        tree,
        delta=min(int(cuts[low[pick]]), MAX_MARGIN),
        sure=min(int(cuts[high[pick]]), MAX_MARGIN),
        accuracy=float(reached[pick]),
        energy=float(energy[pick]),
    )


def _path_energies(trainer: Trainer, tree: _Tree) -> tuple[float, float, float]:
    """An image's energy if it stops at the root, goes to a leaf, or goes to the fallback."""
    images = trainer.sample(_PRICED_IMAGES)

    def forced(delta: int, sure: int) -> float:
        return energy_uj(
            _assemble(trainer, replace(tree, delta=delta, sure=sure), len(images)), images
        )

    leaves = forced(0, MAX_MARGIN) if tree.leaves else 0.0
    return forced(0, 0), leaves, forced(MAX_MARGIN, 0) if tree.fallback else 0.0


def _assemble(trainer: Trainer, tree: _Tree, calibration: int = CALIBRATION_IMAGES) -> FalconModel:
    every = [Route(label) for label in range(len(trainer.classes))]
    routes, later = every, []
    if tree.leaves:
        routes = [Route(n, 1 + int(g), tree.sure) for n, g in enumerate(tree.leaves.group_of)]
        pairs = zip(tree.leaves.classes, tree.leaves.nodes, strict=True)
        for number, (classes, leaf) in enumerate(pairs, 1):
            later.append(named(f"leaf{number}", leaf.layers, [every[n] for n in classes]))
    root = named("root", tree.root.layers, routes)
    if tree.fallback:
        fallback = named("fallback", tree.fallback.layers, every)
        rows = trainer.folds[0][0]
        images = trainer.images[rows[:: max(len(rows) // calibration, 1)]]
        later.append(blend(root, fallback, images) if tree.blended else fallback)
    return FalconModel(
        size=trainer.size,
        classes=trainer.classes,
        groups=tuple((node,) for node in [root, *later]),
        fallback=len(later) if tree.fallback else None,
        delta=tree.delta,
    )
