"""Synthesis, place and route, and packing of the example SoC for its board."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

from lanner.bundle.render import write_files
from lanner.soc.example import CLOCK_HZ, TOP, Gateware, Plan
from lanner.soc.ulx3s import CONSTRAINTS, DEVICE
from lanner.synth import fpga
from lanner_spec.errors import CheckError
from lanner_spec.progress import Progress
from lanner_tb.cache import cached
from lanner_tb.design import core_design
from lanner_tb.yosys import run_yosys

FILE = f"{TOP}.bit"
CLOCK_MHZ = CLOCK_HZ / 1e6
_REPORT = "report.json"


class Routed(NamedTuple):
    fmax_mhz: float
    """Of the SoC's clock."""
    luts: int
    dsps: int
    brams: int


def check_possible(plan: Plan) -> None:
    """Refuse at once if a tool is missing, or if the memories cannot fit."""
    _tool_versions()
    fpga.check_ram(core_design(plan.build), DEVICE, plan.rom_bytes)


def _tool_versions() -> list[str]:
    return [fpga.tool_version(package) for package in ("pyosys", DEVICE.package)]


def implement(gateware: Gateware, folder: Path, progress: Progress) -> Routed:
    """Write `FILE` and nextpnr's log to `folder`, if the SoC fits and meets every clock."""

    def run(work: Path) -> None:
        progress("Synthesising", 0, 0)
        write_files(work, dict(gateware.data))
        script = [f"{DEVICE.synthesis} -top {TOP} -json netlist.json"]
        run_yosys(dict(gateware.design.files), script, work)
        progress("Placing and routing", 0, 0)
        # A clock that no constraint reaches is held to the SoC's, and not to nextpnr's 12 MHz.
        options = [*DEVICE.part, "--freq", str(CLOCK_MHZ), "--timing-allow-fail"]
        options += ["--json", "netlist.json", "--lpf", CONSTRAINTS]
        options += ["--textcfg", "routed.config", "--report", _REPORT]
        fpga.run_nextpnr(DEVICE, options, work, "the SoC")
        fpga.run_tool(DEVICE, "ecppack", ["--compress", "routed.config", FILE], work, "ecppack.log")

    work = cached("bitstream", (gateware, DEVICE, _tool_versions()), run)
    routed = read_report(work / _REPORT)
    for name in (FILE, "nextpnr.log"):
        shutil.copy(work / name, folder)
    return routed


def read_report(path: Path) -> Routed:
    """From nextpnr's report. Raises CheckError if a clock is missed."""
    report = json.loads(path.read_text())
    clocks = report["fmax"].values()
    for clock in clocks:
        if clock["achieved"] < clock["constraint"]:
            raise CheckError(
                f"the SoC reaches {clock['achieved']:.1f} MHz and needs {clock['constraint']:g}: "
                f"use the ecp5 build, or --set fewer lanes; see {path.parent}/nextpnr.log"
            )
    fastest = max(clocks, key=lambda clock: clock["constraint"])
    used = (
        report["utilization"][name]["used"] for name in (DEVICE.luts, DEVICE.dsps, DEVICE.brams)
    )
    return Routed(fastest["achieved"], *used)
