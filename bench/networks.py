"""The figures of docs/results/networks.md: python bench/networks.py SHARED_DIR OUT_DIR [PART...].

The parts are `shipped`, `ladder`, `network-b`, `import` and `caltech12`; the default is all.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from lanner.api.evaluate_falcon import evaluate_falcon
from lanner.api.import_network import import_network
from lanner.api.train_falcon import train_falcon
from lanner_model.cost.neue import estimate, smallest_build
from lanner_model.data import open_data
from lanner_model.golden import falcon as golden
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import load_model, save_model
from lanner_model.train.falcon.conv import flat_ladder
from lanner_model.train.falcon.conv.recipe import train_shape
from lanner_model.train.falcon.conv.shapes import Conv, Schedule, Tower
from lanner_model.train.falcon.split import split
from lanner_spec.neue.build import NeueBuild
from lanner_tb.check import check

SIZE = 32, 32
NETWORK_B = Tower(
    (Conv(16, 2, kernel=2), Conv(32, pool=True), Conv(48, pool=True), Conv(64, pool=True)),
    grid=2,
    sparsity=0.12,
)
PRICED, SIMULATED = 1000, 50


def cifar10(out: Path, test: bool) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]]:
    data = open_data(out / "cifar10", "test" if test else "train")
    return data.load(SIZE), data.labels, data.classes


def accuracy(model: FalconModel, images: np.ndarray, labels: np.ndarray) -> float:
    return float((golden.predict(model, images)[0] == labels).mean())


def show(name: str, model: Path | str, data: Path) -> None:
    found = evaluate_falcon(model, data)
    print(
        f"{name}: {found.accuracy:.2%}, fallback {found.fallback_share:.1%}, "
        f"{found.macs_per_image:,.0f} MACs, {found.cycles_per_image:,.0f} cycles, "
        f"latency {found.latency_cycles:,.0f}, {found.energy_uj:.2f} µJ on {found.build}"
    )


def shipped(shared: Path, out: Path) -> None:
    for name in "cifar10-small", "cifar10-accurate":
        show(name, name, out / "cifar10")


def ladder(shared: Path, out: Path) -> None:
    """Each model is charged for the least SRAM that holds it."""
    images, labels, _ = cifar10(out, test=True)

    def row(name: str, model: FalconModel) -> tuple[float, float]:
        cost = estimate(model, smallest_build(model), golden.run(model, images[:PRICED]))
        reached = model.notes["validation_accuracy"]
        print(
            f"| {name} | {reached:.1%} | {accuracy(model, images, labels):.1%} "
            f"| {cost.macs / 1e6:.2f} M | {cost.energy_uj:.2f} |"
        )
        return reached, cost.energy_uj

    print("| Model | Validation | Test | MACs | µJ |\n|---|---|---|---|---|")
    wanted, tree_uj = row("`cifar10-accurate`", load_model("cifar10-accurate", "falcon"))
    enough = []
    for flat in flat_ladder(*cifar10(out, test=False)):
        reached, flat_uj = row("flat " + "-".join(map(str, flat.notes["widths"])), flat)
        if reached >= wanted:
            enough.append(flat_uj)
    print(f"same_inputs: {min(enough) / tree_uj:.2f}×" if enough else "no rung reaches the tree")


def network_b(shared: Path, out: Path) -> None:
    images, labels, classes = cifar10(out, test=False)
    train, _ = split(labels, 0)
    schedule = Schedule(epochs=12, batch=256, cropped=0.0)
    model = train_shape((NETWORK_B,), images[train], labels[train], classes, schedule, 0)
    save_model(replace(model, notes={"recipe": "conv"}), out / "models/network-b.lanner")
    images, labels, _ = cifar10(out, test=True)
    began = time.process_time()
    reached = accuracy(model, images, labels)
    print(f"network B: {reached:.2%}, {len(images) / (time.process_time() - began):,.0f} images/s")
    rtl = check(model, NeueBuild.preset("default"), images[:SIMULATED])
    print(f"RTL: {rtl.cycles / rtl.images:,.0f} cycles, {rtl.mismatches} mismatches")


def imported(shared: Path, out: Path) -> None:
    """A ResNet-8 trained on normalised pixels, imported without being told so."""
    import torch

    from tests.model.importer import networks

    def normalised(images: np.ndarray) -> np.ndarray:
        return networks.planar(images) * 2 - 1

    path = out / "models/resnet8.onnx"
    if not path.exists():
        torch.manual_seed(0)
        images, labels, _ = cifar10(out, test=False)
        network = networks.fit(networks.resnet8(), normalised(images), labels, 2, 128)
        networks.export(network, (3, *SIZE), path)
    began = time.process_time()
    result = import_network(path, out / "cifar10", path.with_suffix(".lanner"))
    print(f"imported in {time.process_time() - began:.0f} s, guessing {result.scaling}")
    images, labels, _ = cifar10(out, test=True)
    real = np.hstack(
        [networks.run_onnx(path, normalised(x)).argmax(1) for x in np.split(images, 20)]
    )
    whole, _ = golden.predict(load_model(result.model, "falcon"), images)
    print(
        f"ResNet-8: ONNX Runtime {(real == labels).mean():.2%}, "
        f"integer {(whole == labels).mean():.2%}, agreement {(real == whole).mean():.2%}"
    )


def caltech12(shared: Path, out: Path) -> None:
    data, path = shared / "data/caltech12", out / "models/caltech12-conv.lanner"
    train_falcon(data, path, recipe="conv")
    show("caltech12", path, data)


PARTS: dict[str, Callable[[Path, Path], None]] = {
    "shipped": shipped,
    "ladder": ladder,
    "network-b": network_b,
    "import": imported,
    "caltech12": caltech12,
}

if __name__ == "__main__":
    shared_folder, out_folder = map(Path, sys.argv[1:3])
    (out_folder / "models").mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1):
        for part in sys.argv[3:] or PARTS:
            PARTS[part](shared_folder, out_folder)
