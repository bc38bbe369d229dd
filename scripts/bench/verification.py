"""Test images through NeuE on both backends, and the speed of each.

Speeds are per second of processor time, so that other load on the machine counts for little.
"""

import functools
import time

import lanner
from bench.common import RESNET, Bench, heading, main, row
from bench.computing import computing_speed
from lanner_model import kinds
from lanner_model.golden import falcon
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import shipped_models
from lanner_tb.design import core_design
from lanner_tb.run import Setup, run

_TIMED_FRAMES = 50
_DENSE_IMAGES, _CONVOLUTIONAL_IMAGES = (None, 100), (1000, 20)
"""How many run natively, where None is all, and how many under cocotb."""


def _verified(bench: Bench, name: str, tree: FalconModel, task: str) -> None:
    is_dense = all(layer.dense for layer in tree.layers)
    native, under_cocotb = _DENSE_IMAGES if is_dense else _CONVOLUTIONAL_IMAGES
    found = bench.verified(tree, task, limit=native)
    stalled = lanner.verify(tree, bench.data(task), backend="cocotb", limit=under_cocotb, stress=1)
    if stalled.mismatches:
        raise SystemExit(stalled.failure)
    reached = sum(node.name in found.stages_reached for node in tree.nodes)
    counts = f"{found.images:,}", stalled.images, f"{found.values_compared:,}", found.mismatches
    row(name, *counts, f"{reached} of {len(tree.nodes)}")


def test_sets(bench: Bench) -> None:
    heading("Model", "Images", "Under cocotb", "Values compared", "Mismatches", "Nodes reached")
    for name in shipped_models():
        _verified(bench, f"`{name}`", lanner.load_model(name, "falcon"), "cifar10")
    for recipe in ("efficient", "paper"):
        tree = bench.tree("caltech12", recipe)
        _verified(bench, f"`caltech12`, `--recipe {recipe}`", tree, "caltech12")


def _golden_speed(tree: FalconModel, bench: Bench) -> str:
    images, began = bench.open("cifar10").load(tree.size), time.process_time()
    falcon.predict(tree, images)
    return f"{len(images) / (time.process_time() - began):,.0f}"


def speeds(bench: Bench) -> None:
    heading("Model", "Golden model, images/s", "Native, cycles/s", "cocotb, cycles/s")
    for name in ("cifar10-dense", "cifar10-small"):
        tree = lanner.load_model(name, "falcon")
        _, image = kinds.fit_build(tree, lanner.BuildChoice())
        design = core_design(image.build.changed({"trace": True}))
        frames = bench.open("cifar10").load(tree.size, range(_TIMED_FRAMES))
        scenario = functools.partial(computing_speed, image=image, frames=frames)
        rates = (run(design, "neue", scenario, Setup(each)) for each in ("native", "cocotb"))
        row(f"`{name}`", _golden_speed(tree, bench), *(f"{rate:,.0f}" for rate in rates))
    resnet = lanner.load_model(bench.imported(RESNET, "cifar10"), "falcon")
    row(f"`{RESNET}`", _golden_speed(resnet, bench), "", "")


if __name__ == "__main__":
    main(test_sets, speeds)
