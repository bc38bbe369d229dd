"""Run the constrained-random regression."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from lanner.parallel import in_parallel
from lanner.results.regress import Failure, Regression
from lanner_model.io.files import StrPath, output_folder
from lanner_spec.cores import CORES, build_class
from lanner_spec.errors import CheckError, InputError
from lanner_spec.progress import Progress, quiet
from lanner_tb.cores import table
from lanner_tb.regress.suite import Job, Verdict, plan, planned_bins, run_job, tests
from lanner_tb.run import Setup
from lanner_tb.tools import tool

SEEDS = 16
JUNIT = "results.xml"


def regress(
    output: StrPath = "lanner-regress",
    *,
    seeds: int = SEEDS,
    first_seed: int = 0,
    cores: Sequence[str] = CORES,
    test: str | None = None,
    backend: str = "cocotb",
    simulator: str = "verilator",
    waves: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = quiet,
) -> Regression:
    """Run the tests of `seeds` seeds, and write JUnit XML, and any waves, to `output`.

    A seed fixes the build, the model, the images and the bus traffic. A run with no test in it
    raises `CheckError`.
    """
    setup = Setup(backend, simulator)
    for core in cores:
        build_class(core)
    chosen = {name: table.CORES[name] for name in cores}
    known = sorted({name for core in chosen.values() for name in tests(core)})
    if test is not None and test not in known:
        raise InputError(f"there is no test {test!r}; choose from {', '.join(known)}")
    numbers = range(first_seed, first_seed + seeds)
    work = [job for core in chosen.values() for job in plan(core, numbers, test)]
    if not work:
        raise CheckError("no test ran")
    work.sort(key=lambda job: job.seed)  # mixes the cores, so that they compile side by side
    tool("verilator" if simulator == "verilator" else "iverilog")

    def replay(job: Job) -> str:
        where = f"--core {job.core} --test {job.test} --first-seed {job.seed} --seeds 1"
        return f"lanner regress {where} --backend {backend} --simulator {simulator} --waves"

    with output_folder(output, "regress", inputs=()) as folder:
        recorded = [folder / f"{_name(job)}.fst" if waves else None for job in work]
        calls = [
            (chosen[job.core], job, replace(setup, stress=job.stress, waves=file))
            for job, file in zip(work, recorded, strict=True)
        ]
        verdicts: list[Verdict] = []
        progress("Running tests", 0, len(work))
        for verdict in in_parallel(run_job, calls, jobs, scheduler):
            verdicts.append(verdict)
            progress("Running tests", len(verdicts), len(work))
        _junit(verdicts, replay).write(folder / JUNIT, "utf-8", xml_declaration=True)

    planned = {name: planned_bins(core) for name, core in chosen.items()}
    missed = {
        name: sorted(bins.difference(*(v.covered for v in verdicts if v.job.core == name)))
        for name, bins in planned.items()
    }
    return Regression(
        tests=len(verdicts),
        failures=[Failure(_name(v.job), v.failure, replay(v.job)) for v in verdicts if v.failure],
        functional_coverage={c: 1 - len(missed[c]) / len(planned[c]) for c in cores},
        bins_missed=missed,
        junit=Path(output) / JUNIT,
    )


def _name(job: Job) -> str:
    return f"{job.core}-{job.test}-{job.seed}"


def _junit(verdicts: list[Verdict], replay: Callable[[Job], str]) -> ElementTree.ElementTree:
    failures = sum(bool(verdict.failure) for verdict in verdicts)
    root = ElementTree.Element("testsuites")
    totals = {"tests": str(len(verdicts)), "failures": str(failures), "errors": "0"}
    suite = ElementTree.SubElement(root, "testsuite", totals, name="lanner regress")
    for verdict in verdicts:
        job = verdict.job
        names = {"classname": job.core, "name": f"{job.test}[{job.seed}]"}
        case = ElementTree.SubElement(suite, "testcase", names, time=f"{verdict.seconds:.2f}")
        if verdict.failure:
            failure = ElementTree.SubElement(case, "failure", message=_printable(verdict.failure))
            failure.text = _printable(f"{replay(job)}\n\n{verdict.details}")
    ElementTree.indent(root)
    return ElementTree.ElementTree(root)


def _printable(text: str) -> str:
    """Simulator logs may hold control characters, which XML cannot."""
    return re.sub(r"[\x00-\x08\x0b-\x1f]", "", text)
