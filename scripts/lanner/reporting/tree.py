"""Where a FALCON tree's images went, what they cost, and what they were taken for."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lanner.reporting.charts import Chart
from lanner.reporting.page import data_url
from lanner.results.evaluate_falcon import FalconEvaluation
from lanner_model.cost.neue import Cost, estimate
from lanner_model.data import Pixels
from lanner_model.golden.falcon import run
from lanner_model.models.falcon import FalconModel
from lanner_model.models.node import Node
from lanner_model.ops.walk import Walk
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import SCORE_ONE

NOT_FOUND = "(not found)"
_MOST_IN_TABLE = 24
_MISTAKES = 10
_MOST_LAYERS_LISTED = 10
_RIGHT, _WRONG = (31, 119, 180), (214, 39, 40)
_BUSY = {
    "Neuron units": "inputs",
    "Zero checker": "words",
    "Weight memory": "weight_reads",
    "Activation memory": "activation_accesses",
    "Activation unit": "sums",
    "Feature unit": "feature_cycles",
    "Pixel input": "pixels",
}
"""Each of these events takes its block for one cycle."""


@dataclass(frozen=True)
class Branch:
    """A group of nodes, reached by one path. The shares are of the images that end there."""

    nodes: dict[str, str]
    """The layers of each."""
    reached: float
    images: float
    energy: float
    energy_uj: float | None
    accuracy: float | None
    children: list["Branch"]


@dataclass(frozen=True)
class Confusion:
    """Rows are true classes, and columns answers. The last column is NOT FOUND."""

    classes: Sequence[str]
    counts: NDArray[np.int64]

    @property
    def answers(self) -> list[str]:
        return [*self.classes, NOT_FOUND]

    @property
    def shares(self) -> NDArray[np.float64]:
        return self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)

    @property
    def rows(self) -> list[int]:
        """The classes that have images."""
        return np.flatnonzero(self.counts.any(axis=1)).tolist()

    @property
    def columns(self) -> list[int]:
        """Those classes, and every other answer that was given."""
        return sorted({*self.rows, *np.flatnonzero(self.counts.any(axis=0)).tolist()})

    @property
    def picture(self) -> str | None:
        """A pixel for each cell, if there are too many for a table."""
        if len(self.columns) <= _MOST_IN_TABLE:
            return None
        cells = np.ix_(self.rows, self.columns)
        right = np.eye(*self.counts.shape, dtype=np.bool_)[cells][..., None]
        ink = np.where(right, _RIGHT, _WRONG)
        colours = 255 - (255 - ink) * self.shares[cells][..., None] ** 0.5
        return data_url(Image.fromarray(colours.astype(np.uint8)), "png")

    @property
    def by_class(self) -> Iterator[tuple[str, int, float, str | None]]:
        """For each row: the class, its images, its accuracy, and its commonest wrong answer."""
        wrong, answers = self._wrong, self.answers
        for row in self.rows:
            images = int(self.counts[row].sum())
            usual = answers[wrong[row].argmax()] if wrong[row].any() else None
            yield self.classes[row], images, self.counts[row, row] / images, usual

    @property
    def mistakes(self) -> list[tuple[str, str, int]]:
        """The commonest: the true class, the answer, and how often."""
        wrong = self._wrong
        worst = np.unravel_index(np.argsort(-wrong, None, "stable")[:_MISTAKES], wrong.shape)
        cells = (cell for cell in zip(*worst, strict=True) if wrong[cell])
        return [(self.classes[t], self.answers[a], int(wrong[t, a])) for t, a in cells]

    @property
    def classes_mistaken(self) -> int:
        return int(self._wrong.any(axis=1).sum())

    @property
    def _wrong(self) -> NDArray[np.int64]:
        return np.where(np.eye(*self.counts.shape, dtype=np.bool_), 0, self.counts)


@dataclass(frozen=True)
class TreeStudy:
    cost: Cost
    root: Branch
    confusion: Confusion
    busy_cycles: dict[str, float]
    labels: NDArray[np.int64]
    scores: NDArray[np.float64]
    """Each image's answer, and its score."""


def study_tree(
    model: FalconModel, build: NeueBuild, batches: Iterable[Pixels], truth: NDArray[np.int64]
) -> TreeStudy:
    """`truth` holds each image's class, or -1 if the tree does not have it."""
    seen = []

    def walks() -> Iterator[Walk]:
        for walk in (each for batch in batches for each in run(model, batch)):
            seen.append((walk.labels, walk.scores / SCORE_ONE, walk.visited))
            yield walk

    cost = estimate(model, build, walks())
    labels, scores, visited = map(np.concatenate, zip(*seen, strict=True))
    energy, known = cost.each_energy_uj, truth >= 0

    def branch(number: int, rows: NDArray[np.intp]) -> Branch:
        # Groups run in the order of their numbers; a last column stands for the end of the path.
        later = np.column_stack([visited[rows, number + 1 :], np.ones(len(rows), bool)])
        following = number + 1 + later.argmax(axis=1)
        ended = rows[following == len(model.groups)]
        judged = ended[known[ended]]
        return Branch(
            nodes={node.name: _layers_of(node) for node in model.groups[number]},
            reached=len(rows) / len(labels),
            images=len(ended) / len(labels),
            energy=float(energy[ended].sum() / energy.sum()),
            energy_uj=float(energy[ended].mean()) if len(ended) else None,
            accuracy=float(np.mean(labels[judged] == truth[judged])) if len(judged) else None,
            children=[branch(n, rows[following == n]) for n in sorted(set(model.children(number)))]
            if len(rows)
            else [],
        )

    counts = np.zeros((len(model.classes), len(model.classes) + 1), np.int64)
    np.add.at(counts, (truth[known], labels[known]), 1)
    busy = {block: cost.events.get(event, 0.0) for block, event in _BUSY.items()}
    root = branch(0, np.arange(len(labels)))
    return TreeStudy(cost, root, Confusion(model.classes, counts), busy, labels, scores)


def _layers_of(node: Node) -> str:
    """Each layer's kind and outputs, or for a deep network only their number."""
    if len(node.layers) > _MOST_LAYERS_LISTED:
        return f"{len(node.layers)} layers"
    return " → ".join(f"{layer.geometry.name} {layer.outputs}" for layer in node.layers)


def delta_chart(result: FalconEvaluation) -> str:
    """Energy against accuracy, over delta."""
    chart = Chart(width=6)
    with chart as axes:
        points = {point.delta: (point.energy_uj, 100 * point.accuracy) for point in result.curve}
        axes.plot(*zip(*points.values(), strict=True), "o-", markersize=4)
        axes.plot(
            *points[result.delta], "o", markersize=9, label=f"δ = {result.delta:.2f}, the model's"
        )
        axes.set(xlabel="Estimated energy per image, µJ", ylabel="Accuracy, %")
        axes.legend(loc="lower right")
    return chart.svg
