"""The regression's tests, and how one of them runs."""

import functools
import time
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from lanner_spec.errors import CheckError, InputError
from lanner_tb.design import core_design
from lanner_tb.host import Host
from lanner_tb.regress import bus_faults, engine_tests, frame_faults
from lanner_tb.regress.case import Case
from lanner_tb.regress.draw import draw_build, draw_case
from lanner_tb.run import Setup, run

Test = Callable[[Host, Case], None]

TIMEOUT = 1_000_000
"""The time-out of every wait, in cycles. No drawn model needs a third of that for a frame."""
TIMEOUT_SECONDS = 1800
"""The time-out of a whole test under cocotb."""
ROTATION = 4
"""A seed runs the random tests and one in this many of the directed ones."""
_CALM = 3


@dataclass(frozen=True)
class Job:
    core: str
    test: str
    seed: int

    @property
    def stress(self) -> int | None:
        """The seed of the buses' gaps and stalls. Some jobs have none, and check timing."""
        return self.seed if self.seed % _CALM else None


@dataclass(frozen=True)
class Verdict:
    job: Job
    seconds: float
    failure: str | None = None
    details: str = ""
    covered: frozenset[str] = field(default_factory=frozenset)


def tests(core: str) -> dict[str, Test]:
    every = (*engine_tests.TESTS[core], *frame_faults.TESTS, *bus_faults.TESTS)
    return {test.__name__: test for test in every}


def plan(core: str, seeds: Iterable[int], only: str | None = None) -> list[Job]:
    """The jobs of some seeds; with `only`, just that test, for every seed."""
    known = tests(core)
    if only is not None:
        return [Job(core, only, seed) for seed in seeds if only in known]
    return [
        Job(core, name, seed)
        for seed in seeds
        # Shifted in each round, so that a test meets every kind of model.
        for n, (name, test) in enumerate(known.items())
        if test in engine_tests.EVERY_SEED or (n + seed + seed // ROTATION) % ROTATION == 0
    ]


def play(host: Host, test: str, case: Case) -> frozenset[str]:
    """Run one test on a fresh core, and return the coverage bins that it reached."""
    host.timeout = min(host.timeout, TIMEOUT)
    case.covered.clear()
    tests(case.build.core)[test](host, case)
    errors = {f"error.{name}" for name in host.errors_seen}
    return frozenset(errors | case.covered)


def run_job(job: Job, setup: Setup) -> Verdict:
    """Draw a job's case and run it. Only a missing tool or bad usage raises."""
    began, build = time.perf_counter(), draw_build(job.core, job.seed)
    try:
        scenario = functools.partial(play, test=job.test, case=draw_case(build, job.seed))
        covered = run(core_design(build), job.core, scenario, setup, TIMEOUT_SECONDS)
    except (CheckError, InputError, ValueError) as error:
        details = f"{build!r}\n{traceback.format_exc()}"
        return Verdict(job, time.perf_counter() - began, str(error), details)
    return Verdict(job, time.perf_counter() - began, covered=covered)
