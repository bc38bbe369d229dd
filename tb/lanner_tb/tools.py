"""Finds the simulators, or installs them from conda-forge into the user's cache."""

import asyncio
import functools
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lanner_spec.errors import ToolError
from lanner_tb.cache import cached, is_cached

OLDEST = {"verilator": (5, 36), "iverilog": (12, 0)}
"""cocotb 2.1 does not compile with an older Verilator."""
_VERSION_FLAG = {"verilator": "--version", "iverilog": "-V"}
# Each simulator has a prefix of its own, since conda-forge has Icarus for fewer platforms.
# Verilator brings its compiler and make; its FST waves need lz4 and zlib.
_PACKAGES = {
    "verilator": ("verilator 5.052.*", "ccache", "lz4-c", "zlib"),
    "iverilog": ("iverilog 13.*",),
}


@dataclass(frozen=True)
class Tool:
    """A simulator, and the conda prefix that it came in, if any."""

    path: Path
    version: str
    prefix: Path | None = None

    @property
    def environment(self) -> dict[str, str]:
        """The environment to run it in."""
        if self.prefix is None:
            return dict(os.environ)
        # Appended, since the prefix holds a Python of its own.
        path = os.pathsep.join([os.environ.get("PATH", os.defpath), str(self.prefix / "bin")])
        return os.environ | {"PATH": path}


def find_tool(name: str) -> Tool | None:
    """`verilator` or `iverilog`: the one on PATH if it is new enough, else the cached one."""
    if (on_path := shutil.which(name)) and (found := _probe(name, Path(on_path))):
        return found
    return _installed(name) if is_cached("tools", _PACKAGES[name]) else None


@functools.cache
def tool(name: str) -> Tool:
    """As `find_tool`, but installs what is missing."""
    return find_tool(name) or _installed(name)


def run_tool(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> str:
    """Run a command with no shell and return its output; raise `ToolError` if it fails."""
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env=env,
            timeout=timeout,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ToolError(f"{name}: {error}") from None
    if done.returncode:
        lines = done.stdout.strip().splitlines() or [f"exit code {done.returncode}"]
        cause = next((line for line in lines if "error" in line.lower()), lines[-1])
        failure = ToolError(f"{name} failed: {cause.strip()}")
        failure.add_note(done.stdout[-8000:])
        raise failure
    return done.stdout


def _probe(name: str, path: Path) -> Tool | None:
    prefix = path.parent.parent if (path.parent.parent / "conda-meta").is_dir() else None
    try:
        text = run_tool([path, _VERSION_FLAG[name]], env=Tool(path, "", prefix).environment)
    except ToolError:
        return None
    version = re.search(r"(\d+)\.(\d+)", text)
    if version is None or (int(version[1]), int(version[2])) < OLDEST[name]:
        return None
    return Tool(path, version[0], prefix)


def _installed(name: str) -> Tool:
    prefix = cached("tools", _PACKAGES[name], lambda folder: asyncio.run(_install(name, folder)))
    found = _probe(name, prefix / "bin" / name)
    if found is None:
        raise ToolError(f"{name} in {prefix} does not run; delete that folder to install it again")
    return found


async def _install(name: str, prefix: Path) -> None:
    import rattler

    try:
        records = await rattler.solve(
            ["conda-forge"], _PACKAGES[name], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=True)
    except Exception as error:  # rattler's errors share no base class
        cause = " ".join(str(error).split())
        raise ToolError(
            f"could not install {name} from conda-forge, so put one of your own on PATH: {cause}"
        ) from None
