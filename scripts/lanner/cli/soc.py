"""`lanner soc` and `lanner bitstream`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from lanner.cli import common
from lanner_spec.errors import CheckError


@common.app.command()
def soc(
    model: common.ModelArgument = "cifar10-small",
    data: Annotated[
        Path | None, Argument(metavar="DATA", help="Test images; else the demo's.")
    ] = None,
    limit: Annotated[int, Option(min=1, help="Images to take, spread over the data.")] = 4,
    input: Annotated[
        Literal["dvp", "stream"],
        Option(case_sensitive=False, help="A VGA camera, or a stream of the model's size."),
    ] = "dvp",
    output: Annotated[
        Path | None, Option("--output", "-o", help="Keep the Verilog, firmware and log here.")
    ] = None,
    bit_depth: common.BitDepthOption = None,
    fit: common.FitOption = None,
    build: common.BuildOption = None,
    config: common.ConfigOption = None,
    settings: common.SetOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Simulate a RISC-V SoC with a camera and the model's core.

    It passes if every result that the firmware prints is the golden model's.
    """
    from lanner.api.soc import simulate_soc
    from lanner.cli.views.soc import show_soc

    with common.progress_display() as progress:
        result = simulate_soc(
            model,
            common.source(data, bit_depth, fit) if data else None,
            limit=limit,
            input=input,
            build=common.build_choice(build, config, settings),
            output=output,
            progress=progress,
        )
    common.emit(result, as_json, show_soc)
    if result.failure:
        raise typer.Exit(CheckError.exit_code)


@common.app.command()
def bitstream(
    output: common.OutputOption,
    model: common.ModelArgument = "cifar10-small",
    build: common.BuildOption = None,
    config: common.ConfigOption = None,
    settings: common.SetOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Build the RISC-V SoC for a ULX3S-85F with an OV7670 camera.

    It has not run on a board.
    """
    from lanner.api.soc import build_bitstream
    from lanner.cli.views.soc import show_bitstream

    choice = common.build_choice(build, config, settings)
    with common.progress_display() as progress:
        result = build_bitstream(model, output, build=choice, progress=progress)
    common.emit(result, as_json, show_bitstream)
