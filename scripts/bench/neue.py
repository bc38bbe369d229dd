"""NeuE's cycles on the RTL, and what its build parameters are worth."""

import numpy as np

from bench.common import Bench, heading, main, row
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
    many = check(model, DEFAULT, images)
    if many.first:
        raise CheckError(f"{name}: {many.first}")
    count, macs = len(images), many.counters["neue.macs"]
    cost = estimate(model, DEFAULT, golden.run(model, images))
    error = (cost.cycles * (count - 1) + cost.latency) / many.cycles - 1
    row(name, f"{macs / many.cycles:.1f}", f"{error:+.2%}")


def first_images(bench: Bench, count: int) -> np.ndarray:
    return bench.open("cifar10").load(SIZE, np.arange(count))


def cycles(bench: Bench) -> None:
    full, half = (trees.random_images(0, SIMULATED, SIZE, zeros) for zeros in (0, 0.5))
    network_a = trees.dense_model(0, full, (64, 10), hidden=Activation.SIGMOID)
    heading("Model", "MACs a cycle", "The cycle model's error")
    cycles_row("3072→64→10, no zeros", network_a, full)
    cycles_row("3072→64→10, half zeros", network_a, half)
    for name in ("cifar10-dense", "cifar10-small", "cifar10-lean", "cifar10-accurate"):
        cycles_row(f"`{name}`", load_model(name, "falcon"), first_images(bench, SIMULATED))


def choices(bench: Bench) -> None:
    model = load_model("cifar10-lean", "falcon")
    walks = list(golden.run(model, first_images(bench, ESTIMATED)))
    usual = estimate(model, DEFAULT, walks)
    heading("Change", "Cycles, against `default`", "Energy")
    for name, changes, skipping in (
        ("If zeros were multiplied", {}, False),
        ("`weight_fifo_depth=16`", {"weight_fifo_depth": 16}, True),
        ("`weight_fifo_depth=256`", {"weight_fifo_depth": 256}, True),
        ("`weight_fifo_depth=1024`", {"weight_fifo_depth": 1024}, True),
        ("`lanes=8`", {"lanes": 8}, True),
        ("`lanes=32`, `weight_kib=256`", {"lanes": 32, "weight_kib": 256}, True),
    ):
        cost = estimate(model, DEFAULT.changed(changes), walks, zero_skipping=skipping)
        ratios = cost.cycles / usual.cycles, cost.energy_uj / usual.energy_uj
        row(name, *(f"{ratio:.2f}×" for ratio in ratios))


if __name__ == "__main__":
    main(cycles, choices)
