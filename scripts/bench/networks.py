"""The figures of docs/results/networks.md. No shipped model is trained again."""

import csv
import functools
import itertools
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from importlib import resources
from pathlib import Path
from unittest import mock

import numpy as np

from bench.common import Bench, heading, main, row
from lanner.api.evaluate_falcon import evaluate_falcon
from lanner.api.import_network import import_network
from lanner.api.train_falcon import train_falcon
from lanner_model.cost.neue import estimate, smallest_build
from lanner_model.golden import falcon as golden
from lanner_model.importer.onnx_file import read_onnx
from lanner_model.importer.pixels import Scaling, find_layout
from lanner_model.importer.tflite_file import is_tflite, read_tflite
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import load_model, save_model
from lanner_model.reference import falcon as reference
from lanner_model.train.falcon.conv import flat_ladder
from lanner_model.train.falcon.conv.recipe import train_shape
from lanner_model.train.falcon.conv.shapes import LADDER, Conv, Schedule, Tower
from lanner_model.train.falcon.split import split
from lanner_spec.neue.build import NeueBuild
from lanner_spec.neue.formats import Precision
from lanner_tb.check import check

SIZE = 32, 32
NETWORK_B = Tower(
    (Conv(16, 2, kernel=2), Conv(32, pool=True), Conv(48, pool=True), Conv(64, pool=True)),
    grid=2,
    sparsity=0.12,
    precision=Precision.INT8,
)
SHIPPED = "cifar10-small", "cifar10-lean", "cifar10-accurate"
PRICED, VERIFIED, SIMULATED, FEW = 1000, 1000, 50, 10
RESNETS = "int8.tflite", "float.tflite", "float.onnx", "keras.onnx", "qdq.onnx", "fp16.onnx"
RESNET = "resnet8_int8.tflite"
QUANTISED = RESNET, "vww_int8.tflite", "person_detect.tflite"
VELA_OPTIONS = (
    "--accelerator-config ethos-u55-32 --config Arm/vela.ini "
    "--system-config Ethos_U55_High_End_Embedded --memory-mode Sram_Only"
)
PUBLIC = (
    *((f"resnet8_{form}", "cifar10", Scaling(white=255)) for form in RESNETS),
    ("vww_int8.tflite", "people", Scaling()),
    ("vww_float.tflite", "people", Scaling()),
    ("person_detect.tflite", "people", Scaling(mean=(0.5,), std=(0.5,))),
)
"""Each file, its data, and the scaling that its makers state."""


def cifar10(bench: Bench, part: str) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]]:
    data = bench.open("cifar10", part)
    return data.load(SIZE), data.labels, data.classes


def accuracy(model: FalconModel, images: np.ndarray, labels: np.ndarray) -> float:
    return float((golden.predict(model, images)[0] == labels).mean())


def show(name: str, model: FalconModel | str, data: Path) -> None:
    found = evaluate_falcon(model, data)
    print(
        f"{name}: {found.accuracy:.2%}, fallback {found.fallback_share:.1%}, "
        f"{found.macs_per_image:,.0f} MACs, {found.cycles_per_image:,.0f} cycles, "
        f"latency {found.latency_cycles:,.0f}, {found.energy_uj:.2f} µJ on {found.build}"
    )


def shipped(bench: Bench) -> None:
    for name in SHIPPED:
        show(name, name, bench.data("cifar10"))
        content = (resources.files("lanner_model") / f"shipped/{name}.lanner").read_bytes()
        print(f"Its file has {len(content):,} bytes")


def rtl(bench: Bench) -> None:
    for name in SHIPPED:
        found = bench.verified(name, "cifar10", limit=VERIFIED)
        print(f"{name}: no mismatch in {found.values_compared:,} values")


def flat(bench: Bench, number: int) -> FalconModel:
    """A rung of the ladder, counted from 1. Each trains for minutes, so is a part of its own."""

    def train(path: Path) -> None:
        rungs = flat_ladder(*cifar10(bench, "train"))
        save_model(next(itertools.islice(rungs, number - 1, None)), path)

    return load_model(bench.made(f"cifar10-flat{number}", train), "falcon")


def ladder(bench: Bench) -> None:
    """Each model is charged for the least SRAM that holds it."""
    images, labels, _ = cifar10(bench, "test")

    def measure(name: str, model: FalconModel) -> tuple[float, float]:
        cost = estimate(model, smallest_build(model), golden.run(model, images[:PRICED]))
        reached = model.notes["validation_accuracy"]
        shares = f"{reached:.1%}", f"{accuracy(model, images, labels):.1%}"
        row(name, *shares, f"{cost.macs / 1e6:.2f} M", f"{cost.energy_uj:.2f}")
        return reached, cost.energy_uj

    heading("Model", "Validation", "Test", "MACs", "µJ")
    wanted, tree_uj = measure("`cifar10-accurate`", load_model("cifar10-accurate", "falcon"))
    rungs = [
        measure("Flat " + "-".join(map(str, widths)), flat(bench, number))
        for number, widths in enumerate(LADDER, 1)
    ]
    enough = [uj for reached, uj in rungs if reached >= wanted]
    print(f"same_inputs: {min(enough) / tree_uj:.2f}×" if enough else "no rung reaches the tree")


def trained_b(bench: Bench) -> FalconModel:
    def train(path: Path) -> None:
        images, labels, classes = cifar10(bench, "train")
        rows, _ = split(labels, 0)
        schedule = Schedule(epochs=12, batch=256, rough=0.0)
        model = train_shape((NETWORK_B,), images[rows], labels[rows], classes, schedule, 0)
        save_model(replace(model, notes={"recipe": "conv"}), path)

    return load_model(bench.made("network-b", train), "falcon")


def network_b(bench: Bench) -> None:
    model, (images, labels, _) = trained_b(bench), cifar10(bench, "test")
    began = time.process_time()
    reached = accuracy(model, images, labels)
    print(f"network B: {reached:.2%}, {len(images) / (time.process_time() - began):,.0f} images/s")
    found = check(model, NeueBuild.preset(), images[:SIMULATED])
    print(f"RTL: {found.cycles / found.images:,.0f} cycles, {found.mismatches} mismatches")


def import_cost(bench: Bench) -> None:
    """Run this part alone: a child's peak memory is never counted as less than its parent's."""
    heading("File", "CPU seconds", "MB")
    for name, task, _ in PUBLIC:
        path, output = bench.shared / "models" / name, bench.path(name)
        command = ["lanner", "import", path, "--calibrate", bench.data(task), "-o", output]
        child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{name} was not imported")
        row(f"`{name}`", f"{usage.ru_utime + usage.ru_stime:.0f}", usage.ru_maxrss // 1000)


def imported_file(bench: Bench, name: str, task: str) -> Path:
    make = functools.partial(import_network, bench.shared / "models" / name, bench.data(task))
    return bench.made(name, make)


def imported(bench: Bench) -> None:
    """Each public model, imported with no option, on its test images."""
    heading("File", "Source", "Imported", "As source", "As float form", "Weights")
    for name, task, scaling in PUBLIC:
        path, test = bench.shared / "models" / name, bench.open(task)
        model = load_model(imported_file(bench, name, task), "falcon")
        network = read_tflite(path) if is_tflite(path) else read_onnx(path)
        images, layout = test.load(model.size), find_layout(network.input_shape, None)
        source = network.run(layout.tensor(images, scaling)).argmax(axis=1)
        whole, real = (level.predict(model, images)[0] for level in (golden, reference))
        pairs = (source, test.labels), (whole, test.labels), (whole, source), (whole, real)
        row(
            f"`{name}`",
            *(f"{(one == other).mean():.1%}" for one, other in pairs),
            f"{sum(layer.weights.size for layer in model.layers):,}",
        )


def vela_cycles(path: Path) -> float:
    """Arm's estimate for an Ethos-U55 with 32 multipliers, and everything in SRAM."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["vela", str(path), *VELA_OPTIONS.split(), "--output-dir", folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        (summary,) = Path(folder).glob("*_summary_*.csv")
        (found,) = csv.DictReader(summary.read_text().splitlines())
    return float(found["cycles_total"])


def beside_vela(bench: Bench) -> None:
    """The cost model on the test images, and the RTL on the first few."""
    heading("File", "Cycles", "µJ", "RTL cycles", "Values compared", "Vela's cycles")
    for name, task, _ in PUBLIC:
        if name in QUANTISED:
            path = imported_file(bench, name, task)
            model = load_model(path, "falcon")
            images = bench.open(task).load(model.size)[:PRICED]
            cost = estimate(model, NeueBuild.preset(), golden.run(model, images))
            found = bench.verified(path, task, limit=FEW)
            row(
                f"`{name}`",
                f"{cost.cycles:,.0f}",
                f"{cost.energy_uj:.1f}",
                f"{found.cycles_per_image:,.0f}",
                f"{found.values_compared:,}",
                f"{vela_cycles(bench.shared / 'models' / name):,.0f}",
            )


def golden_speed(bench: Bench) -> None:
    model = load_model(imported_file(bench, RESNET, "cifar10"), "falcon")
    images, _, _ = cifar10(bench, "test")
    clock, cpu = time.perf_counter(), time.process_time()
    golden.predict(model, images)
    clock, cpu = time.perf_counter() - clock, time.process_time() - cpu
    print(f"{RESNET}: {len(images) / clock:,.0f} images/s, {len(images) / cpu:,.0f} for each core")


def caltech12(bench: Bench) -> None:
    data = bench.data("caltech12")
    # With an empty cache, or earlier weights would pass for quick training.
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, LANNER_CACHE=cache):
        train = functools.partial(train_falcon, data, recipe="conv")
        model, seconds = bench.timed("caltech12-conv", train)
    show(f"caltech12, trained in {seconds:.0f} s", model, data)


if __name__ == "__main__":
    rungs = {f"rung-{n + 1}": functools.partial(flat, number=n + 1) for n in range(len(LADDER))}
    main(
        shipped,
        rtl,
        network_b,
        import_cost,
        imported,
        beside_vela,
        golden_speed,
        caltech12,
        **rungs,
        ladder=ladder,
    )
