"""`lanner report`."""

from typing import Annotated

from typer import Option

from lanner.cli import common
from lanner_spec.errors import CheckError


@common.app.command()
def report(
    model: common.ModelArgument,
    data: common.DataArgument,
    output: common.OutputOption,
    verify: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Images to check in RTL: 20 for a tree, or 4 frames."),
    ] = None,
    bit_depth: common.BitDepthOption = None,
    fit: common.FitOption = None,
    build: common.BuildOption = None,
    config: common.ConfigOption = None,
    settings: common.SetOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Write one HTML page of results on test data."""
    from lanner.api.report import report
    from lanner.cli.views.console import say

    choice = common.build_choice(build, config, settings)
    with common.progress_display() as progress:
        result = report(
            model,
            common.source(data, bit_depth, fit),
            output,
            verify_images=verify,
            build=choice,
            progress=progress,
        )
    common.emit(result, as_json, lambda done: say(f"Wrote {done.path}"))
    if result.failure:
        raise CheckError(result.failure)
