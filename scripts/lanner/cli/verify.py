"""`lanner verify`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from lanner.cli import common
from lanner_spec.errors import CheckError

WAVES_FOLDER = "lanner-waves"


@common.app.command()
def verify(
    model: common.ModelArgument,
    data: common.DataArgument,
    limit: Annotated[
        int | None, Option(min=1, help="Images to take, spread over the data.")
    ] = None,
    backend: Annotated[
        Literal["cocotb", "native"] | None,
        Option(case_sensitive=False, help="native, unless the simulator is icarus."),
    ] = None,
    simulator: common.SimulatorOption = "verilator",
    rtl: Annotated[
        Path | None, Option(metavar="DIR", help="Check what this bundle's .f file lists.")
    ] = None,
    waves: Annotated[bool, Option("--waves", help=f"Record waves in {WAVES_FOLDER}/.")] = False,
    stress: Annotated[
        int | None, Option(min=0, metavar="SEED", help="Add random gaps and stalls.")
    ] = None,
    jobs: common.JobsOption = None,
    bit_depth: common.BitDepthOption = None,
    fit: common.FitOption = None,
    build: common.BuildOption = None,
    config: common.ConfigOption = None,
    settings: common.SetOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Compare the RTL with the golden model, bit for bit."""
    from lanner.api.verify import verify
    from lanner.cli.views.verify import show_verification

    with common.progress_display() as progress:
        result = verify(
            model,
            common.source(data, bit_depth, fit),
            limit=limit,
            backend=backend,
            simulator=simulator,
            build=common.build_choice(build, config, settings),
            rtl=rtl,
            waves=WAVES_FOLDER if waves else None,
            stress=stress,
            jobs=jobs,
            progress=progress,
        )
    common.emit(result, as_json, show_verification)
    if result.failure:
        raise CheckError(result.failure)
