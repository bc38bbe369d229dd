"""The shipped models and the public networks on NeuE. No shipped model is trained again."""

import csv
import functools
import itertools
import os
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

from bench.common import RESNET, Bench, heading, main, row
from lanner.api.evaluate_falcon import evaluate_falcon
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
from lanner_model.train.falcon.conv.shapes import LADDER

SIZE = 32, 32
SHIPPED = "cifar10-dense", "cifar10-small", "cifar10-lean", "cifar10-accurate"
PRICED, VERIFIED = 1000, 10
RESNETS = "int8.tflite", "float.tflite", "float.onnx", "keras.onnx", "qdq.onnx", "fp16.onnx"
PEERS = {
    RESNET: ("MLPerf Tiny's ResNet-8", "27.7"),
    "vww_int8.tflite": ("Its visual wake words", "22.2"),
    "person_detect.tflite": ("TensorFlow Lite Micro's person detector", ""),
}
"""Each file's title, and the least µJ that MLPerf Tiny lists for it on a chip."""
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


def shipped(bench: Bench) -> None:
    heading("Model", "Accuracy", "Leave the root", "MACs", "Cycles", "Latency", "µJ")
    for name in SHIPPED:
        found = evaluate_falcon(name, bench.data("cifar10"))
        counts = found.macs_per_image, found.cycles_per_image, found.latency_cycles
        shares = f"{found.accuracy:.1%}", f"{found.fallback_share:.0%}"
        row(f"`{name}`", *shares, *(f"{n:,.0f}" for n in counts), f"{found.energy_uj:.3g}")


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


def source_labels(path: Path, images: np.ndarray, scaling: Scaling) -> np.ndarray:
    """The file's answers in its own runtime."""
    network = read_tflite(path) if is_tflite(path) else read_onnx(path)
    layout = find_layout(network.input_shape, None)
    return np.asarray(network.run(layout.tensor(images, scaling)).argmax(axis=1))


def imported(bench: Bench) -> None:
    """Each public model, imported with no option, on its test images."""
    heading("File", "Same answer as the source", "As its float form", "Weights")
    for name, task, scaling in PUBLIC:
        model = load_model(bench.imported(name, task), "falcon")
        images = bench.open(task).load(model.size)
        source = source_labels(bench.shared / "models" / name, images, scaling)
        whole, real = (level.predict(model, images)[0] for level in (golden, reference))
        row(
            f"`{name}`",
            *(f"{(whole == other).mean():.1%}" for other in (source, real)),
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
    """What `lanner evaluate` gives, once the RTL has matched on a few of the images."""
    heading("Network", "Accuracy", "In LiteRT", "Cycles", "Ethos-U55's", "µJ", "Best chip's")
    for name, task, scaling in PUBLIC:
        if name in PEERS:
            path, test = bench.shared / "models" / name, bench.open(task)
            model = load_model(bench.imported(name, task), "falcon")
            bench.verified(model, task, limit=VERIFIED)
            found = evaluate_falcon(model, bench.data(task))
            source = source_labels(path, test.load(model.size), scaling)
            title, chip_uj = PEERS[name]
            row(
                title,
                f"{found.accuracy:.1%}",
                f"{(source == test.labels).mean():.1%}",
                f"{found.cycles_per_image:,.0f}",
                f"{vela_cycles(path):,.0f}",
                f"{found.energy_uj:.1f}",
                chip_uj,
            )


def caltech12(bench: Bench) -> None:
    data = bench.data("caltech12")
    # With an empty cache, or earlier weights would pass for quick training.
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, LANNER_CACHE=cache):
        train = functools.partial(train_falcon, data, recipe="conv")
        model, seconds = bench.timed("caltech12-conv", train)
    found = evaluate_falcon(model, data)
    heading("Accuracy", "µJ", "Training, s")
    row(f"{found.accuracy:.1%}", f"{found.energy_uj:.3g}", f"{seconds:.0f}")


if __name__ == "__main__":
    rungs = {f"rung-{n + 1}": functools.partial(flat, number=n + 1) for n in range(len(LADDER))}
    main(shipped, imported, beside_vela, caltech12, **rungs, ladder=ladder)
