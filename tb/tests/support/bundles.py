"""Runs a bundle's commands in a shell, with the tools on PATH as a user has them."""

import os
import re
import subprocess
import sys
from pathlib import Path

from lanner_tb.tools import tool


def shell(command, folder):
    env = tool("verilator").environment
    extra = (tool("iverilog").path.parent, Path(sys.executable).parent)
    env["PATH"] = os.pathsep.join([env["PATH"], *map(str, extra)])
    env["MAKEFLAGS"] = "OPT_FAST=-O0 OPT_GLOBAL=-O0"  # The runs are shorter than the builds.
    return subprocess.run(
        ["bash", "-ec", command], cwd=folder, env=env, capture_output=True, text=True, check=False
    )


def passes(command, folder):
    done = shell(command, folder)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def readme_command(folder, start):
    (line,) = re.findall(rf"^{start}.*", (folder / "README.md").read_text(), re.MULTILINE)
    return line
