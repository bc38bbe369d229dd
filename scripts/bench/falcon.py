"""Dense trees, and the flat networks that they are set against. Times are CPU seconds."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import lanner
from bench.common import Bench, heading, main, row
from bench.trees import CALTECH_SIZE, caltech, raw_baseline, raw_seconds, trainer_like
from lanner.api.evaluate_falcon import evaluate_falcon
from lanner_model.data import open_data
from lanner_model.golden.falcon import predict
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import load_model, save_model
from lanner_model.train.falcon.price import energy_uj
from lanner_model.train.falcon.trainer import Plan

SHIPPED = "cifar10-dense"
SEEDS = {"cifar10": [0], "caltech12": [0, 1, 2]}
OFF_LADDER = Plan(
    (
        "colour-grid4-stride2",
        "gabor-grid2-level1-blueyellow",
        "gabor-grid2-level1-redgreen",
        "gabor-grid4",
    ),
    (256,),
)
"""A flat CIFAR-10 network that nearly matches the tree, on inputs that the ladder does not try."""

Runs = list[tuple[FalconModel, float]]


def trained(bench: Bench, data: Path, title: str, seeds: Sequence[int], **options: Any) -> Runs:
    """The tree of each seed, and its training time."""
    train = functools.partial(lanner.train_falcon, data, **options)
    return [
        bench.timed(f"{data.name}-{title}{seed or ''}", functools.partial(train, seed=seed))
        for seed in seeds
    ]


def report(name: str, data: Path, runs: Runs, raw_uj: float) -> None:
    images = open_data(data, "test").load(runs[0][0].size)
    results = [evaluate_falcon(model, data) for model, _ in runs]
    least = np.mean([energy_uj(model, images) for model, _ in runs])
    row(
        f"`{data.name}`, {name}",
        f"{np.mean([result.accuracy for result in results]):.1%}",
        f"{least:.3f}",
        f"{raw_uj / least:.1f}×",
        f"{np.mean([seconds for _, seconds in runs]):.0f}",
    )


def off_ladder(bench: Bench) -> None:
    """The shipped tree against the best flat network known, each on the least SRAM."""
    tree, test = load_model(SHIPPED, "falcon"), bench.open("cifar10")

    def train(path: Path) -> None:
        trainer = trainer_like(tree, bench.data("cifar10"))
        candidate = trainer.candidate(OFF_LADDER)
        notes = {"validation_accuracy": trainer.accuracy(candidate)}
        save_model(replace(trainer.flat(candidate.layers), notes=notes), path)

    flat, images = (
        load_model(bench.made("cifar10-off-ladder", train), "falcon"),
        test.load(tree.size),
    )
    tree_uj, flat_uj = energy_uj(tree, images), energy_uj(flat, images)
    heading("Model", "Validation", "Test", "µJ, least SRAM", "Over the tree")
    for title, model, uj in ((f"`{SHIPPED}`", tree, tree_uj), ("Flat", flat, flat_uj)):
        tested = np.mean(predict(model, images)[0] == test.labels)
        shares = f"{model.notes['validation_accuracy']:.2%}", f"{tested:.2%}"
        row(title, *shares, f"{uj:.3f}", f"{uj / tree_uj:.2f}×")


def recipes(bench: Bench, task: str) -> None:
    data, seeds = bench.data(task), SEEDS[task]
    defaults = trained(bench, data, "efficient", seeds)
    raw = raw_baseline(defaults[0][0], data)
    matching = trained(bench, data, "match", seeds, accuracy=round(raw.rung.validation_accuracy, 3))
    images = bench.open(task).load(raw.models[0].size)
    raw_uj = float(np.mean([energy_uj(model, images) for model in raw.models]))
    seconds = raw_seconds(bench, data, defaults[0][0], raw.rung.widths)
    heading("Data and options", "Accuracy", "µJ, least SRAM", "Gain over `raw`", "Training, s")
    report("`raw`", data, [(model, seconds) for model in raw.models], raw_uj)
    report("as accurate as `raw`", data, matching, raw_uj)
    report("defaults", data, defaults, raw_uj)
    report("`--recipe paper`", data, trained(bench, data, "paper", [0], recipe="paper"), raw_uj)


def growing(bench: Bench) -> None:
    """Twelve classes from a tree of the first eight, against a tree of all twelve."""
    data, test = bench.data("caltech12"), bench.open("caltech12").load(CALTECH_SIZE)
    (whole,), eight = trained(bench, data, "efficient", [0]), caltech(bench, 1, 8)
    trained(bench, eight, "efficient", [0])
    grow = functools.partial(lanner.extend, bench.path(f"{eight.name}-efficient"), data)
    heading("Twelve classes", "Accuracy", "µJ, least SRAM", "Training, s")
    for title, (model, seconds) in {
        "From nothing": whole,
        "`extend`, from eight": bench.timed("caltech12-extended", grow),
    }.items():
        accuracy = evaluate_falcon(model, data).accuracy
        row(title, f"{accuracy:.1%}", f"{energy_uj(model, test):.3f}", f"{seconds:.0f}")


if __name__ == "__main__":
    tasks = {task: functools.partial(recipes, task=task) for task in SEEDS}
    main(off_ladder, growing, **tasks)
