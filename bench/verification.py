"""Whole test sets through NeuE on both backends, and the speed of each.

Speeds are per second of processor time, so that other load on the machine counts for little.
"""

import functools
import resource
import sys
import time
from pathlib import Path

import numpy as np

import lanner
from lanner_model import kinds
from lanner_model.data import open_data
from lanner_model.golden import falcon
from lanner_spec.image import MemoryImage
from lanner_tb.design import core_design
from lanner_tb.host import Host
from lanner_tb.run import Setup, run
from lanner_tb.transport import beats_of


def processor_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def paper_tree(name: str, data: Path, out: Path) -> Path:
    path = out / "models" / f"{name}-paper.lanner"
    if not path.exists():
        lanner.train_falcon(data, path, recipe="paper")
    return path


def row(model: Path | str, data: Path, backend: str, limit: int | None, stress: int | None) -> None:
    began = processor_seconds()
    result = lanner.verify(model, data, backend=backend, limit=limit, stress=stress, jobs=1)
    tree = lanner.load_model(model)
    reached = sum(node.name in result.stages_reached for node in tree.nodes)
    cells = [
        f"{Path(model).stem}, `{result.build}`",
        backend + ("" if stress is None else ", gaps and stalls"),
        f"{result.images:,}",
        f"{reached} of {len(tree.nodes)}",
        f"{result.values_compared:,}",
        result.mismatches,
        f"{result.cycles_per_image:,.0f}",
        f"{processor_seconds() - began:.0f}",
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def computing_speed(host: Host, image: MemoryImage, frames: np.ndarray) -> float:
    """Cycles per second between each frame's last pixel and its result."""
    host.load(image)
    cycles, seconds = 0, 0.0
    for frame in frames:
        host.pins.exchange(beats_of(frame[None]), 0, host.patience)
        before, began = host.pins.cycles, time.process_time()
        host.pins.exchange(np.empty(0, np.uint32), 1, host.patience)
        cycles, seconds = cycles + host.pins.cycles - before, seconds + time.process_time() - began
    return cycles / seconds


def speeds(model: Path, data: Path) -> None:
    tree = lanner.load_model(model)
    images, began = open_data(data, "test").load(tree.size), time.process_time()
    falcon.predict(tree, images)
    print(f"Golden model: {len(images) / (time.process_time() - began):,.0f} images per CPU second")

    from verification import computing_speed  # by this name, the simulator's process finds it too

    _, image = kinds.fit_build(tree, lanner.BuildChoice())
    design = core_design(image.build.changed({"trace": True}))
    scenario = functools.partial(computing_speed, image=image, frames=images[:50])
    for backend in ("native", "cocotb"):
        speed = run(design, "neue", scenario, Setup(backend))
        print(f"{backend}, while the core computes: {speed:,.0f} cycles per CPU second")


def main(shared: Path, out: Path) -> None:
    cifar, caltech = out / "cifar10", shared / "data/caltech12"
    tasks = [
        (paper_tree("cifar10", cifar, out), cifar),
        (paper_tree("caltech12", caltech, out), caltech),
    ]
    print(
        "| Model, build | Backend | Images | Nodes reached | Values | Mismatches "
        "| Cycles per image | CPU s |"
    )
    print("|---" * 8 + "|")
    for model, data in tasks:
        row(model, data, "native", None, None)
        row(model, data, "cocotb", 100, 1)
    row("cifar10-dense", cifar, "native", None, None)
    speeds(tasks[0][0], cifar)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
