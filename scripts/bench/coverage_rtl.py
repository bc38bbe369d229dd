"""Verilator's line and toggle coverage of each core under the regression, by block.

Toggles are counted once each way for every bit.
"""

import functools
import re
import tempfile
from collections import Counter
from pathlib import Path

from bench.common import Bench, heading, main, row
from lanner_tb.cores.table import CORES
from lanner_tb.design import core_design
from lanner_tb.mutation.suite import Suite
from lanner_tb.native import build_native
from lanner_tb.regress.case import AnyCore

# Registers start from zero here, since random values would toggle every bit with no test's help.
FLAGS = ("--coverage-line", "--coverage-toggle", "--coverage-max-width", "1024", "--x-initial", "0")


def hits(core: AnyCore) -> Counter[str]:
    """How often each point was reached."""
    build = core.small_build
    suite = Suite(core, build, build_native(core_design(build), FLAGS))
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "coverage.dat")
        for job in suite.jobs:
            suite.require_pass(job, coverage=path)
            _, *lines = path.read_text().splitlines()
            for line in lines:
                point, _, count = line.removeprefix("C '").rpartition("' ")
                counts[point] += int(count)
    return counts


def block_of(module: str, instance: str) -> str:
    """The block just below the top module or the engine that a point lies in."""
    if cell := re.search("_(ram|clock_gate)(__|$)", module):
        return cell[1]
    _, _, *path = instance.split(".")
    return next((part for part in path if part not in ("worker", "engine")), "top and engine")


def measure(core: str, bench: Bench) -> None:
    points: Counter[tuple[str, str]] = Counter()
    reached: Counter[tuple[str, str]] = Counter()
    for point, count in hits(CORES[core]).items():
        keys = dict(pair.split("\x02") for pair in point.split("\x01")[1:])
        page, module = keys["page"].split("/")
        kind = "toggle" if page == "v_toggle" else "line"
        block = block_of(module, keys["h"])
        for name in (block, "all"):
            points[name, kind] += 1
            reached[name, kind] += count > 0

    heading(core, "Line points", "Reached", "Toggle points", "Reached")
    for block in sorted({name for name, _ in points}):
        cells = [
            (
                f"{points[block, kind]:,}",
                f"{reached[block, kind] / max(1, points[block, kind]):.1%}",
            )
            for kind in ("line", "toggle")
        ]
        row(block, *cells[0], *cells[1])
    heading("Core", "Lines reached", "Toggles reached", table="in all")
    shares = (reached["all", kind] / points["all", kind] for kind in ("line", "toggle"))
    row(f"`{core}`", *(f"{share:.1%}" for share in shares))


if __name__ == "__main__":
    main(**{core: functools.partial(measure, core) for core in ("neue", "sapphire")})
