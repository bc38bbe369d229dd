"""Yosys, in a process of its own: it ends the process that it runs in when it meets an error."""

import importlib.util
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from lanner_spec.errors import ToolError

_RUN = (
    "import sys; from pyosys import libyosys as y; y.run_pass('script ' + sys.argv[1], y.Design())"
)


def program(name: str) -> Path:
    """A program that comes with pyosys."""
    package = importlib.util.find_spec("pyosys")
    if package is None or package.origin is None:
        raise ToolError("synthesis needs Yosys: in Lanner's folder, pip install '.[synth]'")
    return Path(package.origin).with_name(name)


def run_logged(command: Sequence[str | Path], folder: Path, log: str) -> str:
    """Run a tool in `folder`, leave its output there as `log`, and return that output."""
    with (folder / log).open("w") as file:
        code = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=file, stderr=file, check=False
        ).returncode
    output = (folder / log).read_text(errors="replace")
    if code:
        lines = output.strip().splitlines() or [f"exit code {code}"]
        cause = next((line for line in lines if "ERROR" in line), lines[-1])
        raise ToolError(f"{Path(log).stem} failed: {cause.strip()}")
    return output


def run_yosys(files: dict[str, str], commands: Sequence[str], folder: Path) -> str:
    """Read the Verilog `files` and run `commands`, all in `folder`. Returns the log."""
    program("yosys-abc")
    (folder / "rtl").mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / "rtl" / name).write_text(text)
    reads = [f"read_verilog rtl/{name}" for name in sorted(files)]
    (folder / "yosys.ys").write_text("\n".join([*reads, *commands, ""]))
    return run_logged([sys.executable, "-c", _RUN, "yosys.ys"], folder, "yosys.log")
