"""Jobs whose results stay in the cache, so that a run goes on from where it was stopped."""

import functools
import hashlib
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import TypeVar

import joblib
import numpy as np
from numpy.typing import NDArray

from lanner.parallel import in_parallel
from lanner_model.data import Images, Size
from lanner_model.io.files import write_file
from lanner_model.models.model import Model
from lanner_spec.folders import cache_folder
from lanner_spec.progress import Progress

T = TypeVar("T")


@dataclass
class Runner:
    jobs: int | None
    scheduler: str | None
    progress: Progress
    done: int = 0
    reused: int = 0

    def run(
        self, task: str, work: Callable[..., T], jobs: Sequence[tuple[object, tuple[object, ...]]]
    ) -> list[T]:
        """`work` on each job's arguments. The key before them stands for all that they hold."""
        paths = [cache_path(work.__name__, key) for key, _ in jobs]
        missing = {path: job[1] for path, job in zip(paths, jobs, strict=True) if not path.exists()}
        self.done, self.reused = self.done + len(missing), self.reused + len(jobs) - len(missing)
        if missing:
            self.progress(task, len(jobs) - len(missing), len(jobs))
            workers = min(self.jobs or joblib.cpu_count(), len(missing))
            results = in_parallel(work, missing.values(), workers, self.scheduler)
            for number, (path, result) in enumerate(zip(missing, results, strict=True), 1):
                write_file(path, pickle.dumps(result))
                self.progress(task, len(jobs) - len(missing) + number, len(jobs))
        return [pickle.loads(path.read_bytes()) for path in paths]


def cache_path(name: str, key: object) -> Path:
    """A changed Lanner finds none of the earlier results."""
    digest = hashlib.sha256(repr((key, source_digest("lanner.exploring"))).encode()).hexdigest()
    return cache_folder("explore") / f"{name.strip('_')}-{digest[:24]}.pickle"


def model_digest(model: Model) -> str:
    meta, arrays = model.pack()
    digest = hashlib.sha256(repr(meta).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()


def pixels_digest(data: Images, size: Size, rows: NDArray[np.intp]) -> str:
    digest = hashlib.sha256()
    for batch in data.batches(size, rows):
        digest.update(batch.tobytes())
    return digest.hexdigest()


@functools.cache
def source_digest(package: str) -> str:
    """Of `package`, and of the packages that `lanner` is built on."""
    digest = hashlib.sha256()
    for name in (package, "lanner_tb", "lanner_hw", "lanner_model", "lanner_spec"):
        for path in sorted(Path(str(resources.files(name))).rglob("*")):
            if path.suffix in (".py", ".rdl", ".v", ".cpp"):
                digest.update(path.read_bytes())
    return digest.hexdigest()
