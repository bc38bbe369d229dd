"""Synthesis for FPGAs: the cells that a core takes, and its clock after place and route."""

import shutil
from dataclasses import replace
from pathlib import Path

from lanner.bundle.render import write_files
from lanner.results.synth import FpgaResult
from lanner.synth import fpga
from lanner.synth.clock import checked_clock
from lanner.synth.devices import ECP5, ICE40, XILINX_SYNTHESIS, Device
from lanner_model.io.files import StrPath, output_folder
from lanner_spec.build import Build
from lanner_spec.config import BuildChoice
from lanner_spec.cores import build_class
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet
from lanner_tb.design import core_design


def synth_ecp5(
    core: str,
    output: StrPath,
    *,
    clock_mhz: float | None = None,
    build: BuildChoice = BuildChoice(),
    progress: Progress = quiet,
) -> FpgaResult:
    """Place and route `core` on an ECP5-85F. The build is `ecp5` unless another is named."""
    return _place_and_route(ECP5, core, output, clock_mhz, build, progress)


def synth_ice40(
    core: str,
    output: StrPath,
    *,
    clock_mhz: float | None = None,
    build: BuildChoice = BuildChoice(),
    progress: Progress = quiet,
) -> FpgaResult:
    """Place and route NeuE on an iCE40 UP5K. The build is `tiny` unless another is named.

    The figures include a shift register on the core's ports, since the package has too few pins.
    """
    if ICE40.build not in build_class(core).named:
        raise InputError(f"only neue fits an {ICE40.name}; for {core}, use --target ecp5")
    return _place_and_route(ICE40, core, output, clock_mhz, build, progress)


def synth_xilinx(
    core: str, output: StrPath, *, build: BuildChoice = BuildChoice(), progress: Progress = quiet
) -> FpgaResult:
    """Map `core` to AMD's 7 series with Yosys. Nothing is placed, so there is no clock.

    The build is `ecp5` unless another is named.
    """
    parameters, name = _resolve(core, build, ECP5.build)
    fpga.tool_version("pyosys")
    with output_folder(output, "synth-xilinx", [build.config]) as folder:
        progress("Mapping", 0, 0)
        mapped, cells = fpga.map_design(core_design(parameters), XILINX_SYNTHESIS)
        for file in ("netlist.json", "yosys.log"):
            shutil.copy(mapped / file, folder)
    return FpgaResult(
        core=core,
        build=name,
        device="AMD 7 series device",
        luts=fpga.count_cells(cells, "LUT", "SRL"),
        flip_flops=fpga.count_cells(cells, "FD"),
        dsps=cells["DSP48E1"],
        brams=cells["RAMB18E1"] + 2 * cells["RAMB36E1"],
        folder=Path(output),
    )


def _place_and_route(
    device: Device,
    core: str,
    output: StrPath,
    clock_mhz: float | None,
    build: BuildChoice,
    progress: Progress,
) -> FpgaResult:
    parameters, name = _resolve(core, build, device.build)
    clock_mhz = checked_clock(clock_mhz, device.clock_mhz)
    for package in ("pyosys", device.package):
        fpga.tool_version(package)
    with output_folder(output, f"synth-{device.family}", [build.config]) as folder:
        progress("Mapping, placing and routing", 0, 0)
        design = core_design(parameters)
        routed = fpga.place_and_route(design, device, clock_mhz)
        for file in ("netlist.json", "routed.json", "report.json", "nextpnr.log"):
            shutil.copy(routed.folder / file, folder)
        if not device.out_of_context:
            placed = fpga.harness(design)
            write_files(folder, {"harness.v": placed.files[f"{placed.top}.v"]})
    return FpgaResult(
        core=core,
        build=name,
        device=device.name,
        luts=routed.used[device.luts],
        flip_flops=routed.flip_flops,
        dsps=routed.used[device.dsps],
        brams=routed.used[device.brams],
        folder=Path(output),
        sprams=routed.used[device.sprams] if device.sprams else None,
        target_mhz=clock_mhz,
        fmax_mhz=routed.fmax_mhz,
        critical_path=routed.critical_path,
    )


def _resolve(core: str, choice: BuildChoice, default: str) -> tuple[Build, str]:
    """The chosen build, and what to call it."""
    choice = replace(choice, name=choice.name or default)
    build = choice.resolve(core)
    return build, choice.describe(build)
