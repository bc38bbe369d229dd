"""Every command's time and memory, on small and large inputs.

`quick` is measured afresh each time. The other parts keep each finished row, and so resume.
"""

import json
import shutil
import statistics
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import lanner
from bench.common import Bench, heading, main, row
from bench.speed import inputs
from bench.speed.meter import Reading, measure

_REPEATS = 3
_VGA = (640, 480)


class Job(NamedTuple):
    """A command. A `{name}` in it stands for one of `Files`."""

    function: str
    command: str
    uncached: bool = False
    """Start with an empty cache."""
    key: str = ""
    """A share to report from the command's JSON."""


SHIPPED = [
    Job("", "--help"),
    Job("inspect", "inspect cifar10-dense"),
    Job("predict", "predict cifar10-dense {photo.jpg}"),
    Job("compile_model", "compile cifar10-dense -o out"),
    Job("generate", "generate neue -o out", uncached=True),
    Job("verify", "verify cifar10-dense {cifar10} --limit 1"),
    Job("evaluate", "evaluate cifar10-dense {cifar10}"),
    Job("import_network", "import {resnet8_int8.tflite} --calibrate {cifar10} -o out"),
]
QUICK = [
    Job("doctor", "doctor"),
    Job("inspect", "inspect {pairs.lanner}"),
    Job("predict", "predict {pairs.lanner} {street.jpg}"),
    Job("predict", "predict {camvid.lanner} {street.jpg}"),
    Job("predict", "predict {streets.lanner} {street.jpg}"),
    Job("merge", "merge {camvid.lanner} cifar10-dense -o out"),
    Job("merge", "merge {tens.lanner} --recipe paper -o out"),
    Job("compile_model", "compile {pairs.lanner} -o out"),
    Job("generate", "generate sapphire -o out", uncached=True),
    Job("generate", "generate system -o out", uncached=True),
    Job("generate", "generate system -o out"),
    Job("verify", "verify cifar10-dense {cifar10} --limit 1 --backend cocotb"),
    Job("verify", "verify {pairs.lanner} {pairs} --limit 1"),
    Job("verify", "verify {camvid.lanner} {camvid} --limit 1"),
]
TRAINING = [
    Job("train_falcon", "train falcon {caltech12} -o out"),
    Job("train_falcon", "train falcon {pairs10} -o out"),
    Job("train_falcon", "train falcon {pairs} -o {=pairs.lanner}"),
    Job("train_falcon", "train falcon {fashion} -o {=fashion.lanner}"),
    Job("train_falcon", "train falcon {streets} -o out"),
    Job("train_falcon", "train falcon {pairs10} --recipe paper -o out"),
    Job("train_falcon", "train falcon {pairs} --recipe paper -o out", key="validation_accuracy"),
    Job("train_falcon", "train falcon {pairs10} --recipe conv --epochs 2 -o out", uncached=True),
    Job("train_falcon", "train falcon {pairs} --recipe conv --epochs 2 -o out", uncached=True),
    Job("train_sapphire", "train sapphire {camvid} --positive car -o out"),
    Job(
        "train_sapphire",
        "train sapphire {streets} --positive car --size 1920x1080 -o {=streets.lanner}",
    ),
    Job("train_sapphire", "train sapphire {fashion} --positive 7 -o out"),
    Job("extend", "extend {pairs9.lanner} {pairs10} -o out"),
    Job("extend", "extend {pairs90.lanner} {pairs} -o out"),
    Job("import_network", "import {caltech12.onnx} --calibrate {caltech12} -o out"),
    Job("import_network", "import {fashion.onnx} --calibrate {fashion} -o out", key="agreement"),
]
USING = [
    Job("predict", "predict {pairs.lanner} {pairs.png}"),
    Job("evaluate", "evaluate {caltech12.lanner} {caltech12}"),
    Job("evaluate", "evaluate {pairs.lanner} {pairs}", key="accuracy"),
    Job("evaluate", "evaluate {pairs.lanner} {pairs} --baselines", uncached=True),
    Job("evaluate", "evaluate {fashion.lanner} {fashion}", key="accuracy"),
    Job("evaluate", "evaluate {camvid.lanner} {camvid}"),
    Job("evaluate", "evaluate {streets.lanner} {streets}"),
    Job("evaluate", "evaluate {system.lanner} {streets}"),
    Job("filter_video", "filter {camvid.lanner} {vga-100.mp4} -o out"),
    Job("filter_video", "filter {camvid.lanner} {1080p-100.mp4} -o out"),
    Job("filter_video", "filter {camvid.lanner} {1080p-1000.mp4} -o out"),
    Job("report", "report {caltech12.lanner} {caltech12} -o out.html"),
    Job("report", "report {pairs.lanner} {pairs} -o out.html"),
    Job("report", "report {streets.lanner} {streets} -o out.html"),
    Job("explore", "explore {caltech12.lanner} {caltech12} --confirm 0 -o out", uncached=True),
    Job("explore", "explore {pairs.lanner} {pairs} --confirm 0 -o out", uncached=True),
    Job(
        "explore",
        "explore {streets.lanner} {streets} --confirm 0 --images 100 -o out",
        uncached=True,
    ),
]
HARDWARE = [
    Job("demo", "demo"),
    Job("verify", "verify {pairs.lanner} {pairs} --limit 200"),
    Job("verify", "verify {pairs.lanner} {pairs}"),
    Job("verify", "verify {camvid.lanner} {camvid} --limit 4"),
    Job("verify", "verify {streets.lanner} {streets} --limit 4"),
    Job("regress", "regress --core neue --seeds 1"),
    Job("regress", "regress --core neue --seeds 8"),
    Job("synth_asic", "synth neue --target asic --liberty {lib} -o out", uncached=True),
    Job(
        "synth_asic", "synth neue --target asic --build paper --liberty {lib} -o out", uncached=True
    ),
    Job("synth_ecp5", "synth neue --target ecp5 -o out", uncached=True),
]


class Files:
    """The jobs' data and models by name, each made when it is first wanted."""

    def __init__(self, bench: Bench) -> None:
        self._bench, self.folder = bench, bench.out.absolute() / "speed"
        self.folder.mkdir(exist_ok=True)

    def __getitem__(self, name: str) -> list[Path]:
        """`=name` is where a job itself is to write `name`."""
        match name.partition("."):
            case (stem, _, _) if stem.startswith("="):
                return [self.folder / name[1:]]
            case (_, _, "tflite"):
                return [self._bench.shared.absolute() / "models" / name]
            case ("lib", _, _):
                return [self._bench.liberty.absolute()]
            case ("cifar10" | "caltech12" | "camvid", "", _):
                return [self._bench.data(name).absolute()]
            case ("photo", _, _):
                return [min(self.one("caltech12").glob("test/*/*"))]
            case ("pairs", _, "png"):
                return sorted(self.one("pairs").glob("test/*/*"))
            case ("street", _, _):
                return [self.one("streets") / "test0.jpg"]
            case ("tens", _, _):
                return [self.one(f"pairs{n}-{n + 10}.lanner") for n in range(0, 100, 10)]
        if not (path := self.folder / name).exists():
            draft = path.with_name(f"draft-{name}")
            shutil.rmtree(draft, ignore_errors=True)
            self._maker(name)(draft)
            draft.rename(path)
        return [path]

    def one(self, name: str) -> Path:
        return self[name][0]

    def _maker(self, name: str) -> Callable[[Path], object]:
        one = self.one
        match name.partition("."):
            case ("fashion", "", _):
                return inputs.fashion
            case ("streets", "", _):
                return partial(inputs.streets, camvid=one("camvid"))
            case (stem, "", _):
                bounds = map(int, (stem.removeprefix("pairs") or "100").split("-"))
                return partial(inputs.pairs, classes=range(*bounds))
            case (stem, _, "mp4"):
                kind, frames = stem.split("-")
                size = _VGA if kind == "vga" else inputs.FULL_HD
                return partial(inputs.video, camvid=one("camvid"), size=size, frames=int(frames))
            case (stem, _, "onnx"):
                return partial(inputs.network, data=one(stem))
            case ("system", _, _):
                return partial(lanner.merge, [one("streets.lanner"), one("pairs.lanner")])
            case ("camvid", _, _):
                return partial(lanner.save_model, self._bench.detector("camvid"))
            case ("caltech12", _, _):
                return partial(lanner.save_model, self._bench.tree("caltech12", "efficient"))
            case ("streets", _, _):
                features = lanner.FeatureSettings(size=inputs.FULL_HD)
                return partial(lanner.train_sapphire, one("streets"), "car", features=features)
        stem = name.removesuffix(".lanner")
        # Trees that are only there to be extended or merged get a short search.
        budget = None if stem in ("pairs", "fashion") else 1 if "-" in stem else 4
        return partial(lanner.train_falcon, one(stem), budget=budget)


def _run(files: Files, job: Job, warm: bool, repeats: int = 1) -> Reading:
    """Each figure's median. `warm` first runs the job once unmeasured, to fill the cache."""
    arguments: list[object] = []
    for word in job.command.split() + ["--json"] * bool(job.key):
        arguments += files[word[1:-1]] if word.startswith("{") else [word]
    warm = warm and not job.uncached
    runs = [measure(job.function, arguments, job.uncached) for _ in range(warm + repeats)][warm:]
    figures: list[Any] = [*map(statistics.median, zip(*(run[:-1] for run in runs), strict=True))]
    return Reading._make([*figures, runs[0].output if job.key else ""])


def _show(job: Job, reading: Reading) -> None:
    command = job.command.translate(dict.fromkeys(map(ord, "{=}"))).partition(" -o ")[0]
    note = ", uncached" * job.uncached
    if job.key:
        note += f": `{job.key}` {json.loads(reading.output)[job.key]:.1%}"
    seconds = (f"{each:.{2 if each < 1 else 1 if each < 10 else 0}f}" for each in reading[:4])
    row(f"`{command}`{note}", *seconds, f"{reading.peak_mb:,.0f}")


def _heading() -> None:
    heading("Command", "CPU, s", "Wall, s", "Function's CPU, s", "Function's wall, s", "Peak, MB")


def quick(bench: Bench) -> None:
    _heading()
    for job in QUICK:
        _show(job, _run(Files(bench), job, job.function in ("verify", "generate"), _REPEATS))


def _table(jobs: list[Job], bench: Bench) -> None:
    _heading()
    warmed: set[str] = set()
    for job in jobs:
        # The first job that simulates a model or a core may have to compile the simulator.
        simulated = " ".join(job.command.split()[:2])
        warm = job.function in ("demo", "verify", "regress", "report") and simulated not in warmed
        warmed.add(simulated)
        name = f"speed-{zlib.crc32(repr(job).encode()):08x}"
        _show(job, Reading(*bench.kept(name, partial(_run, Files(bench), job, warm))))


if __name__ == "__main__":
    main(
        training=partial(_table, TRAINING),
        using=partial(_table, USING),
        hardware=partial(_table, HARDWARE),
        quick=quick,
        shipped=partial(_table, SHIPPED),
    )
