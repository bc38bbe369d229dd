"""The shipped models and the public networks on NeuE. No shipped model is trained again."""

import csv
import functools
import itertools
import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

from bench.common import RESNET, Bench, heading, main, row
from bench.synthesis import measure
from lanner.api.evaluate_falcon import evaluate_falcon
from lanner.api.train_falcon import train_falcon
from lanner.bundle.workload import load_workload
from lanner.synth.asic import Mapped
from lanner.synth.liberty import Library
from lanner_model.cost.neue import estimate
from lanner_model.golden import falcon as golden
from lanner_model.importer.onnx_file import read_onnx
from lanner_model.importer.pixels import Scaling, find_layout
from lanner_model.importer.tflite_file import is_tflite, read_tflite
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import load_model
from lanner_model.reference import falcon as reference
from lanner_model.train.falcon.conv import flat_ladder
from lanner_model.train.falcon.price import energy_uj
from lanner_spec.config import BuildChoice
from lanner_spec.neue.build import NeueBuild
from lanner_tb.design import core_design

SIZE = 32, 32
LEAN, ACCURATE = "cifar10-lean", "cifar10-accurate"
SHIPPED = "cifar10-dense", "cifar10-small", LEAN, ACCURATE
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


class Rung(NamedTuple):
    """A model's accuracies, and its energy."""

    validation: float
    test: float
    uj: float


def cifar10(bench: Bench, part: str) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]]:
    data = bench.open("cifar10", part)
    return data.load(SIZE), data.labels, data.classes


def accuracy(model: FalconModel, images: np.ndarray, labels: np.ndarray) -> float:
    return float((golden.predict(model, images)[0] == labels).mean())


def shipped(bench: Bench) -> None:
    heading("Model", "Accuracy", "Leave the root", "MACs", "Cycles", "Latency", "µJ")
    for name in SHIPPED:
        model = load_model(name, "falcon")
        found = evaluate_falcon(model, bench.data("cifar10"))
        counts = found.macs_per_image, found.cycles_per_image, found.latency_cycles
        left = left_root(model, cifar10(bench, "test")[0])
        shares = f"{found.accuracy:.1%}", f"{left:.0%}"
        row(f"`{name}`", *shares, *(f"{n:,.0f}" for n in counts), f"{found.energy_uj:.3g}")


def paths(model: FalconModel, images: np.ndarray) -> np.ndarray:
    """[images, groups]: whether the image runs the group."""
    return np.concatenate([walk.visited for walk in golden.run(model, images)])


def left_root(model: FalconModel, images: np.ndarray) -> float:
    return float(paths(model, images)[:, 1:].any(axis=1).mean())


def gate_level(bench: Bench) -> None:
    """The first test image of each path through the tree, on the netlist."""
    work = load_workload("neue", LEAN, bench.data("cifar10"), BuildChoice("default"), 1, None)
    assert work
    model, build = load_model(LEAN, "falcon"), NeueBuild.checked(work.image.build)
    mapped = Mapped(core_design(build), Library(bench.liberty), build.clock_mhz)
    images, _, _ = cifar10(bench, "test")
    each_uj = estimate(model, build, golden.run(model, images)).each_energy_uj
    taken, firsts, path_of = np.unique(
        paths(model, images), axis=0, return_index=True, return_inverse=True
    )
    heading("Path", "Test images", "µJ at the gate level", "By the cost model")
    corrected_uj = each_uj.copy()
    for number, (path, first) in enumerate(zip(taken, firsts, strict=True)):
        gates_uj = measure("neue", mapped, replace(work, images=images[[first]]))["energy_uj"]
        corrected_uj[path_of == number] *= gates_uj / each_uj[first]
        nodes = ", ".join(node.name for node in itertools.compress(model.nodes, path))
        row(nodes, f"{np.mean(path_of == number):.1%}", f"{gates_uj:.3f}", f"{each_uj[first]:.3f}")
    row("The mean", "100%", f"{corrected_uj.mean():.3f}", f"{each_uj.mean():.3f}")


def ladder(bench: Bench) -> None:
    """Each model is charged for the least SRAM that holds it."""
    images, labels, _ = cifar10(bench, "test")

    def measured(model: FalconModel) -> Rung:
        uj = energy_uj(model, images[:PRICED])
        return Rung(model.notes["validation_accuracy"], accuracy(model, images, labels), uj)

    def show(name: str, rung: Rung, saving: str = "") -> None:
        row(name, f"{rung.validation:.1%}", f"{rung.test:.1%}", f"{rung.uj:.2f}", saving)

    heading("Model", "Validation", "Test", "µJ", "Saving over flat")
    rungs = []
    for flat in flat_ladder(*cifar10(bench, "train")):
        rungs.append(measured(flat))
        show("Flat " + "-".join(str(layer.outputs) for layer in flat.layers[:-1]), rungs[-1])
    for name in LEAN, ACCURATE:
        tree = measured(load_model(name, "falcon"))
        enough = [rung.uj for rung in rungs if rung.validation >= tree.validation]
        show(f"`{name}`", tree, f"{min(enough) / tree.uj:.2f}×" if enough else "None reaches it")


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
    main(shipped, gate_level, imported, beside_vela, caltech12, ladder)
