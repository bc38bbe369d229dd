"""The regression on one build, natively, to measure how well it bites."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from lanner_spec.build import Build
from lanner_spec.errors import CheckError
from lanner_tb.host import Host
from lanner_tb.mutation.replay import Call, Recorder, answers_alike
from lanner_tb.native import NativeTransport
from lanner_tb.regress.case import AnyCore
from lanner_tb.regress.suite import ALWAYS_ON, Job, plan, play, random_tests
from lanner_tb.transport import Transport

SEEDS = range(16)
TIMEOUT = 300_000
"""In cycles. It is short, since many faults hang the core."""
_DIRECTED_ODDS = 4
"""A random test is taken to catch this many times the faults that a directed one does."""


@dataclass(frozen=True)
class Pass:
    """A job that passed with no fault in force."""

    job: Job
    cycles: int
    calls: list[Call]


@dataclass(frozen=True)
class Suite:
    """The jobs of `SEEDS` on a `library` of `build`."""

    core: AnyCore
    build: Build
    library: Path
    timeout: int = TIMEOUT

    @property
    def jobs(self) -> list[Job]:
        """All but those that need another build."""
        return [job for job in plan(self.core, SEEDS) if job.test not in ALWAYS_ON]

    def require_pass(self, job: Job, coverage: Path | None = None) -> Pass:
        """Run a job with no fault in force. A library that counts `coverage` writes it there."""
        with NativeTransport(self.library, job.stress) as pins:
            if coverage:
                pins.record(coverage)
            recorder = Recorder(pins)
            try:
                self._play(job, cast(Transport, recorder))
            except CheckError as error:
                raise CheckError(f"{job}: {error}") from error
            return Pass(job, pins.cycles, recorder.calls)

    def passes(self) -> list[Pass]:
        """Every job, those first that are likely to catch the most faults for their cycles."""
        passes = sorted(map(self.require_pass, self.jobs), key=lambda each: each.cycles)
        random, runs = random_tests(self.core), Counter[str]()
        cycles_for_a_catch = {}
        for each in passes:
            test = each.job.test
            runs[test] += 1  # Each run of a test leaves less for the next one to find.
            odds = 1 if test in random else _DIRECTED_ODDS
            cycles_for_a_catch[each.job] = each.cycles * runs[test] * odds
        return sorted(passes, key=lambda each: cycles_for_a_catch[each.job])

    def fails(self, passed: Pass, fault: int) -> bool:
        """Whether the job fails with `fault` in force."""
        job = passed.job
        with NativeTransport(self.library, job.stress, fault) as pins:
            if answers_alike(pins, passed.calls):
                return False
        with NativeTransport(self.library, job.stress, fault) as pins:
            try:
                self._play(job, pins)
            except CheckError:
                return True
        return False

    def _play(self, job: Job, pins: Transport) -> None:
        host = Host(pins, self.core.name)
        host.timeout = self.timeout
        play(host, job, self.core.case(self.build, job.seed))
