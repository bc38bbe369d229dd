"""The command line, with a stopwatch round the Python function that it calls.

    python probe.py RECORD FUNCTION ARGUMENT...

FUNCTION is one of `lanner`'s, or `module.function` within `lanner.api`.
RECORD gets the function's CPU seconds, and this process's peak memory in KiB.
"""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import lanner
from lanner.cli import main


def _cpu_seconds() -> float:
    return sum(os.times()[:4])


def probe(record: Path, name: str) -> None:
    spent = 0.0
    if name:
        module, _, name = name.rpartition(".")
        function = getattr(import_module(f"lanner.api.{module}") if module else lanner, name)

        def timed(*arguments: Any, **options: Any) -> Any:
            nonlocal spent
            began = _cpu_seconds()
            result = function(*arguments, **options)
            spent = _cpu_seconds() - began
            return result

        setattr(sys.modules[function.__module__], name, timed)
    try:
        main()
    finally:
        # getrusage would count the memory that the parent had when it started this process.
        peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
        record.write_text(f"{spent} {peak}")


if __name__ == "__main__":
    probe(Path(sys.argv.pop(1)), sys.argv.pop(1))
