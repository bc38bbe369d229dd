"""Whole test sets through NeuE on both backends, and the speed of each.

Speeds are per second of processor time, so that other load on the machine counts for little.
"""

import functools
import time

import lanner
from bench.common import Bench, heading, main, row
from bench.computing import computing_speed
from lanner_model import kinds
from lanner_model.golden import falcon
from lanner_model.models.falcon import FalconModel
from lanner_tb.design import core_design
from lanner_tb.run import Setup, run

_TIMED_FRAMES = 50


def verified(bench: Bench, task: str, name: str, tree: FalconModel, backend: str) -> None:
    limit, stress = (None, None) if backend == "native" else (100, 1)
    data = bench.data(task)
    result = lanner.verify(tree, data, backend=backend, limit=limit, stress=stress, jobs=1)
    reached = sum(node.name in result.stages_reached for node in tree.nodes)
    row(
        f"{task}-{name}, `{result.build}`",
        backend + ("" if stress is None else ", gaps and stalls"),
        f"{result.images:,}",
        f"{reached} of {len(tree.nodes)}",
        f"{result.values_compared:,}",
        result.mismatches,
        f"{result.cycles_per_image:,.0f}",
    )


def test_sets(bench: Bench) -> None:
    counts = "Images", "Nodes reached", "Values", "Mismatches", "Cycles per image"
    heading("Model, build", "Backend", *counts)
    for task in ("cifar10", "caltech12"):
        for backend in ("native", "cocotb"):
            verified(bench, task, "paper", bench.tree(task, "paper"), backend)
    verified(bench, "cifar10", "dense", lanner.load_model("cifar10-dense", "falcon"), "native")


def speeds(bench: Bench) -> None:
    tree = lanner.load_model("cifar10-dense", "falcon")
    images, began = bench.open("cifar10").load(tree.size), time.process_time()
    falcon.predict(tree, images)
    print(f"Golden model: {len(images) / (time.process_time() - began):,.0f} images per CPU second")

    heading("Model", "Native, cycles/s", "cocotb, cycles/s")
    for name in ("cifar10-dense", "cifar10-small"):
        _, image = kinds.fit_build(lanner.load_model(name), lanner.BuildChoice())
        design = core_design(image.build.changed({"trace": True}))
        scenario = functools.partial(computing_speed, image=image, frames=images[:_TIMED_FRAMES])
        rates = (run(design, "neue", scenario, Setup(each)) for each in ("native", "cocotb"))
        row(f"`{name}`", *(f"{rate:,.0f}" for rate in rates))


if __name__ == "__main__":
    main(test_sets, speeds)
