"""The regression on one small native build, for the benchmarks that measure how well it bites."""

from collections.abc import Iterator
from pathlib import Path

from lanner_spec.build import Build
from lanner_spec.cores import build_class
from lanner_tb.host import Host
from lanner_tb.native import NativeTransport
from lanner_tb.regress.draw import draw_case
from lanner_tb.regress.engine_tests import EVERY_SEED
from lanner_tb.regress.suite import Job, plan, play

SEEDS = range(16)
TIMEOUT = 300_000
_SMALL = {
    "neue": {
        "lanes": 8,
        "weight_kib": 32,
        "activation_kib": 32,
        "table_kib": 4,
        "bank_kib": 16,
        "weight_fifo_depth": 64,
        "t_buffer_depth": 2,
        "feature_slots": 4,
    },
    "sapphire": {
        "max_line": 4096,
        "s_lanes": 2,
        "point_fifo": 128,
        "ring_cells": 8192,
        "pooling_entries": 512,
        "fisher_lanes": 2,
        "svm_lanes": 2,
        "max_dimensions": 256,
        "max_components": 8,
        "max_terms": 1024,
        "queue_bytes": 1024,
    },
}
CORES = tuple(_SMALL)


def small_build(core: str) -> Build:
    return build_class(core).preset(trace=True, **_SMALL[core])


def jobs(core: str) -> list[Job]:
    """The regression's jobs, with the random models first, since they catch the most."""
    first = {test.__name__ for test in EVERY_SEED}
    return sorted(plan(core, SEEDS), key=lambda job: job.test not in first)


def run_suite(
    core: str, library: Path, fault: int = 0, record: Path | None = None
) -> Iterator[Job]:
    """Yield each job just before it runs. A job that fails raises."""
    for job in jobs(core):
        yield job
        with NativeTransport(library, job.stress, fault) as pins:
            if record:
                pins.record(record / f"{job.test}-{job.seed}.dat")
            host = Host(pins, core)
            host.timeout = TIMEOUT
            play(host, job.test, draw_case(small_build(core), job.seed))
