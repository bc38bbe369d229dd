"""Run images through the RTL, and compare every value with the golden model."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
from numpy.typing import NDArray

from lanner.results.verify import FirstMismatch, Verification
from lanner_model import kinds
from lanner_model.data import Images, data_files, open_data
from lanner_model.io.files import StrPath, output_folder
from lanner_model.io.guard import Guard
from lanner_model.models.file import as_model
from lanner_model.models.model import Model
from lanner_spec.config import BuildChoice
from lanner_spec.errors import CheckError, InputError, Misfit
from lanner_spec.image import MemoryImage
from lanner_spec.progress import Progress, quiet
from lanner_tb.check import Outcome, check
from lanner_tb.design import Design, core_design
from lanner_tb.run import Setup
from lanner_tb.threads import checkpoint
from lanner_tb.user_rtl import folder_design

_WAVES_FILE = "waves.fst"
_READ_AT_ONCE = 8
"""Images. Large photographs take long to decode, and Ctrl-C waits for them."""
_REFERENCE_PIXELS = 300_000
"""The float reference is slow, so its errors are taken on this many pixels, or one image."""


@dataclass(frozen=True)
class _Chosen:
    """Some images of a data set, read only when they are needed."""

    data: Images
    size: tuple[int, int]
    indices: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.indices)

    def check_aspects(self) -> None:
        """Refuse frames that the model does not take, before a simulator is built in vain."""
        if self.data.reading.aspects:
            chosen = self.data.subset(self.indices)
            for name, size in zip(chosen.names, chosen.sizes(), strict=True):
                chosen.reading.window(name, size)

    def __getitem__(self, which: slice) -> NDArray[np.uint8]:
        indices, parts = self.indices[which], []
        for first in range(0, len(indices), _READ_AT_ONCE):
            checkpoint()
            parts.append(self.data.load(self.size, indices[first : first + _READ_AT_ONCE]))
        return np.concatenate(parts)


class _Subject(NamedTuple):
    """The Verilog to check, and the model as compiled for it."""

    build_name: str
    image: MemoryImage
    design: Design


def verify(
    model: StrPath | Model,
    data: StrPath,
    *,
    limit: int | None = None,
    backend: str | None = None,
    simulator: str = "verilator",
    build: BuildChoice = BuildChoice(),
    rtl: StrPath | None = None,
    waves: StrPath | None = None,
    stress: int | None = None,
    jobs: int | None = None,
    progress: Progress = quiet,
) -> Verification:
    """Check a model, or a model file, on `data`'s test part, or on `limit` images spread over it.

    The backend is `native` unless the simulator is `icarus`, which needs `cocotb`. `rtl` names a
    folder from `generate`, whose file list is checked in place of fresh Verilog, and `waves` a
    folder to record into. A `stress` seed adds random gaps and stalls. A hang or a sticky error
    raises `CheckError`.
    """
    backend = backend or ("native" if simulator == "verilator" else "cocotb")
    Setup(backend, simulator)
    if limit is not None and limit < 1:
        raise InputError(f"the limit must be at least 1 image, not {limit}")
    inputs: list[object] = []
    if waves is not None:
        inputs = [model, *data_files(data), rtl, build.config]
        Guard(inputs).check(Path(waves))
    dataset = open_data(data, "test")
    loaded = as_model(model)
    images = _Chosen(dataset.for_model(loaded), loaded.size, dataset.spread(limit))
    images.check_aspects()
    if rtl is None:
        name, image, design = _on_fresh_verilog(loaded, build, progress)
    elif build == BuildChoice():
        name, image, design = _on_bundle(model, Path(rtl), simulator)
    else:
        raise InputError(f"{rtl}: states its own build; leave out --build, --config and --set")

    count = len(images)
    advance = _counter(progress, f"Simulating on {simulator}, {backend} backend", count)
    with _waves_file(waves, inputs) as file:
        outcome = check(
            loaded,
            image.build,
            images,
            backend=backend,
            simulator=simulator,
            stress=stress,
            waves=file,
            design=design,
            image=image,
            jobs=jobs or joblib.cpu_count(),
            advance=advance,
        )

    progress("Comparing with the float reference", 0, 0)
    sample = images[: max(1, _REFERENCE_PIXELS // (loaded.size[0] * loaded.size[1]))]
    return Verification(
        images=outcome.images,
        mismatches=outcome.mismatches,
        values_compared=outcome.values_compared,
        first_mismatch=_first_mismatch(outcome, images),
        build=name,
        backend=backend,
        simulator=simulator,
        traced="trace_valid" in design.ports,
        cycles_per_image=outcome.cycles / count,
        counters_per_image={key: total / count for key, total in outcome.counters.items()},
        simulated_cycles_per_second=outcome.simulated_cycles / outcome.simulation_seconds,
        stages_reached=dict(outcome.stages_reached),
        float_errors=kinds.kind_of(loaded).stage_errors(loaded, sample),
        float_error_images=len(sample),
        waves=None if waves is None else Path(waves) / _WAVES_FILE,
    )


def _on_fresh_verilog(model: Model, build: BuildChoice, progress: Progress) -> _Subject:
    name, image = kinds.fit_build(model, build)
    progress("Generating Verilog", 0, 0)
    return _Subject(name, image, core_design(image.build.changed({"trace": True})))


def _on_bundle(model: StrPath | Model, folder: Path, simulator: str) -> _Subject:
    design, build = folder_design(folder, simulator)
    loaded = as_model(model, kinds.kind_on(build.core).model_class.kind)
    if options := kinds.least_build(loaded, build).options_from(build):
        raise Misfit(f"{folder}: is too small for the model; generate it again, adding {options}")
    return _Subject(str(folder), kinds.compile_model(loaded, build), design)


def _counter(progress: Progress, task: str, total: int) -> Callable[[int], None]:
    """Start `task`. Any thread may call the result, to report so many more images done."""
    done, lock = 0, threading.Lock()

    def advance(more: int) -> None:
        nonlocal done
        with lock:
            done += more
            progress(task, done, total)

    advance(0)
    return advance


def _first_mismatch(outcome: Outcome, images: _Chosen) -> FirstMismatch | None:
    if (found := outcome.first) is None:
        return None
    return {
        "image": images.data.names[images.indices[found.image]],
        "stage": found.stage,
        "index": found.index,
        "expected": found.expected,
        "got": found.got,
    }


@contextlib.contextmanager
def _waves_file(folder: StrPath | None, inputs: list[object]) -> Iterator[Path | None]:
    """Where to record. The waves are kept when the check fails, which is when they are wanted."""
    if folder is None:
        yield None
        return
    failure = None
    with output_folder(folder, "verify", inputs) as staging:
        try:
            yield staging / _WAVES_FILE
        except CheckError as error:
            failure = error
    if failure:
        raise failure
