"""Synthesis: a core's area and clock in a library or an FPGA, and its energy on real images."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from lanner.bundle.constraints import ASIC_CLOCK_MHZ
from lanner.bundle.workload import load_workload
from lanner.synth import ecp5, handoff, opensta
from lanner.synth.asic import HANDOFF, Mapped
from lanner.synth.liberty import Library
from lanner.synth.summary import AsicResult, summarise, with_energy
from lanner_model.data import data_files
from lanner_model.io.files import StrPath, output_folder
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet
from lanner_tb.design import core_design

FPGA_CLOCK_MHZ = 100.0
_IMAGES, _PIXELS = 20, 2 * 640 * 480
"""Unless told, simulate this many images, or as many as have this many pixels."""


@dataclass(frozen=True)
class Ecp5Result:
    """Figures after place and route."""

    core: str
    build: str
    device: str
    target_mhz: float
    fmax_mhz: float
    luts: int
    flip_flops: int
    dsps: int
    brams: int
    critical_path: list[str]
    folder: Path


def synth_asic(
    core: str,
    output: StrPath,
    liberty: StrPath,
    *,
    model: StrPath | None = None,
    data: StrPath | None = None,
    limit: int | None = None,
    clock_mhz: float | None = None,
    build: BuildChoice = BuildChoice(),
    progress: Progress = quiet,
) -> AsicResult:
    """Map `core` to a Liberty library and time it; leave the files for sign-off in `output`.

    With `model` and `data`, also run up to `limit` test images through the netlist, check them
    against the golden model (CheckError), and turn the activity into power and energy.
    """
    name, parameters = build.name or "default", build.resolve(core)
    clock_mhz = _checked_clock(clock_mhz, ASIC_CLOCK_MHZ[core])
    if limit is not None and (limit < 1 or model is None):
        raise InputError(f"--limit {limit}: expected at least 1, with --model and --data")
    work = load_workload(core, model, data, build, limit or _IMAGES, None if limit else _PIXELS)
    if work:
        name, parameters = work.build, work.image.build
    library = Library(Path(liberty))
    opensta.find_opensta()

    with output_folder(
        output, "synth-asic", [liberty, model, data_files(data), build.config]
    ) as folder:
        progress("Mapping to the library", 0, 0)
        mapped = Mapped(core_design(parameters), library, clock_mhz)
        progress("Timing", 0, 0)
        period_ns, report = mapped.sign_off()
        for path in (*(mapped.folder / file for file in HANDOFF), report):
            shutil.copy(path, folder)
        result = summarise(mapped, core, name, 1000 / period_ns, Path(output))
        if work:
            run = mapped.simulate(work.model, work.image, work.images, progress)
            result = with_energy(result, mapped, run)
            cycles, activity = run.counters["common.cycles"], run.activity
            counts = activity.high * cycles, activity.toggles * cycles
            period_ns = max(period_ns, 1000 / clock_mhz)
            saif = handoff.saif(mapped.netlist, *counts, cycles, period_ns)
            (folder / "activity.saif").write_text(saif)
    return result


def synth_ecp5(
    core: str,
    output: StrPath,
    *,
    clock_mhz: float | None = None,
    build: BuildChoice = BuildChoice(),
    progress: Progress = quiet,
) -> Ecp5Result:
    """Place and route `core` on an ECP5-85F. The build is `ecp5` unless another is named."""
    build = replace(build, name=build.name or "ecp5")
    parameters, clock_mhz = build.resolve(core), _checked_clock(clock_mhz, FPGA_CLOCK_MHZ)
    with output_folder(output, "synth-ecp5", [build.config]) as folder:
        progress("Mapping, placing and routing", 0, 0)
        done, report = ecp5.place_and_route(core_design(parameters), clock_mhz)
        for name in ("netlist.json", "routed.json", "report.json", "nextpnr.log"):
            shutil.copy(done / name, folder)
    used = {cell: counts["used"] for cell, counts in report["utilization"].items()}
    return Ecp5Result(
        core=core,
        build=str(build.name),
        device=ecp5.DEVICE,
        target_mhz=clock_mhz,
        fmax_mhz=min(clock["achieved"] for clock in report["fmax"].values()),
        luts=used["TRELLIS_COMB"],
        flip_flops=used["TRELLIS_FF"],
        dsps=used["MULT18X18D"],
        brams=used["DP16KD"],
        critical_path=ecp5.critical_nets(report),
        folder=Path(output),
    )


def _checked_clock(clock_mhz: float | None, default: float) -> float:
    if clock_mhz is not None and not 1 <= clock_mhz <= 10_000:
        raise InputError(f"--clock {clock_mhz:g}: expected 1 to 10000 MHz")
    return clock_mhz or default
