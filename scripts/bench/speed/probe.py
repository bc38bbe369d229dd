"""The command line, with a stopwatch round the Python function that it calls.

    python probe.py RECORD FUNCTION ARGUMENT...

RECORD gets the function's CPU and wall seconds, and this process's peak memory in KiB.
"""

import os
import sys
import time
from pathlib import Path
from typing import Any

import lanner
from lanner.cli import main


def _clocks() -> tuple[float, float]:
    return time.process_time() + sum(os.times()[2:4]), time.perf_counter()


def probe(record: Path, name: str) -> None:
    spent = [0.0, 0.0]
    if name:
        function = getattr(lanner, name)

        def timed(*arguments: Any, **options: Any) -> Any:
            began = _clocks()
            result = function(*arguments, **options)
            spent[:] = (now - then for now, then in zip(_clocks(), began, strict=True))
            return result

        setattr(sys.modules[function.__module__], name, timed)
    try:
        main()
    finally:
        # getrusage would count the memory that the parent had when it started this process.
        peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
        record.write_text(f"{spent[0]} {spent[1]} {peak}")


if __name__ == "__main__":
    probe(Path(sys.argv.pop(1)), sys.argv.pop(1))
