"""The FPGA flow: Yosys, and nextpnr through place and route."""

import importlib.metadata
import json
import math
import re
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lanner.bundle.render import render
from lanner.synth.devices import Device
from lanner_spec.errors import InputError, ToolError
from lanner_tb.cache import cached
from lanner_tb.design import Design
from lanner_tb.yosys import run_logged, run_yosys

_KIB_BITS = 8 * 1024
_SEEDS = (1, 2, 3)
_NEAR_MISS = 0.9
"""A placement that reaches this share of the clock, but not the clock, is tried again."""
_OWN_PINS = ("clk", "rst")
_UTILISATION = re.compile(r"^Info:\s+(\w+):\s+(\d+)/\s*(\d+)\s+\d+%$", re.MULTILINE)


@dataclass(frozen=True)
class Routed:
    folder: Path
    """It holds netlist.json, routed.json, and nextpnr's report and log."""
    fmax_mhz: float
    used: Counter[str]
    """By nextpnr's names for the resources."""
    flip_flops: int
    critical_path: list[str]
    """The RTL signals along the worst path between registers."""


def map_design(design: Design, synthesis: str) -> tuple[Path, Counter[str]]:
    """The folder in which Yosys's command leaves netlist.json, and that netlist's cells by type."""
    script = [
        f"{synthesis} -top {design.top}",
        "write_json netlist.json",
        "tee -q -o cells.json stat -json",
    ]

    def run(folder: Path) -> None:
        run_yosys(dict(design.files), script, folder)
        shutil.rmtree(folder / "rtl")

    folder = cached("fpga", (design, script, tool_version("pyosys")), run)
    cells = json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]
    return folder, Counter(cells)


def count_cells(cells: Counter[str], *prefixes: str) -> int:
    return sum(count for cell, count in cells.items() if cell.startswith(prefixes))


def place_and_route(design: Design, device: Device, clock_mhz: float) -> Routed:
    """Raises InputError if the design does not fit.

    A core has more ports than a device has pins. It is placed as a block of a larger design where
    nextpnr can do that, and else inside a `harness`.
    """
    version = tool_version(device.package)
    check_ram(design, device)
    if f"{design.top}_clock_gate.v" in design.files:
        raise InputError(f"an {device.name} has no clock gates: --set gate_clock=false")
    placed = design if device.out_of_context else harness(design)
    mapped, cells = map_design(placed, device.synthesis)
    options = [*device.part, *device.placer, "--freq", str(clock_mhz), "--timing-allow-fail"]
    options += ["--json", "netlist.json", "--write", "routed.json", "--report", "report.json"]
    options += ["--out-of-context"] * device.out_of_context

    def route(folder: Path, seed: int) -> None:
        shutil.copy(mapped / "netlist.json", folder)
        run_nextpnr(device, [*options, "--seed", str(seed)], folder, design.top)

    tries = []
    for seed in _SEEDS:
        folder = cached("fpga", (mapped, options, seed, version), partial(route, seed=seed))
        tries.append(_read_report(folder, count_cells(cells, device.flip_flops)))
        best = max(tries, key=lambda routed: routed.fmax_mhz)
        if not _NEAR_MISS * clock_mhz <= best.fmax_mhz < clock_mhz:
            break
    return best


def _read_report(folder: Path, flip_flops: int) -> Routed:
    report = json.loads((folder / "report.json").read_text())
    paths = [path["path"] for path in report["critical_paths"] if path["from"] == path["to"]]
    nets = [step["net"] for path in paths[:1] for step in path if "net" in step]
    # Yosys names a new net after a nearby signal, and appends the cells in between.
    signals = (re.split(r"_(?:SB_|[A-Z][A-Z0-9]{2,})|\$", net)[0] for net in nets)
    return Routed(
        folder=folder,
        fmax_mhz=min(clock["achieved"] for clock in report["fmax"].values()),
        used=Counter({name: counts["used"] for name, counts in report["utilization"].items()}),
        flip_flops=flip_flops,
        critical_path=list(dict.fromkeys(filter(None, signals))),
    )


def harness(design: Design) -> Design:
    """The design with four pins. A shift register drives every input, and takes in every output."""
    bits: dict[bool, int] = {False: 0, True: 0}
    ports = []
    for name, port in design.ports.items():
        if name not in _OWN_PINS:
            ports.append((name, port, bits[port.is_input]))
            bits[port.is_input] += port.bits
    top = f"{design.top}_harness"
    text = render(
        "synth/harness.v",
        top=top,
        core=design.top,
        ports=ports,
        length=max(bits.values()),
        outputs=bits[False],
    )
    return Design(top, {**design.files, f"{top}.v": text})


def run_nextpnr(device: Device, options: Sequence[str], folder: Path, what: str) -> None:
    """It stops before it places anything if `what` does not fit, which raises InputError."""
    try:
        run_tool(device, f"nextpnr_{device.family}", options, folder, "nextpnr.log")
    except ToolError:
        _check_utilisation(device, (folder / "nextpnr.log").read_text(errors="replace"), what)
        raise


def run_tool(device: Device, tool: str, options: Sequence[str], folder: Path, log: str) -> None:
    """Run one of the programs in the device's package, such as `ecppack`."""
    module = device.package.replace("-", "_")
    code = f"import sys, {module} as tools; sys.exit(tools.run_{tool}(sys.argv[1:]))"
    run_logged([sys.executable, "-c", code, *options], folder, log)


def tool_version(package: str) -> str:
    """Raises ToolError, which says how to install a package that is missing."""
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        hint = "in Lanner's folder, pip install '.[synth]'"
        raise ToolError(f"synthesis needs {package}: {hint}") from None


def check_ram(design: Design, device: Device, other_bytes: int = 0) -> None:
    """Raises InputError if a core's RAMs, and `other_bytes` beside them, cannot fit."""
    bits = sum(ram.parameters["DEPTH"] * ram.parameters["WIDTH"] for ram in design.rams)
    if (kib := math.ceil((bits + 8 * other_bytes) / _KIB_BITS)) > device.ram_kib:
        raise _misfit(design.top, device, kib, device.ram_kib, "KiB of RAM", "smaller memories")


def _check_utilisation(device: Device, log: str, what: str) -> None:
    remedies = {
        device.luts: ("logic cells", "fewer lanes or fewer units"),
        device.dsps: ("DSP blocks", "fewer lanes"),
        device.brams: ("block RAMs", "smaller memories"),
        device.sprams: ("SPRAMs", "smaller memories or fewer lanes"),
    }
    for resource, used, available in _UTILISATION.findall(log):
        if int(used) > int(available) and resource in remedies:
            raise _misfit(what, device, int(used), int(available), *remedies[resource])


def _misfit(what: str, device: Device, need: int, have: int, unit: str, remedy: str) -> InputError:
    advice = device.advice or f"use the {device.build} build as it is"
    return InputError(
        f"{what} needs {need:,} {unit} and the {device.name} has {have:,}: "
        f"{advice}, or --set {remedy}"
    )
