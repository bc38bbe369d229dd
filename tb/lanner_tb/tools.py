"""Finds the simulators and compilers, or installs them from conda-forge into the user's cache."""

import asyncio
import functools
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from lanner_spec.errors import LannerError, ToolError
from lanner_tb.cache import cached, is_cached
from lanner_tb.threads import POLL_SECONDS, checkpoint

OLDEST = {"verilator": (5, 36), "iverilog": (12, 0), "clang": (17, 0), "ld.lld": (17, 0)}
"""cocotb 2.1 does not compile with an older Verilator, and an older Clang does not know Zicsr."""
LOG_TAIL = 8000
"""Characters of a failed tool's output that its error keeps."""
_CAUSE = re.compile("error|not found", re.IGNORECASE)
_VERSION_FLAG = dict.fromkeys(OLDEST, "--version") | {"iverilog": "-V"}
_LLVM = ("clang 22.*", "lld 22.*")
# Each simulator has a prefix of its own, since conda-forge has Icarus for fewer platforms.
# Verilator brings its compiler and make; its FST waves need lz4 and zlib.
_PACKAGES = {
    "verilator": ("verilator 5.052.*", "ccache", "lz4-c", "zlib"),
    "iverilog": ("iverilog 13.*",),
    "clang": _LLVM,
    "ld.lld": _LLVM,
}


@dataclass(frozen=True)
class Tool:
    """A program, and the conda prefix that it came in, if any."""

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
    """A program in `OLDEST`: the one on PATH if it is new enough, else the cached one."""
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
    to: Path | None = None,
) -> str:
    """Run a command with no shell and return what it prints; raise `ToolError` if it fails.

    With `to`, standard output goes to that file. An interrupt ends the command and its children.
    """
    name = Path(command[0]).name
    with tempfile.TemporaryFile() as log, to.open("wb") if to else nullcontext(log) as output:
        try:
            process = subprocess.Popen(
                command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=log
            )
        except OSError as error:
            raise ToolError(f"{name}: {error}") from None
        code = _wait(process, name, timeout or math.inf)
        log.seek(0)
        printed = log.read().decode(errors="replace")
    if code:
        lines = printed.strip().splitlines() or [f"exit code {code}"]
        cause = next((line for line in lines if _CAUSE.search(line)), lines[-1])
        failure = ToolError(f"{name} failed: {cause.strip()}")
        failure.add_note(printed[-LOG_TAIL:])
        raise failure
    return printed


def _wait(process: "subprocess.Popen[bytes]", name: str, timeout: float) -> int:
    deadline = time.monotonic() + timeout
    try:
        while time.monotonic() < deadline:
            checkpoint()
            with suppress(subprocess.TimeoutExpired):
                return process.wait(POLL_SECONDS)
        raise ToolError(f"{name}: timed out after {timeout:g} seconds")
    finally:
        if process.poll() is None:
            _kill_tree(psutil.Process(process.pid))
            process.wait()


def _kill_tree(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.suspend()  # so that it starts no child after they are listed
        children = process.children()
        process.kill()
        for child in children:
            _kill_tree(child)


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


if __name__ == "__main__":  # For Makefiles: `python -m lanner_tb.tools NAME` prints its folder.
    try:
        print(tool(sys.argv[1]).path.parent)
    except LannerError as error:
        sys.exit(f"lanner: {error}")
