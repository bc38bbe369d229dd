"""A core beside a RISC-V processor: simulated, or as a bitstream. It needs the `soc` extra."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from lanner.bundle.render import write_files
from lanner.results.soc import Bitstream, SocFrame, SocRun
from lanner_model.data import Source, data_files, open_data
from lanner_model.data.photographs import write_task
from lanner_model.golden.camera import frames_for
from lanner_model.io.files import StrPath, output_folder
from lanner_model.models.file import as_model
from lanner_model.models.model import Model
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet

DEFAULT_MODEL = "cifar10-small"
DEFAULT_FRAMES = 4


def simulate_soc(
    model: StrPath | Model = DEFAULT_MODEL,
    data: StrPath | None = None,
    *,
    limit: int = DEFAULT_FRAMES,
    input: Literal["dvp", "stream"] = "dvp",
    build: BuildChoice = BuildChoice(),
    output: StrPath | None = None,
    progress: Progress = quiet,
) -> SocRun:
    """Build the example SoC and its firmware, and run them on `limit` test images of `data`.

    With no `data`, the images are the demo's. They come from a model of an OV7670 camera, or as a
    pixel stream. `output` keeps the Verilog, the firmware and what it printed.
    """
    from lanner.soc import bench, check, sensor
    from lanner.soc.example import Plan

    if limit < 1:
        raise InputError(f"the limit must be at least 1 image, not {limit}")
    if input not in ("dvp", "stream"):
        raise InputError(f"there is no input {input!r}; choose dvp or stream")
    plan = Plan.of(as_model(model), build, dvp=input == "dvp")
    names, images = _test_images(plan.model, data, limit)
    seen, frames = images, iter(images)
    if camera := plan.camera:
        shots = (sensor.photograph(camera, image)[None] for image in images)
        seen = np.concatenate([frames_for(camera, shot, plan.model.size) for shot in shots])
        frames = (sensor.photograph(camera, image) for image in images)
    answers = [check.expected_lines(plan.model, image) for image in seen]

    with _work_folder(output, [model, data_files(data), build.config]) as folder:
        progress("Generating the SoC and compiling its firmware", 0, 0)
        gateware = bench.bench_gateware(plan, folder / "firmware")
        write_files(folder / "gateware", gateware.files)
        progress("Building the simulator", 0, 0)
        simulator = bench.build_simulator(plan, gateware)
        progress(f"Simulating {len(images)} frames", 0, 0)
        timeout = bench.timeout_cycles(plan, seen)
        observed = bench.run_simulator(simulator, plan, frames, folder / "gateware", timeout)

    labels = iter(check.labels_in(observed.lines))
    return SocRun(
        core=plan.build.core,
        build=plan.build_name,
        input=input,
        frames=[
            SocFrame(name, check.labels_in(lines)[0], next(labels, None))
            for name, lines in zip(names, answers, strict=True)
        ],
        cycles=observed.cycles,
        asleep_share=observed.slept / max(observed.watched, 1),
        failure=check.first_failure(observed, names, answers),
    )


def build_bitstream(
    model: StrPath | Model,
    output: StrPath,
    *,
    build: BuildChoice = BuildChoice(),
    progress: Progress = quiet,
) -> Bitstream:
    """Build the example SoC for a ULX3S-85F with an OV7670 camera. It has not run on a board.

    An SoC that does not fit raises `InputError`, and one that misses its clock `CheckError`.
    """
    from lanner.soc import bitstream, ulx3s
    from lanner.soc.example import Plan

    plan = Plan.of(as_model(model), build, dvp=True)
    bitstream.check_possible(plan)
    with output_folder(output, "bitstream", [model, build.config], [bitstream.FILE]) as folder:
        progress("Generating the SoC and compiling its firmware", 0, 0)
        gateware = ulx3s.board_gateware(plan, folder / "firmware")
        write_files(folder / "gateware", gateware.files)
        routed = bitstream.implement(gateware, folder, progress)
    return Bitstream(
        core=plan.build.core,
        build=plan.build_name,
        board=ulx3s.DEVICE.name,
        path=Path(output) / bitstream.FILE,
        clock_mhz=bitstream.CLOCK_MHZ,
        **routed._asdict(),
    )


def _test_images(
    model: Model, data: StrPath | None, limit: int
) -> tuple[list[str], NDArray[np.uint8]]:
    """Names and pixels, spread over the test part."""
    if data is None:
        with tempfile.TemporaryDirectory() as scratch:
            write_task(Path(scratch))
            paths, images = _test_images(model, Source(scratch, fit="stretch"), limit)
        return ["/".join(Path(path).parts[-2:]) for path in paths], images
    dataset = open_data(data, "test").for_model(model)
    chosen = dataset.spread(limit)
    return [dataset.names[index] for index in chosen], dataset.load(model.size, chosen)


@contextlib.contextmanager
def _work_folder(output: StrPath | None, inputs: list[object]) -> Iterator[Path]:
    if output is None:
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
    else:
        with output_folder(output, "soc", inputs) as folder:
            yield folder
