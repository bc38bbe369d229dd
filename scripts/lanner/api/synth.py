"""Synthesis: a core's area and clock in a library, and its energy on real images."""

from pathlib import Path

from lanner.bundle.workload import load_workload
from lanner.results.synth import AsicResult
from lanner.synth import opensta
from lanner.synth.asic import Mapped
from lanner.synth.clock import checked_clock
from lanner.synth.liberty import Library
from lanner.synth.saif import saif
from lanner.synth.summary import summarise, with_energy
from lanner.synth.tiles import rams_of
from lanner_model.data import data_files
from lanner_model.io.files import StrPath, StrPaths, as_paths, output_folder
from lanner_model.prices.sram_files import read_sram
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet
from lanner_tb.design import core_design

_IMAGES, _PIXELS = 20, 2 * 640 * 480
"""Unless told, simulate this many images, or as many as have this many pixels."""


def synth_asic(
    core: str,
    output: StrPath,
    liberty: StrPaths,
    *,
    sram: StrPaths = (),
    clock_gate: str | None = None,
    model: StrPath | None = None,
    data: StrPath | None = None,
    limit: int | None = None,
    clock_mhz: float | None = None,
    build: BuildChoice = BuildChoice(),
    progress: Progress = quiet,
) -> AsicResult:
    """Map `core` to the cells of one or more Liberty files, prove the netlist equivalent to the
    RTL (CheckError) and time it. Leaves the netlist, its scripts and the reports in `output`.

    `sram` is a table of banks, or macros' Liberty files. Any library but Nangate 45 needs it, and
    without `clock_mhz` gets a clock that the netlist meets.

    `clock_gate` names the library's clock-gating cell. With `model` and `data`, also run up to
    `limit` test images through the netlist, check them against the golden model (CheckError), and
    turn the activity into power and energy.
    """
    parameters = build.resolve(core)
    name = build.describe(parameters)
    target_mhz = checked_clock(clock_mhz, parameters.clock_mhz)
    if limit is not None and (limit < 1 or model is None):
        raise InputError(f"--limit {limit}: expected at least 1, with --model and --data")
    paths, sram_paths = as_paths(liberty), as_paths(sram)
    if not paths:
        raise InputError("--target asic needs a cell library: --liberty FILE")
    work = load_workload(core, model, data, build, limit or _IMAGES, None if limit else _PIXELS)
    if work:
        name, parameters = work.build, work.image.build
    library = Library(*paths)
    library.clock_gate(clock_gate)
    if not (sram_paths or library.is_nangate45):
        raise InputError(
            f"the default SRAM is for Nangate 45 nm, not for {library.name}; "
            "give this process's table or macros with --sram FILE"
        )
    memory = read_sram(sram_paths)
    opensta.find_opensta()

    inputs = [*paths, *sram_paths, model, data_files(data), build.config]
    with output_folder(output, "synth-asic", inputs) as folder:
        progress("Mapping to the library", 0, 0)
        design = core_design(parameters)
        rams = rams_of(design, memory)
        mapped = Mapped(design, library, target_mhz, clock_gate=clock_gate, rams=rams)
        progress("Proving and timing the netlist", 0, 0)
        if clock_mhz is None and not library.is_nangate45:
            mapped = mapped.slowed_to_meet_timing()
        result = summarise(mapped, core, name, Path(output))
        mapped.write(folder)
        if work:
            run = mapped.simulate(work.model, work.image, work.images, progress)
            result = with_energy(result, mapped, run)
            period_ns = 1000 / min(result.target_mhz, result.fmax_mhz)
            activity = saif(run.activity, run.counters["common.cycles"], period_ns)
            (folder / "activity.saif").write_text(activity, "utf-8")
    return result
