"""For the benchmarks of dense trees: parts of caltech12, and the baseline's training time."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench.common import Bench
from lanner_model.data import open_data
from lanner_model.io.files import write_file
from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_model.models.file import save_model
from lanner_model.train.falcon.trainer import Plan, Trainer

CALTECH_SIZE = 75, 50


def caltech(bench: Bench, first: int, last: int) -> Path:
    """The images of caltech12's classes from `first` to `last`, counted from 1 by name."""
    if (first, last) == (1, 12):
        return bench.data("caltech12")
    folder = bench.out / f"data/caltech{first}-{last}"
    for part in ("train", "test"):
        if not (path := folder / f"{part}.npz").exists():
            data, content = bench.open("caltech12", part), io.BytesIO()
            rows = np.flatnonzero((first - 1 <= data.labels) & (data.labels < last))
            labels = np.take(data.classes, data.labels[rows])
            np.savez(content, images=data.load(CALTECH_SIZE, rows), labels=labels)
            write_file(path, content.getvalue())
    return folder


def trainer_like(tree: FalconModel, data: Path) -> Trainer:
    part = open_data(data, "train")
    return Trainer.like(tree, part.load(tree.size), part.labels_for(tree.classes))


def raw_seconds(bench: Bench, data: Path, like: FalconModel, widths: Sequence[int]) -> float:
    """To train and validate one flat network on pixels, of known widths, as a tree's node is."""

    def train(path: Path) -> None:
        trainer = trainer_like(like, data)
        network = trainer.finish(trainer.candidate(Plan((PIXELS,), tuple(widths))))
        save_model(trainer.flat(network.layers), path)

    return bench.timed(f"{data.name}-raw", train)[1]
