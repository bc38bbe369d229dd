"""Whole test sets through NeuE on both backends, and the speed of each.

Speeds are per second of processor time, so that other load on the machine counts for little.
"""

import resource
import sys
import time
from pathlib import Path

import lanner
from lanner_model.data import open_data
from lanner_model.golden import falcon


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
        f"{result.simulated_cycles_per_second:,.0f}",
        f"{processor_seconds() - began:.0f}",
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(shared: Path, out: Path) -> None:
    cifar, caltech = out / "cifar10", shared / "data/caltech12"
    tasks = [
        (paper_tree("cifar10", cifar, out), cifar),
        (paper_tree("caltech12", caltech, out), caltech),
    ]
    print(
        "| Model, build | Backend | Images | Nodes reached | Values | Mismatches "
        "| Cycles per image | Simulated cycles/s | CPU s |"
    )
    print("|---" * 9 + "|")
    for model, data in tasks:
        row(model, data, "native", None, None)
        row(model, data, "cocotb", 100, 1)
    row(tasks[0][0], cifar, "cocotb", 100, None)
    row("cifar10-dense", cifar, "native", None, None)

    tree = lanner.load_model(tasks[0][0])
    images, began = open_data(cifar, "test").load(tree.size), time.process_time()
    falcon.predict(tree, images)
    print(f"Golden model: {len(images) / (time.process_time() - began):,.0f} images per CPU second")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
