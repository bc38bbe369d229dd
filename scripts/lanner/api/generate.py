"""A core as an IP bundle: all that a chip project needs, with no Python."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lanner.bundle.bench_files import COCOTB_MODEL, bench_files, self_test
from lanner.bundle.core_files import core_files
from lanner.bundle.render import render, write_files
from lanner.bundle.workload import load_workload
from lanner.results.generate import Bundle
from lanner_hw.export.identifiers import KEYWORDS
from lanner_model import kinds
from lanner_model.data import data_files
from lanner_model.io.files import StrPath, output_folder
from lanner_model.models.file import save_model
from lanner_model.models.model import Model
from lanner_spec.build import Build
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_spec.image import MemoryImage
from lanner_spec.progress import Progress, quiet
from lanner_tb.design import core_design

_FRAMES, _PIXELS = 3, 640 * 480
# Verilator renames modules that have `__`, and the endings name a bundle's other modules.
_TOP = re.compile(r"(?!.*(__|_(ram|clock_gate|isolation|tb|vectors|)$))[A-Za-z][A-Za-z0-9_]{0,63}")


def generate(
    core: str,
    output: StrPath,
    *,
    top: str | None = None,
    model: StrPath | None = None,
    data: StrPath | None = None,
    build: BuildChoice = BuildChoice(),
    progress: Progress = quiet,
) -> Bundle:
    """Write the bundle of `core` to `output`. The same arguments give the same bytes.

    Every module's name starts with `top`, so bundles with different tops can share a design. The
    testbench and the example run `model` on test images of `data`, or else a small random model.
    """
    parameters = build.resolve(core)
    name = build.describe(parameters)
    top = f"lanner_{core}" if top is None else top
    if not _TOP.fullmatch(top):
        raise InputError(
            f"--top {top!r}: expected up to 64 letters, digits and single underscores, "
            "with a letter first, "
            "and not ending in _, _ram, _clock_gate, _isolation, _tb or _vectors"
        )
    if top in KEYWORDS:
        raise InputError(f"--top {top}: is a Verilog keyword")
    work = load_workload(core, model, data, build, _FRAMES, _PIXELS)
    if work:
        name, tested, image, frames = work.build, work.model, work.image, work.images
    else:
        tested, image, frames = _fitting_self_test(parameters)
    with output_folder(output, "generate", [model, data_files(data), build.config]) as folder:
        progress("Generating Verilog", 0, 0)
        design = core_design(image.build, top)
        files = core_files(design, image.build) | bench_files(design, tested, image, frames)
        files["README.md"] = render(
            "README.md", top=top, build=image.build, cells=design.cell_files, own_model=bool(work)
        )
        write_files(folder, files)
        save_model(tested, folder / COCOTB_MODEL)
    values = image.build.model_dump(mode="json")
    return Bundle(
        core, name, image.build.build_id, top, values, Path(output), sorted([*files, COCOTB_MODEL])
    )


def _fitting_self_test(build: Build) -> tuple[Model, MemoryImage, NDArray[np.uint8]]:
    misfit = None
    for model, frames in self_test(build.core):
        try:
            return model, kinds.compile_model(model, build), frames
        except InputError as error:
            misfit = error
    raise InputError(f"the self-test does not fit this build, so pass --model and --data: {misfit}")
