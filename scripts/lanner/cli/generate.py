"""`lanner generate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from lanner.cli import common


@common.app.command()
def generate(
    core: common.CoreArgument,
    output: common.OutputOption,
    top: Annotated[
        str | None, Option(metavar="NAME", help="The top module's name; else lanner_CORE.")
    ] = None,
    model: Annotated[
        str | None, Option(help="With --data: the model for the testbench and the example.")
    ] = None,
    data: Annotated[Path | None, Option(help="Test images for --model.")] = None,
    bit_depth: common.BitDepthOption = None,
    build: common.BuildOption = None,
    config: common.ConfigOption = None,
    settings: common.SetOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Write a core's Verilog, with its driver and testbench."""
    from lanner.api.generate import generate
    from lanner.cli.views.console import say
    from lanner.results.generate import Bundle

    def show(bundle: Bundle) -> None:
        say(f"{bundle.top}: {bundle.core}, build {bundle.build} (id 0x{bundle.build_id:08X}).")
        say(f"Wrote {len(bundle.files)} files; start with {bundle.folder / 'README.md'}.")

    choice = common.build_choice(build, config, settings)
    with common.progress_display() as progress:
        bundle = generate(
            core,
            output,
            top=top,
            model=model,
            data=common.source(data, bit_depth) if data else None,
            build=choice,
            progress=progress,
        )
    common.emit(bundle, as_json, show)
