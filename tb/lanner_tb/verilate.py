"""Cached Verilator builds."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from lanner_spec.errors import ToolError
from lanner_spec.folders import cache_folder
from lanner_tb.cache import cached
from lanner_tb.design import Design
from lanner_tb.tools import run_tool, tool

PRODUCT = "model"
_ALWAYS = (
    *("--cc", "--exe", "--build", "--prefix", "Vtop", "-o", PRODUCT),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style", "--timescale", "1ns/1ns"),
    # Registers and memories start from random values, as they do in silicon.
    *("--x-initial", "unique", "--x-assign", "fast"),
)
# Verilator's own library is optimised too: under cocotb, half the time would go in its VPI.
FAST = ("-O3", "-MAKEFLAGS", "OPT_FAST=-O2 OPT_GLOBAL=-O2")
# Little logic hangs on a core's inputs, so running it is cheaper than seeing which have changed.
_NO_INPUT_TRIGGERS, _KNOWN_FROM = "-fno-ico-change-detect", "5.052"


def verilate(design: Design, flags: Sequence[str], extra: Mapping[str, str]) -> Path:
    """The program or library that Verilator builds from `design` and the `extra` source files."""
    verilator = tool("verilator")
    if verilator.version >= _KNOWN_FROM:
        flags = [*flags, _NO_INPUT_TRIGGERS]

    def build(folder: Path) -> None:
        if " " in str(folder):
            raise ToolError(
                f"Verilator cannot build in {folder}; set LANNER_CACHE to a path with no space"
            )
        sources = Design(design.top, {**design.files, **extra}).write(folder)
        command = [*_ALWAYS, "-j", str(os.cpu_count() or 1), "--top-module", design.top, *flags]
        env = verilator.environment
        if prefix := verilator.prefix:
            command += ["-CFLAGS", f"-I{prefix}/include"]
            command += ["-LDFLAGS", f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib"]
        if shutil.which("ccache", path=env.get("PATH")):
            # Verilator's own library takes longer to compile than a small design does.
            env |= {"OBJCACHE": "ccache", "CCACHE_DIR": str(cache_folder("ccache"))}
        run_tool([verilator.path, *command, *sources], cwd=folder, env=env)
        for path in (folder / "obj_dir").iterdir():
            if path.name != PRODUCT:
                path.unlink()

    key = (verilator, design.top, design.files, _ALWAYS, flags, extra)
    return cached("verilator", key, build) / "obj_dir" / PRODUCT
