"""Timing by OpenSTA, from the scripts that a bundle ships."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lanner.bundle.synthesis_files import TIMING_SCRIPT
from lanner_spec.errors import ToolError
from lanner_tb.yosys import run_logged

REPORT = "timing.rpt"
RECORDS_SCRIPT = Path(__file__).with_name("report.tcl")
_RECORDS = "timing.tsv"
# OpenSTA carries on after an error, and times whatever it could read.
_FAILURE = re.compile(r"^Error.*|^Warning.*(?:not found|black box|unclocked|loop).*", re.MULTILINE)


class Route(NamedTuple):
    """The worst path to one end, as pins and ports."""

    slack_ns: float
    pins: list[str]


@dataclass(frozen=True)
class Timing:
    slack_ns: float
    paths: list[Route]
    """The worst first."""
    gate_enable: Route | None
    """The worst path into a clock gate's enable."""
    slews_ns: dict[str, float]
    """By output pin: the mean of its rising and falling transition times."""
    slew_violations: list[str]
    """The pins whose transition time is over the library's limit, the worst first."""


def find_opensta() -> str:
    if (path := shutil.which("sta")) is None:
        raise ToolError("timing needs OpenSTA's `sta` on PATH; on Debian: apt-get install opensta")
    return path


def run_opensta(folder: Path) -> None:
    """Time the netlist in `folder`, which also holds its libraries, constraints and scripts."""
    script = f"source {TIMING_SCRIPT}\n{RECORDS_SCRIPT.read_text('utf-8')}"
    (folder / RECORDS_SCRIPT.name).write_text(script, "utf-8")
    command = [find_opensta(), "-no_init", "-no_splash", "-exit", RECORDS_SCRIPT.name]
    if failure := _FAILURE.search(run_logged(command, folder, REPORT)):
        raise ToolError(f"OpenSTA failed: {failure[0]}")


def read_timing(folder: Path) -> Timing:
    """What `run_opensta` found."""
    routes: dict[str, list[Route]] = {"path": [], "enable": []}
    slews = {}
    for line in (folder / _RECORDS).read_text("utf-8").splitlines():
        kind, first, *rest = line.replace("\\", "").split("\t")
        if kind == "slew":
            slews[first] = sum(map(float, rest)) / 2
        else:
            routes[kind].append(Route(float(first), rest))
    if not routes["path"]:
        raise ToolError("OpenSTA found no path to time")
    report = (folder / REPORT).read_text("utf-8", "replace")
    too_slow = re.findall(r"^(\S+) +[\d.]+ +[\d.]+ +(-[\d.]+) \(VIOLATED\)$", report, re.MULTILINE)
    return Timing(
        slack_ns=min(routes["path"]).slack_ns,
        paths=sorted(routes["path"]),
        gate_enable=min(routes["enable"], default=None),
        slews_ns=slews,
        slew_violations=[pin for pin, _ in sorted(too_slow, key=lambda found: float(found[1]))],
    )
