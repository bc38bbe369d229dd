"""A FALCON tree at each value of delta."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lanner.exploring.family import Family, Variant
from lanner_model.cost.runs import TreeRun
from lanner_model.data import Dataset, Pixels
from lanner_model.evaluate.recall import balanced_accuracy
from lanner_model.golden import falcon as golden
from lanner_model.models.falcon import FalconModel
from lanner_model.train.falcon.split import MIN_IMAGES, SMALL, split
from lanner_spec.neue.formats import MAX_MARGIN, SCORE_ONE

_DIVERGING = (0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)
COST_IMAGES = 100


def unseen_rows(model: FalconModel, data: Dataset) -> NDArray[np.intp] | None:
    """Images of every class that the tree is known not to have learnt, if `data` has such."""
    held = _held_out_rows(model, data)
    if held is not None or not model.seen.fingerprints.size:
        return held
    fresh = np.flatnonzero(~np.isin(data.fingerprints(), model.seen.fingerprints))
    counts = np.bincount(data.labels[fresh], minlength=len(data.classes))
    return fresh if counts.min() >= MIN_IMAGES else None


def _held_out_rows(model: FalconModel, data: Dataset) -> NDArray[np.intp] | None:
    """The images that `lanner train` held out. On small data it holds out none in the end.

    Other data, or the same in another order, splits elsewhere. The tree then fails to repeat the
    validation accuracy in its notes.
    """
    seed, noted = model.notes.get("seed"), model.notes.get("validation_accuracy")
    if len(data) < SMALL or type(seed) is not int or seed < 0 or not isinstance(noted, float):
        return None
    rows = split(data.labels, seed)[1]
    answers = golden.predict(model, data.load(model.size, rows))[0]
    accuracy = balanced_accuracy(answers, data.labels_for(model.classes)[rows])
    return rows if math.isclose(accuracy, noted) else None


def spread(count: int, most: int) -> NDArray[np.intp]:
    """At most `most` of `count` rows, evenly spaced."""
    return np.arange(min(count, most)) * count // min(count, most)


def tree_family(
    model: FalconModel,
    images: Pixels,
    truth: NDArray[np.int64],
    deltas: Sequence[float] | None,
    unseen: bool,
) -> Family[FalconModel, TreeRun]:
    """The model's own delta comes first. Without `deltas`, the others go by the share diverging."""
    never, always = replace(model, delta=0), replace(model, delta=MAX_MARGIN)
    answers = [(walk.labels, walk.leads) for walk in golden.run(never, images)]
    own, leads = map(np.concatenate, zip(*answers, strict=True))
    fallen = golden.predict(always, images)[0]

    if deltas is not None:
        values = [round(delta * SCORE_ONE) for delta in deltas]
    elif model.fallback is None:
        values = []
    else:
        edges = np.quantile(leads, _DIVERGING, method="lower") + 1
        values = [0, *np.minimum(edges, MAX_MARGIN).astype(int).tolist()]
    variants = []
    for delta in dict.fromkeys([model.delta, *values]):
        accuracy = balanced_accuracy(np.where(leads < delta, fallen, own), truth)
        changed = replace(
            model, delta=delta, notes={**model.notes, "validation_accuracy": accuracy}
        )
        variant = Variant(
            algorithm={"delta": delta / SCORE_ONE},
            model=model if delta == model.delta else changed,
            accuracy=accuracy,
            dear_share=float(np.mean(leads < delta)),
            eligible=unseen or delta == model.delta,
        )
        variants.append(variant)
    sample = images[spread(len(images), COST_IMAGES)]
    cheap, dear = (TreeRun.on(tree, sample) for tree in (never, always))
    return Family(variants, cheap, dear)
