"""For the benchmarks of dense trees: parts of data sets, and the baseline's training time."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench.common import Bench
from lanner_model.data import Size, open_data
from lanner_model.io.files import write_file
from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_model.models.file import save_model
from lanner_model.train.data import TrainingData
from lanner_model.train.falcon.baselines import Baselines, Choice
from lanner_model.train.falcon.trainer import Plan, Trainer

CALTECH_SIZE = 75, 50


def caltech(bench: Bench, first: int, last: int) -> Path:
    """The images of caltech12's classes from `first` to `last`, counted from 1 by name."""
    if (first, last) == (1, 12):
        return bench.data("caltech12")
    return some_classes(bench, bench.data("caltech12"), CALTECH_SIZE, range(first - 1, last))


def some_classes(bench: Bench, data: Path, size: Size, classes: Sequence[int]) -> Path:
    """A data set of these classes of `data`, at `size`."""
    folder = bench.out / "data" / "-".join([data.name, *map(str, classes)])
    for part in ("train", "test"):
        if not (path := folder / f"{part}.npz").exists():
            images, content = open_data(data, part), io.BytesIO()
            rows = np.flatnonzero(np.isin(images.labels, classes))
            labels = np.take(images.classes, images.labels[rows])
            np.savez(content, images=images.load(size, rows), labels=labels)
            write_file(path, content.getvalue())
    return folder


def trainer_like(tree: FalconModel, data: Path) -> Trainer:
    return Trainer.like(tree, *TrainingData.open(data).load(tree.size, tree.classes))


def raw_baseline(like: FalconModel, data: Path) -> Choice:
    choice = Baselines(trainer_like(like, data)).raw()
    assert choice
    return choice


def raw_seconds(bench: Bench, data: Path, like: FalconModel, widths: Sequence[int]) -> float:
    """To train and validate one flat network on pixels, of known widths, as a tree's node is."""

    def train(path: Path) -> None:
        trainer = trainer_like(like, data)
        network = trainer.finish(trainer.candidate(Plan((PIXELS,), tuple(widths))))
        save_model(trainer.flat(network.layers), path)

    return bench.timed(f"{data.name}-raw", train)[1]
