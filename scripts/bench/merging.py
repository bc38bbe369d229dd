"""Merged trees against one tree of all their classes."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import lanner
from bench.common import Bench, heading, main, row
from bench.speed.inputs import pairs
from bench.trees import CALTECH_SIZE, some_classes
from lanner_model.data import Size, open_data
from lanner_model.data.photographs import write_task
from lanner_model.models.falcon import FalconModel
from lanner_model.train.falcon.merge import merge_roots
from lanner_model.train.falcon.price import energy_uj

VERIFIED = 100


def compare(
    bench: Bench,
    title: str,
    data: Path,
    size: Size,
    shares: Sequence[Sequence[int]],
    budget: int | None = None,
) -> None:
    """Train a tree on each share of the classes, with `budget` candidates, and merge them."""

    def tree(part: Path, budget: int | None) -> FalconModel:
        train = functools.partial(lanner.train_falcon, part, size=size, budget=budget)
        return bench.timed(f"{part.name}-efficient", train)[0]

    parts = [some_classes(bench, data, size, share) for share in shares]
    trees = [tree(part, budget) for part in parts]
    files = [bench.path(f"{part.name}-efficient") for part in parts]
    merge = functools.partial(lanner.merge, files, data=data)
    merged, seconds = bench.timed(f"{parts[0].name}-merged", merge)

    models = {
        "One tree of all": tree(data, None),
        "`merge --data`": merged,
        "`merge --recipe paper`": merge_roots(trees),
    }
    heading("Trees × classes", *models)
    accuracies = (lanner.evaluate_falcon(model, data).accuracy for model in models.values())
    row(f"{len(shares)}×{len(shares[0])}, {title}", *(f"{share:.1%}" for share in accuracies))
    images = open_data(data, "test").load(size)
    print(
        "µJ on the least SRAM:", *(f"{energy_uj(model, images):.3f}" for model in models.values())
    )
    weights = sum(layer.weights.size for layer in merged.nodes[0].layers)
    print(f"\nThe chooser has {weights:,} weights, and took {seconds:.0f} s.")
    check = lanner.verify(merged, data, limit=VERIFIED, backend="native", jobs=1)
    if check.mismatches:
        raise SystemExit(check.failure)
    print(f"On the RTL, build {check.build}: no mismatch in {check.values_compared:,} values.")


def _written(folder: Path, write: Callable[[Path], None]) -> Path:
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        write(draft := folder.with_suffix(".draft"))
        draft.rename(folder)
    return folder


def demo(bench: Bench) -> None:
    data = _written(bench.out / "data/demo", write_task)
    compare(bench, "the demo's", data, (32, 32), [range(n, n + 2) for n in range(0, 8, 2)])


def caltech12(bench: Bench) -> None:
    shares = [range(n, n + 4) for n in (0, 4, 8)]
    compare(bench, "`caltech12`", bench.data("caltech12"), CALTECH_SIZE, shares)


def garments(bench: Bench, kind: str, shares: Sequence[Sequence[int]]) -> None:
    """100 classes, each a pair of Fashion-MNIST garments. The ten trees get one candidate each."""
    data = _written(bench.out / "data/pairs", functools.partial(pairs, classes=range(100)))
    compare(bench, f"`pairs`, {kind}", data, (56, 28), shares, budget=1)


def pairs_alike(bench: Bench) -> None:
    """A tree's classes share their left garment."""
    garments(bench, "alike", [range(n, n + 10) for n in range(0, 100, 10)])


def pairs_mixed(bench: Bench) -> None:
    """A tree's classes share nothing, so the chooser must recognise both garments."""
    shares = [[10 * left + (left + n) % 10 for left in range(10)] for n in range(10)]
    garments(bench, "mixed", shares)


if __name__ == "__main__":
    main(demo, caltech12, pairs_alike, pairs_mixed)
