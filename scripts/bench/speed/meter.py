"""One command's time and memory, child processes included."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from bench.common import cpu_seconds

_PROBE = Path(__file__).absolute().with_name("probe.py")
_SAMPLE_SECONDS = 0.1
_ONE_CORE = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT")


class Reading(NamedTuple):
    cpu: float
    peak_mb: float
    function_cpu: float = 0.0
    """The part of `cpu` that a caller in Python would see."""


def measure(command: Sequence[object], folder: str | None = None, **environment: str) -> Reading:
    """Run `command` on one core. If it fails, so does the benchmark."""
    words = [*map(str, command)]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | dict.fromkeys(_ONE_CORE, "1") | {"PATH": path} | environment
    began = cpu_seconds() - time.process_time()
    with psutil.Popen(
        words, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        sizes, ended = [0], threading.Event()
        watcher = threading.Thread(target=_watch, args=(process, sizes, ended), daemon=True)
        watcher.start()
        output, _ = process.communicate()
        ended.set()
        watcher.join()
    if process.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{output}")
    return Reading(cpu_seconds() - time.process_time() - began, max(sizes) / 1e6)


def measure_lanner(function: str, arguments: Sequence[object], uncached: bool = False) -> Reading:
    """Run `lanner` with `arguments` in an empty folder, and time `function` within it too."""
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder, ".record")
        cache = {"LANNER_CACHE": f"{folder}/cache"} if uncached else {}
        whole = measure(
            [sys.executable, "-P", _PROBE, record, function, *arguments], folder, **cache
        )
        function_cpu, own_kib = map(float, record.read_text().split())
    return Reading(whole.cpu, max(whole.peak_mb, own_kib * 1024 / 1e6), function_cpu)


def _watch(process: psutil.Process, sizes: list[int], ended: threading.Event) -> None:
    while not ended.wait(_SAMPLE_SECONDS):
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            sizes.append(sum(member.memory_info().rss for member in family))
