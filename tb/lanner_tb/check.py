"""Runs images through a core and through its golden model, and compares every value."""

import functools
import itertools
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, wait
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from lanner_model import kinds
from lanner_model.models.model import Model
from lanner_spec.build import Build
from lanner_spec.errors import CheckError
from lanner_spec.image import MemoryImage
from lanner_tb.compare import Mismatch, compare
from lanner_tb.design import Design, core_design
from lanner_tb.host import Host
from lanner_tb.run import Setup, run
from lanner_tb.threads import stoppable_pool

_BATCH_PIXELS = 1_000_000
_BATCH_IMAGES = 200
"""A batch runs back to back. Its limits bound memory and the wait after Ctrl-C."""
_BATCH_CYCLES = 1 << 23
"""At the first image's pace. The core's 32-bit counters last eight times as long."""


class Frames(Protocol):
    """RGB images at a model's size, such as an array [N, H, W, 3]."""

    def __len__(self) -> int: ...
    def __getitem__(self, which: slice, /) -> NDArray[np.uint8]: ...


@dataclass
class Outcome:
    """What a check found. Cycles and counters leave out the loading of the model."""

    images: int = 0
    values_compared: int = 0
    mismatches: int = 0
    first: Mismatch | None = None
    counters: Counter[str] = field(default_factory=Counter)
    stages_reached: Counter[str] = field(default_factory=Counter)
    """How many images ran each stage."""
    simulated_cycles: int = 0
    simulation_seconds: float = 0.0

    @property
    def cycles(self) -> int:
        """The cycles that the core spent busy, by its own counter."""
        return self.counters["common.cycles"]

    def add(self, other: "Outcome") -> None:
        """Take in the outcome of later images."""
        self.images += other.images
        self.values_compared += other.values_compared
        self.mismatches += other.mismatches
        self.first = self.first or other.first
        self.counters.update(other.counters)
        self.stages_reached.update(other.stages_reached)
        self.simulated_cycles += other.simulated_cycles
        self.simulation_seconds += other.simulation_seconds


def check(
    model: Model,
    build: Build,
    images: Frames,
    *,
    backend: str = "native",
    simulator: str = "verilator",
    stress: int | None = None,
    waves: Path | None = None,
    design: Design | None = None,
    image: MemoryImage | None = None,
    jobs: int = 1,
    advance: Callable[[int], None] | None = None,
) -> Outcome:
    """Check `model` on `build`, with the trace on.

    `design` and `image` replace the generated Verilog and the compiled model. The images are shared
    among `jobs` simulators, and `advance` hears how many each has just finished.
    """
    setup = Setup(backend, simulator, stress, waves)
    image = image or kinds.compile_model(model, build)
    design = design or core_design(build.changed({"trace": True}))
    jobs = 1 if waves else max(1, min(jobs, len(images)))
    bounds = np.linspace(0, len(images), jobs + 1).astype(int).tolist()

    def play(share: tuple[int, int]) -> Outcome:
        scenario = functools.partial(
            _load_and_check,
            model=model,
            image=image,
            images=images,
            which=range(*share),
            traced="trace_valid" in design.ports,
            advance=advance if backend == "native" else None,
        )
        outcome = run(design, build.core, scenario, setup)
        if advance and backend != "native":
            advance(outcome.images)
        return outcome

    if jobs == 1:
        return play((0, len(images)))
    total = Outcome()
    with stoppable_pool(jobs) as pool:
        shares = [pool.submit(play, share) for share in itertools.pairwise(bounds)]
        finished, _ = wait(shares, return_when=FIRST_EXCEPTION)
        for share in filter(finished.__contains__, shares):
            total.add(share.result())
    return total


def check_batch(
    host: Host, model: Model, images: NDArray[np.uint8], traced: bool = True
) -> Outcome:
    """Check images, back to back, on a core that has `model` loaded."""
    kind = kinds.kind_of(model)
    expected, names = kind.expected(model, images), kind.stage_names(model)
    host.set("common.control.clear")
    host.pins.take_trace()
    cycles, began = host.pins.cycles, time.perf_counter()
    packets = host.classify(images)
    cycles, seconds = host.pins.cycles - cycles, time.perf_counter() - began
    counters = host.take_counters()
    found = list(compare(expected, packets, host.pins.take_trace() if traced else None, names))
    errors = host.take_errors() + ["still busy"] * host.get("common.status.busy")
    if errors and not found:
        raise CheckError(f"the core gave the right results, yet reports: {', '.join(errors)}")
    values = sum(e.packet.size + traced * sum(v.size for v in e.stages.values()) for e in expected)
    return Outcome(
        images=len(images),
        values_compared=values,
        mismatches=sum(mismatch.count for mismatch in found),
        first=found[0] if found else None,
        counters=Counter(counters),
        stages_reached=Counter(names[stage] for wanted in expected for stage in wanted.stages),
        simulated_cycles=cycles,
        simulation_seconds=seconds,
    )


def _load_and_check(
    host: Host,
    *,
    model: Model,
    image: MemoryImage,
    images: Frames,
    which: range,
    traced: bool,
    advance: Callable[[int], None] | None,
) -> Outcome:
    host.load(image)
    width, height = model.size
    cycles = kinds.kind_of(model).run(model, images[:1]).cost(image.build).cycles
    limits = _BATCH_IMAGES, _BATCH_PIXELS // (width * height), int(_BATCH_CYCLES / cycles)
    step = max(1, min(limits))
    total = Outcome()
    for first in which[::step]:
        outcome = check_batch(host, model, images[first : min(first + step, which.stop)], traced)
        if outcome.first:
            outcome.first = replace(outcome.first, image=first + outcome.first.image)
        total.add(outcome)
        if advance:
            advance(outcome.images)
    return total
