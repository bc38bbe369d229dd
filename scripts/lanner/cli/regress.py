"""`lanner regress`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lanner.cli import common
from lanner_spec.errors import CheckError

if TYPE_CHECKING:
    from lanner.results.regress import Regression


@common.app.command()
def regress(
    seeds: Annotated[int, Option(min=0, help="How many seeds to run.")] = 16,
    first_seed: Annotated[int, Option(min=0, max=2**31 - 1, help="The seed to start at.")] = 0,
    core: Annotated[list[str] | None, Option(help=f"{common.CORES}; all unless given.")] = None,
    test: Annotated[str | None, Option(help="Run only the test of this name.")] = None,
    backend: common.BackendOption = "cocotb",
    simulator: common.SimulatorOption = "verilator",
    waves: Annotated[bool, Option("--waves", help="Record each test's waves.")] = False,
    jobs: common.JobsOption = None,
    scheduler: common.SchedulerOption = None,
    output: common.OutputOption = Path("lanner-regress"),
    as_json: common.JsonOption = False,
) -> None:
    """Run constrained-random tests of the three cores.

    Each seed draws a build, a model, images and bus traffic.
    """
    from lanner.api.regress import regress
    from lanner_spec.cores import CORES

    with common.progress_display() as progress:
        result = regress(
            output,
            seeds=seeds,
            first_seed=first_seed,
            cores=list(dict.fromkeys(name.lower() for name in core or CORES)),
            test=test,
            backend=backend,
            simulator=simulator,
            waves=waves,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
        )
    common.emit(result, as_json, _show)
    if result.failures:
        raise CheckError(f"{len(result.failures)} of {result.tests} tests failed")


def _show(result: "Regression") -> None:
    for failure in result.failures:
        print(f"FAIL {failure.test}: {failure.cause}\n  replay: {failure.replay}")
    for core, share in result.functional_coverage.items():
        missed = ", ".join(result.bins_missed[core])
        print(f"{core}: functional coverage {share:.0%}{missed and f'; not reached: {missed}'}")
    print(f"JUnit XML: {result.junit}")
    print(f"{result.tests - len(result.failures)} passed, {len(result.failures)} failed")
