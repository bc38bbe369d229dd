"""Trees built as FALCON's Fig. 6 builds them, and what they cost on the least SRAM."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import lanner
from bench.common import Bench
from bench.trees import caltech, raw_baseline
from lanner_model.cost.neue import estimate, smallest_build
from lanner_model.data import open_data
from lanner_model.golden.falcon import run
from lanner_model.models.falcon import FalconModel
from lanner_model.ops.walk import Walk
from lanner_model.train.falcon.merge import merge_roots
from lanner_spec.neue.formats import SCORE_ONE, Divergence

DELTA = 0.7
"""The paper's, for its own test of divergence."""
SEEDS = range(3)
_PRICED = 1000
"""Test images for the split of the savings, which takes three more estimates."""


@dataclass(frozen=True)
class Config:
    """A task's trees with no fallback, and its `raw` baselines: one of each for each seed."""

    data: Path
    trees: Sequence[FalconModel]
    raws: Sequence[FalconModel]
    seconds: float = 0.0
    """To train the first tree."""

    def diverging(self, delta: float = DELTA) -> list[FalconModel]:
        """With the paper's divergence module: the baseline, behind Algorithm 2's test."""
        return [
            replace(
                tree,
                groups=(*tree.groups, *raw.groups),
                fallback=len(tree.groups),
                delta=round(delta * SCORE_ONE),
                divergence=Divergence.SPREAD,
            )
            for tree, raw in zip(self.trees, self.raws, strict=True)
        ]


@functools.cache
def caltech_config(bench: Bench, first: int, last: int) -> Config:
    data = caltech(bench, first, last)
    train = functools.partial(lanner.train_falcon, data, recipe="paper", fallback=False)
    runs = [
        bench.timed(f"{data.name}-plain{seed}", functools.partial(train, seed=seed))
        for seed in SEEDS
    ]
    trees, seconds = zip(*runs, strict=True)
    return Config(data, trees, raw_baseline(trees[0], data).models, seconds[0])


def merged_config(bench: Bench) -> Config:
    """Twelve classes under two roots, from the trees of eight and of four."""
    pairs = zip(caltech_config(bench, 1, 8).trees, caltech_config(bench, 9, 12).trees, strict=True)
    return replace(caltech_config(bench, 1, 12), trees=[*map(merge_roots, pairs)], seconds=0)


@functools.cache
def cifar_config(bench: Bench) -> Config:
    data, tree = bench.data("cifar10"), bench.tree("cifar10", "paper")
    plain = replace(tree, groups=tree.groups[: tree.fallback], fallback=None, delta=0)
    return Config(data, [plain], raw_baseline(tree, data).models)


def measured(bench: Bench, data: Path, models: Sequence[FalconModel]) -> dict[str, float]:
    """The means of `accuracy`, `macs` and `uj`, on the test images."""

    def measure(model: FalconModel) -> dict[str, Any]:
        test, answers = open_data(data, "test"), []

        def walks() -> Iterator[Walk]:
            for walk in run(model, test.load(model.size)):
                answers.append(walk.labels)
                yield walk

        cost = estimate(model, smallest_build(model), walks())
        accuracy = np.mean(np.concatenate(answers) == test.labels_for(model.classes))
        return {"accuracy": accuracy, "macs": cost.macs, "uj": cost.energy_uj}

    runs = [bench.kept(data.name, functools.partial(measure, m), m) for m in models]
    return {key: float(np.mean([each[key] for each in runs])) for key in runs[0]}


def steps(data: Path, models: Sequence[FalconModel]) -> np.ndarray:
    """The mean energy with neither zero gating nor the T-Buffer, with the first, and with both."""
    images, found = open_data(data, "test").load(models[0].size)[:_PRICED], []
    for model in models:
        cost = functools.partial(estimate, model, smallest_build(model), list(run(model, images)))
        switches = (False, False), (True, False), (True, True)
        found.append([cost(zero_skipping=z, t_buffer=t).energy_uj for z, t in switches])
    return np.mean(found, axis=0)
