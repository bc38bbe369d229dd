"""What the benchmarks share: their command line, their data and models, and resuming.

    python -m bench.NAME SHARED_DIR OUT_DIR [PART...]

Each part prints its figures, and writes its tables into the manual (see `bench.pages`). With no
PART, all the parts that have a table there run, but those that have finished on the same source
code, whose output is repeated. A model is trained when a part first needs it, and stays in
OUT_DIR/models.
"""

import argparse
import contextlib
import functools
import io
import json
import os
import subprocess
import sys
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from threadpoolctl import threadpool_limits

import lanner
from bench import pages
from lanner.exploring.resume import model_digest, source_digest
from lanner.results.verify import Verification
from lanner_model.data import Dataset, open_data
from lanner_model.io.files import write_file
from lanner_model.models.falcon import FalconModel
from lanner_model.models.file import load_model
from lanner_model.models.sapphire import SapphireModel

EXAMPLES = {"objects13": "laptop", "camvid": "car"}
"""The object whose detector stands for each data set."""
RESNET = "resnet8_int8.tflite"


@dataclass(frozen=True)
class Bench:
    shared: Path
    out: Path

    @property
    def liberty(self) -> Path:
        return self.shared / "tech/nangate45_typ.lib.gz"

    def data(self, task: str) -> Path:
        """A data set's folder. CIFAR-10 may instead come packed, with a script that unpacks it."""
        if (folder := self.shared / "data" / task).exists() or task != "cifar10":
            return folder
        with self.alone():
            if not (folder := self.out / task).exists():
                draft = self.out / "unpacking"
                unpack = [sys.executable, str(self.shared / "data/unpack_cifar10.py"), str(draft)]
                subprocess.run(unpack, check=True, stdout=subprocess.DEVNULL)
                draft.rename(folder)
        return folder

    def alone(self) -> FileLock:
        """Keeps out the benchmarks that `make -j` runs beside this one."""
        return FileLock(self.out / "lock")

    def open(self, task: str, part: Any = "test") -> Dataset:
        return open_data(self.data(task), part)

    def path(self, name: str) -> Path:
        return self.out / f"models/{name}.lanner"

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        """The model file that `make` writes, now or earlier."""
        if not (path := self.path(name)).exists():
            make(path)
        return path

    def timed(self, name: str, make: Callable[[Path], object]) -> tuple[FalconModel, float]:
        """The tree that `make` writes, and the CPU seconds that it took, now or earlier."""
        path, record = self.path(name), self.path(name).with_suffix(".seconds")
        if not (path.exists() and record.exists()):
            began = time.process_time()
            make(path)
            write_file(record, str(time.process_time() - began))
        return load_model(path, "falcon"), float(record.read_text())

    def tree(self, task: str, recipe: str) -> FalconModel:
        """With every default."""
        train = functools.partial(lanner.train_falcon, self.data(task), recipe=recipe)
        return self.timed(f"{task}-{recipe}", train)[0]

    def detector(self, task: str, label: str | None = None) -> SapphireModel:
        """With every default."""
        data, positive = self.data(task), label or EXAMPLES[task]
        path = self.made(f"{task}-{positive}", lambda p: lanner.train_sapphire(data, positive, p))
        return load_model(path, "sapphire")

    def imported(self, file: str, task: str) -> Path:
        """A public network, imported with every default."""
        source = self.shared / "models" / file
        return self.made(file, functools.partial(lanner.import_network, source, self.data(task)))

    def verified(self, model: Any, task: str, **options: Any) -> Verification:
        """On the native backend and one core. A mismatch ends the run."""
        found = lanner.verify(model, self.data(task), backend="native", jobs=1, **options)
        if found.mismatches:
            sys.exit(found.failure)
        return found

    def kept(self, name: str, make: Callable[[], Any], *models: Any) -> Any:
        """What `make` gives for this source code and these `models`, now or earlier, as JSON."""
        key = zlib.crc32(repr([*map(model_digest, models)]).encode())
        if not (path := self.record(f"{name}-{key:08x}.json")).exists():
            write_file(path, json.dumps(make()))
        return json.loads(path.read_text())

    def record(self, name: str) -> Path:
        return self.out / "results" / source_digest("lanner")[:12] / name


def cpu_seconds() -> float:
    """Of this process, and of the children that it has waited for."""
    return sum(os.times()[:4])


def row(*cells: object) -> None:
    print(pages.line([*map(str, cells)]), flush=True)


def heading(*titles: object, table: str = "") -> None:
    """Start a table. A part that has several in the manual names each, as its caption does."""
    print(f"\n{pages.NAME_LINE}{table}\n" if table else "")
    row(*titles)
    print("|---" * len(titles) + "|")


class _Transcript(io.StringIO):
    """Keeps what is printed, and passes it on."""

    def __init__(self) -> None:
        super().__init__()
        self._screen = sys.stdout

    def write(self, text: str) -> int:
        print(text, end="", file=self._screen, flush=True)
        return super().write(text)


def _output_of(part: Callable[[Bench], object], bench: Bench) -> str:
    began = cpu_seconds()
    with threadpool_limits(1), contextlib.redirect_stdout(_Transcript()) as transcript:
        part(bench)
        print(f"\nThis part took {cpu_seconds() - began:,.0f} s of CPU time.")
    return transcript.getvalue()


def _publish(bench: Bench, benchmark: str, part: str, output: str) -> None:
    try:
        with bench.alone():
            for page in pages.publish(benchmark, part, output):
                print(f"Wrote its figures into {page.relative_to(pages.ROOT)}")
    except pages.MissingTableError as error:
        sys.exit(str(error))


def main(*parts: Callable[[Bench], object], **named: Callable[[Bench], object]) -> None:
    """Run the command line. Each part goes by its function's name, or its keyword, with hyphens."""
    every = {part.__name__: part for part in parts} | named
    every = {name.replace("_", "-"): part for name, part in every.items()}
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("shared", type=Path, metavar="SHARED_DIR")
    parser.add_argument("out", type=Path, metavar="OUT_DIR")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(every))
    asked = parser.parse_args()
    if unknown := set(asked.parts) - every.keys():
        parser.error(f"there is no part {min(unknown)}; choose among {', '.join(every)}")
    if not (asked.shared / "data").is_dir():
        parser.error(f"{asked.shared} has no folder `data`")

    bench, script = Bench(asked.shared, asked.out), Path(sys.argv[0])
    (bench.out / "models").mkdir(parents=True, exist_ok=True)
    sources = [script, *sorted(Path(__file__).parent.rglob("*.py"))]
    own = zlib.crc32(b"".join(map(Path.read_bytes, sources)))
    title = script.parent.name if script.stem == "__main__" else script.stem
    in_manual = set(pages.captions())
    chosen = asked.parts or [name for name in every if (title, name) in in_manual]
    for name in chosen:
        record = bench.record(f"{title}-{name}-{own:08x}.txt")
        print(f"\n## {title} {name}", flush=True)
        if record.exists() and not asked.parts:
            print(record.read_text(encoding="utf-8"), end="")
        else:
            write_file(record, _output_of(every[name], bench))
        _publish(bench, title, name, record.read_text(encoding="utf-8"))
    if not asked.parts and (others := [name for name in every if name not in chosen]):
        print(f"\nThese parts have no table in the manual, and run when named: {', '.join(others)}")
