"""The figures of docs/results/neue.md: python bench/neue.py SHARED_DIR OUT_DIR.

`bench/networks.py` and `bench/falcon.py` train the models that this reads from OUT_DIR/models.
"""

import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from lanner_model.compiler.neue import compile_model
from lanner_model.cost.neue import estimate
from lanner_model.data import open_data
from lanner_model.golden import falcon as golden
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import load_model
from lanner_spec.errors import CheckError
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import Activation
from lanner_tb.check import check
from lanner_tb.design import core_design
from lanner_tb.host import Host
from lanner_tb.run import Setup, run
from lanner_tb.stimulus import trees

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
    print(
        f"| {name} | {macs / count:,.0f} | {many.cycles / count:,.0f} "
        f"| {macs / DEFAULT.lanes / many.cycles:.1%} | {alone.cycles:,} | {error:+.2%} |"
    )


def choices(model: FalconModel, images: np.ndarray) -> None:
    walks = list(golden.run(model, images))
    print("| Build | Cycles | Weight reads | Energy, µJ | Of which weights |")
    print("|---|---|---|---|---|")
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
        print(
            f"| {name} | {cost.cycles:,.0f} | {cost.events['weight_reads']:,.0f} "
            f"| {cost.energy_uj:.2f} | {cost.parts['weights']:.2f} |"
        )


def speed(model: FalconModel, images: np.ndarray) -> float:
    """Cycles per second of CPU time, with the trace on."""

    def scenario(host: Host) -> float:
        host.load(compile_model(model, DEFAULT))
        cycles, began = host.pins.cycles, time.thread_time()
        host.classify(images)
        return (host.pins.cycles - cycles) / (time.thread_time() - began)

    return run(core_design(DEFAULT.changed({"trace": True})), "neue", scenario, Setup())


def main(out: Path) -> None:
    images = open_data(out / "cifar10", "test").load(SIZE, np.arange(ESTIMATED))
    full, half = (trees.random_images(0, SIMULATED, SIZE, zeros) for zeros in (0, 0.5))
    network_a = trees.dense_model(0, full, (64, 10), hidden=Activation.SIGMOID)
    print("| Model | MACs | Cycles | Lanes busy | First image alone | Cost model's error |")
    print("|---|---|---|---|---|---|")
    cycles_row("3072→64→10, no zeros", network_a, full)
    cycles_row("3072→64→10, half zeros", network_a, half)
    models = {n: load_model(out / f"models/{n}.lanner") for n in ("network-b", "cifar10-efficient")}
    models |= {name: load_model(name) for name in ("cifar10-small", "cifar10-accurate")}
    for name, model in models.items():
        cycles_row(f"`{name}`", model, images[:SIMULATED])
    print()
    choices(models["cifar10-accurate"], images)
    print(f"\nNative backend: {speed(models['cifar10-efficient'], images[:200]):,.0f} cycles/s")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(Path(sys.argv[2]))
