"""The regression on a core's small build, natively, to measure how well it bites."""

from collections.abc import Iterator
from pathlib import Path

from lanner_spec.errors import CheckError
from lanner_tb.host import Host
from lanner_tb.native import NativeTransport
from lanner_tb.regress.case import AnyCore
from lanner_tb.regress.suite import ALWAYS_ON, Job, plan, play

SEEDS = range(16)
TIMEOUT = 300_000
"""In cycles. It is short, since many faults hang the core."""


def failures(
    core: AnyCore, library: Path, fault: int = 0, record: Path | None = None
) -> Iterator[tuple[Job, CheckError]]:
    """Each job that fails, as it is found. A seed's random tests catch the most, and come first."""
    jobs = [job for job in plan(core, SEEDS) if job.test not in ALWAYS_ON]  # they need other builds
    for job in jobs:
        with NativeTransport(library, job.stress, fault) as pins:
            if record:
                pins.record(record / f"{job.test}-{job.seed}.dat")
            host = Host(pins, core.name)
            host.timeout = TIMEOUT
            try:
                play(host, job, core.case(core.small_build, job.seed))
            except CheckError as error:
                yield job, error


def require_pass(core: AnyCore, library: Path, record: Path | None = None) -> None:
    """With no fault in force, every job must pass."""
    for job, error in failures(core, library, record=record):
        raise CheckError(f"{job}: {error}") from error
