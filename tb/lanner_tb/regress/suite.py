"""The regression's tests, and how one of them runs."""

import functools
import time
import traceback
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from lanner_spec.build import Build
from lanner_spec.errors import CheckError, InputError
from lanner_spec.registers import fields, shell_fields
from lanner_tb.design import core_design
from lanner_tb.host import Host
from lanner_tb.regress import bus_faults, camera, frame_faults, models, plain_hosts, power
from lanner_tb.regress.case import AnyCase, AnyCore, Test
from lanner_tb.run import Setup, run

SEEDS_PER_BUILD = 8
"""A build takes longer to compile than a seed to run. The first build is `default`."""
TIMEOUT = 5_000_000
"""The time-out of every wait, in cycles. No drawn model needs a third of that for a frame."""
TIMEOUT_SECONDS = 1800
"""The time-out of a whole test under cocotb."""
ROTATION = 4
"""A seed runs the random tests and one in this many of the directed ones."""
OTHER_DATAPATH_SEEDS = range(2 * SEEDS_PER_BUILD - ROTATION, 2 * SEEDS_PER_BUILD)
"""The last of the default seeds. They are enough to run every directed test."""
_CALM, _UNGATED = 3, 5
"""One seed in so many has no gaps or stalls; one in so many holds the clock gates open."""
_GATES_OPEN = "clock gates held open"
_CAMERA_TESTS = (*camera.TESTS, *camera.DVP_TESTS, *plain_hosts.CAMERA_TESTS)
ALWAYS_ON = {test.__name__: test for test in (*power.TESTS, *_CAMERA_TESTS)}
"""These run on a build with a camera input and power domains."""


@dataclass(frozen=True)
class Job:
    core: str
    test: str
    seed: int

    @property
    def stress(self) -> int | None:
        """The seed of the buses' gaps and stalls. Some jobs have none, and check timing."""
        return self.seed if self.seed % _CALM else None

    @property
    def test_enable(self) -> bool:
        return self.seed % _UNGATED == 1


@dataclass(frozen=True)
class Verdict:
    job: Job
    seconds: float
    failure: str | None = None
    details: str = ""
    covered: frozenset[str] = field(default_factory=frozenset)


def random_tests(core: AnyCore) -> dict[str, Test]:
    return {test.__name__: test for test in (*models.RANDOM_TESTS, *core.random_tests)}


def tests(core: AnyCore) -> dict[str, Test]:
    shell = (*frame_faults.TESTS, *bus_faults.TESTS, *plain_hosts.TESTS)
    directed = (*models.TESTS, *core.directed_tests, *shell)
    return random_tests(core) | {test.__name__: test for test in directed} | ALWAYS_ON


def planned_bins(core: AnyCore) -> set[str]:
    """A core with a read port has that port's error among its own bins."""
    errors = {name.removeprefix("common.") for name in fields(core.name) if ".error." in name}
    return errors - {"error.memory"} | core.bins | power.BINS | camera.BINS | {_GATES_OPEN}


def plan(core: AnyCore, seeds: Iterable[int], only: str | None = None) -> list[Job]:
    """The jobs of some seeds; with `only`, just that test, for every seed."""
    known, always = tests(core), random_tests(core)
    if only is not None:
        return [Job(core.name, only, seed) for seed in seeds if only in known]
    return [
        Job(core.name, name, seed)
        for seed in seeds
        # Shifted in each round, so that a test meets every kind of model.
        for n, name in enumerate(known)
        if name in always or (n + seed + seed // ROTATION) % ROTATION == 0
    ]


def draw_build(core: AnyCore, seed: int) -> Build:
    number, build = seed // SEEDS_PER_BUILD, core.build_class.preset(trace=True)
    if not number:
        return build
    if core.other_datapath and seed in OTHER_DATAPATH_SEEDS:
        return core.build_class.preset(core.other_datapath, trace=True)
    random = np.random.default_rng(number)
    choices = core.random_parameters.items()
    build = build.changed({name: int(random.choice(values)) for name, values in choices})
    # So that a short regression meets the units that `default` leaves out.
    return build.changed(dict.fromkeys(core.optional_units, True)) if number == 1 else build


def always_on_build(core: AnyCore, seed: int) -> Build:
    """Every other build has no buffer, so that NeuE meets frames as they come too."""
    build = core.build_class.preset("always_on", trace=True, **core.small_parameters)
    return build.changed({"buffer_side": 0}) if seed // SEEDS_PER_BUILD % 2 else build


def play(host: Host, job: Job, case: AnyCase) -> frozenset[str]:
    """Run one test on a fresh core, and return the coverage bins that it reached."""
    host.timeout = min(host.timeout, TIMEOUT)
    host.fields = host.fields | shell_fields(case.build)
    if job.test_enable:
        host.pins.set_test_enable(True)
        case.covered.add(_GATES_OPEN)
    tests(case.core)[job.test](host, case)
    return frozenset(case.covered | {f"error.{name}" for name in host.errors_seen})


def run_job(core: AnyCore, job: Job, setup: Setup) -> Verdict:
    """Draw a job's case and run it. Only a missing tool or bad usage raises."""
    began, build = time.perf_counter(), draw_build(core, job.seed)
    if job.test in ALWAYS_ON:
        build = always_on_build(core, job.seed)
    if ALWAYS_ON.get(job.test) in camera.DVP_TESTS:
        setup = replace(setup, backend="cocotb")
    try:
        scenario = functools.partial(play, job=job, case=core.case(build, job.seed))
        covered = run(core_design(build), core.name, scenario, setup, TIMEOUT_SECONDS)
    except (CheckError, InputError, ValueError) as error:
        details = f"{build!r}\n{traceback.format_exc()}"
        return Verdict(job, time.perf_counter() - began, str(error), details)
    return Verdict(job, time.perf_counter() - began, covered=covered)
