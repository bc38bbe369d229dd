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
    wall: float
    function_cpu: float
    function_wall: float
    peak_mb: float
    output: str


def measure(function: str, arguments: Sequence[object], uncached: bool = False) -> Reading:
    """Run `lanner` with `arguments` in an empty folder. If it fails, so does the benchmark."""
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder, ".record")
        environment = os.environ | dict.fromkeys(_ONE_CORE, "1")
        if uncached:
            environment["LANNER_CACHE"] = f"{folder}/cache"
        command = [sys.executable, "-P", str(_PROBE), str(record), function, *map(str, arguments)]
        cpu, wall = cpu_seconds() - time.process_time(), time.perf_counter()
        with psutil.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as process:
            sizes, ended = [0], threading.Event()
            watcher = threading.Thread(target=_watch, args=(process, sizes, ended), daemon=True)
            watcher.start()
            output, errors = (text.decode() for text in process.communicate())
            wall = time.perf_counter() - wall
            ended.set()
            watcher.join()
        cpu = cpu_seconds() - time.process_time() - cpu
        if process.returncode:
            sys.exit(f"lanner {' '.join(command[5:])} failed:\n{output}{errors}")
        function_cpu, function_wall, own_kib = map(float, record.read_text().split())
    peak_mb = max(*sizes, own_kib * 1024) / 1e6
    return Reading(cpu, wall, function_cpu, function_wall, peak_mb, output)


def _watch(process: psutil.Process, sizes: list[int], ended: threading.Event) -> None:
    while not ended.wait(_SAMPLE_SECONDS):
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            sizes.append(sum(member.memory_info().rss for member in family))
