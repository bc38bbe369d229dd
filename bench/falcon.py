"""The figures of docs/results/falcon.md: python bench/falcon.py SHARED_DIR OUT_DIR [PART...].

The parts are cifar10, caltech12, growing and speed. Models are kept in OUT_DIR/models, and
baselines in Lanner's cache. Times are CPU seconds on one thread.
"""

import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from lanner.api.evaluate_falcon import Baseline, evaluate_falcon
from lanner.api.extend import extend
from lanner.api.train_falcon import train_falcon
from lanner_model.data import open_data
from lanner_model.golden.falcon import predict
from lanner_model.models.falcon import PIXELS, FalconModel
from lanner_model.models.file import load_model, save_model
from lanner_model.train.falcon.merge import merge
from lanner_model.train.falcon.price import energy_uj
from lanner_model.train.falcon.trainer import Plan, Trainer
from lanner_tb.stimulus.trees import network_b


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def timed(path: Path, make: Callable[[], object]) -> tuple[FalconModel, float]:
    """The model that `make` writes to `path`, and the seconds that it took, now or earlier."""
    record = path.with_suffix(".seconds")
    if not (path.exists() and record.exists()):
        began = time.process_time()
        make()
        record.write_text(str(time.process_time() - began))
    return load_model(path, "falcon"), float(record.read_text())


def trained(data: Path, path: Path, **options: Any) -> tuple[FalconModel, float]:
    return timed(path, lambda: train_falcon(data, path, **options))


def report(name: str, data: Path, runs: Sequence[tuple[FalconModel, float]], raw: Baseline) -> None:
    images = open_data(data, "test").load(runs[0][0].size)
    results = [evaluate_falcon(model, data) for model, _ in runs]
    least = np.mean([energy_uj(model, images) for model, _ in runs])

    def mean(key: str) -> float:
        return float(np.mean([getattr(result, key) for result in results]))

    each = ", ".join(f"{result.accuracy:.1%}" for result in results)
    row(
        name,
        f"{mean('accuracy'):.2%}" + (f" ({each})" if len(runs) > 1 else ""),
        f"{mean('float_accuracy'):.2%}",
        f"{mean('fallback_share'):.0%}",
        f"{mean('macs_per_image'):,.0f}",
        f"{mean('cycles_per_image'):,.0f}",
        f"{mean('energy_uj'):.3f} (`{results[0].build}`)",
        f"{least:.3f}",
        f"{raw.energy_uj / least:.1f}×",
        f"{np.mean([seconds for _, seconds in runs]):.0f}",
    )


def task(name: str, data: Path, models: Path, seeds: Sequence[int]) -> None:
    def runs(title: str, **options: Any) -> list[tuple[FalconModel, float]]:
        paths = [models / f"{name}-{title}{seed or ''}.lanner" for seed in seeds]
        return [trained(data, p, seed=s, **options) for p, s in zip(paths, seeds, strict=True)]

    default = runs("efficient")
    result = evaluate_falcon(default[0][0], data, baselines=True)
    assert result.baselines and result.baselines["raw"]
    raw = result.baselines["raw"]
    print(f"\n{name}: seed 0 has {result.accuracy:.2%} at {result.energy_uj:.3f} uJ", flush=True)
    print(default[0][0].notes, [(l.name, l.weights.shape) for l in default[0][0].layers])
    for title, baseline in result.baselines.items():
        assert baseline
        figures = f"{baseline.accuracy:.2%}", f"{baseline.energy_uj:.3f}"
        row(title, *figures, f"{baseline.energy_ratio:.2f}×", baseline.reached, baseline.chosen)
        for rung in baseline.ladder:
            figures = f"{rung.validation_accuracy:.2%}", f"{rung.energy_uj:.3f}"
            row(len(rung.inputs), sum(rung.widths), *figures)
    print("Energy saved:", result.energy_saved_uj)
    for point in result.curve:
        shares = f"{point.diverged_share:.0%}", f"{point.accuracy:.2%}"
        row(f"{point.delta:.2f}", *shares, f"{point.energy_uj:.3f}")
    asked = round(raw.chosen.validation_accuracy, 3)
    row("Model", "Integer", "Float", "Fallback", "MACs", "Cycles", "µJ", "Least SRAM", "Gain", "s")
    report(f"`--accuracy {asked}`", data, runs("match", accuracy=asked), raw)
    report("default", data, default, raw)
    paper = trained(data, models / f"{name}-paper.lanner", recipe="paper")
    report("`--recipe paper`", data, [paper], raw)

    def flat() -> None:
        part = open_data(data, "train")
        trainer = Trainer.like(paper[0], part.load(paper[0].size), part.labels)
        network = trainer.finish(trainer.candidate(Plan((PIXELS,), raw.chosen.widths)))
        save_model(trainer.flat(network.layers), models / f"{name}-raw.lanner")

    print(f"Training `raw` alone: {timed(models / f'{name}-raw.lanner', flat)[1]:.0f} s")


def growing(data: Path, models: Path) -> None:
    """Twelve classes from a tree of the first eight: extended, and merged with the last four."""
    part = open_data(data, "train")
    images, names = part.load((75, 50)), np.take(part.classes, part.labels)
    trees = []
    for title, chosen in ("eight", part.labels < 8), ("four", part.labels >= 8):
        np.savez(models / f"{title}.npz", images=images[chosen], labels=names[chosen])
        trees.append(trained(models / f"{title}.npz", models / f"{title}.lanner"))
    grown = models / "twelve.lanner"
    test = open_data(data, "test").load((75, 50))
    for title, (model, seconds) in {
        "From nothing": trained(data, models / "caltech12-efficient.lanner"),
        "`extend`": timed(grown, lambda: print(extend(models / "eight.lanner", data, grown))),
        "`merge`": (merge([model for model, _ in trees]), trees[1][1]),
    }.items():
        accuracy = evaluate_falcon(model, data).accuracy
        row(title, f"{accuracy:.1%}", f"{energy_uj(model, test):.3f}", f"{seconds:.0f}")


def speed(data: Path, models: Path) -> None:
    images = open_data(data, "test").load((32, 32))
    for title, model in {
        "`--recipe paper`": trained(data, models / "cifar10-paper.lanner", recipe="paper")[0],
        "`cifar10-dense`": load_model("cifar10-dense", "falcon"),
        "Network B, random weights": network_b(0, images[:100]),
    }.items():
        began = time.process_time()
        predict(model, images)
        row(title, f"{len(images) / (time.process_time() - began):,.0f} images/s")


def main(shared: Path, out: Path, parts: Sequence[str]) -> None:
    cifar10, caltech12, models = out / "cifar10", shared / "data/caltech12", out / "models"
    models.mkdir(exist_ok=True)
    jobs = {
        "cifar10": lambda: task("cifar10", cifar10, models, [0]),
        "caltech12": lambda: task("caltech12", caltech12, models, [0, 1, 2]),
        "growing": lambda: growing(caltech12, models),
        "speed": lambda: speed(cifar10, models),
    }
    for part in parts or jobs:
        jobs[part]()


if __name__ == "__main__":
    with threadpool_limits(1):
        main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
