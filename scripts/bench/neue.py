"""The figures of docs/results/neue.md."""

import numpy as np

from bench.common import Bench, heading, main, row
from bench.networks import trained_b
from lanner_model.cost.neue import estimate
from lanner_model.golden import falcon as golden
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import load_model
from lanner_spec.errors import CheckError
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import Activation
from lanner_tb.check import check
from lanner_tb.cores.neue import trees

SIZE = 32, 32
SIMULATED, ESTIMATED = 40, 500
DEFAULT = NeueBuild.preset()


def cycles_row(name: str, model: FalconModel, images: np.ndarray) -> None:
    many, alone = check(model, DEFAULT, images), check(model, DEFAULT, images[:1])
    if many.first or alone.first:
        raise CheckError(f"{name}: {many.first or alone.first}")
    count, macs = len(images), many.counters["neue.macs"]
    cost = estimate(model, DEFAULT, golden.run(model, images))
    error = (cost.cycles * (count - 1) + cost.latency) / many.cycles - 1
    counts = f"{macs / count:,.0f}", f"{many.cycles / count:,.0f}"
    row(name, *counts, f"{macs / many.cycles:.1f}", f"{alone.cycles:,}", f"{error:+.2%}")


def first_images(bench: Bench, count: int) -> np.ndarray:
    return bench.open("cifar10").load(SIZE, np.arange(count))


def cycles(bench: Bench) -> None:
    full, half = (trees.random_images(0, SIMULATED, SIZE, zeros) for zeros in (0, 0.5))
    network_a = trees.dense_model(0, full, (64, 10), hidden=Activation.SIGMOID)
    heading("Model", "MACs", "Cycles", "MACs a cycle", "First image alone", "Cost model's error")
    cycles_row("3072→64→10, no zeros", network_a, full)
    cycles_row("3072→64→10, half zeros", network_a, half)
    cycles_row("`network-b`", trained_b(bench), first_images(bench, SIMULATED))
    for name in ("cifar10-dense", "cifar10-small", "cifar10-lean", "cifar10-accurate"):
        cycles_row(f"`{name}`", load_model(name, "falcon"), first_images(bench, SIMULATED))


def choices(bench: Bench) -> None:
    model = load_model("cifar10-lean", "falcon")
    walks = list(golden.run(model, first_images(bench, ESTIMATED)))
    heading("Build", "Cycles", "Weight reads", "Energy, µJ", "Of which weights")
    for name, changes, skipping in (
        ("`default`", {}, True),
        ("If zeros were multiplied", {}, False),
        ("`weight_fifo_depth=16`", {"weight_fifo_depth": 16}, True),
        ("`weight_fifo_depth=256`", {"weight_fifo_depth": 256}, True),
        ("`weight_fifo_depth=1024`", {"weight_fifo_depth": 1024}, True),
        ("`lanes=8`", {"lanes": 8}, True),
        ("`lanes=32`, `weight_kib=256`", {"lanes": 32, "weight_kib": 256}, True),
    ):
        cost = estimate(model, DEFAULT.changed(changes), walks, zero_skipping=skipping)
        counts = f"{cost.cycles:,.0f}", f"{cost.events['weight_reads']:,.0f}"
        row(name, *counts, f"{cost.energy_uj:.2f}", f"{cost.parts['weights']:.2f}")


if __name__ == "__main__":
    main(cycles, choices)
