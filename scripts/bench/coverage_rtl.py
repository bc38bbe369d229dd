"""Verilator's line and toggle coverage of each core under the regression, by block.

Toggles are counted on the signals that the source names, once each way for every bit.
docs/results/verification.md explains what is left out.
"""

import functools
import re
import tempfile
from collections import Counter
from pathlib import Path

from bench.common import Bench, heading, main, row
from lanner_tb.cores.table import CORES
from lanner_tb.design import core_design
from lanner_tb.mutation.suite import require_pass
from lanner_tb.native import build_native

# Registers start from zero here, since random values would toggle every bit with no test's help.
FLAGS = ("--coverage-line", "--coverage-toggle", "--coverage-max-width", "1024", "--x-initial", "0")
_POINT = re.compile(r"^C '(.*)' (\d+)$", re.MULTILINE)


def hits(core: str) -> tuple[Counter[str], dict[str, list[str]]]:
    """How often each point was reached, and the lines of each file."""
    design = core_design(CORES[core].small_build)
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        require_pass(CORES[core], build_native(design, FLAGS), record=Path(name))
        for path in Path(name).iterdir():
            for point, count in _POINT.findall(path.read_text()):
                counts[point] += int(count)
    return counts, {name: text.splitlines() for name, text in design.files.items()}


def excluded(kind: str, what: str, line: str) -> str | None:
    """Why a point does not count."""
    if kind == "line":
        return "Yosys's empty branch that wakes a block" if "dump_module" in line else None
    return "unnamed partial results" if "$" in what or "__024" in what else None


def measure(core: str, bench: Bench) -> None:
    counts, files = hits(core)
    points: Counter[tuple[str, str]] = Counter()
    reached: Counter[tuple[str, str]] = Counter()
    left_out: Counter[str] = Counter()
    for point, count in counts.items():
        keys = dict(pair.split("\x02") for pair in point.split("\x01")[1:])
        page, module = keys["page"].split("/")
        kind = "toggle" if page == "v_toggle" else "line"
        if reason := excluded(kind, keys["o"], files[keys["f"]][int(keys["l"]) - 1]):
            left_out[reason] += 1
            continue
        path = [part for part in module.replace("___05F", "__").split("__")[1:] if part != "engine"]
        block = "ram" if "_ram" in module else path[0] if path else "top and engine"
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
    print("Left out:", "; ".join(f"{count:,} {reason}" for reason, count in left_out.items()))


if __name__ == "__main__":
    main(**{core: functools.partial(measure, core) for core in ("neue", "sapphire")})
