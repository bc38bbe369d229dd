"""`lanner generate`."""

from pathlib import Path
from typing import Annotated

import typer

from lanner.cli.common import (
    BuildOption,
    ConfigOption,
    JsonOption,
    OutputOption,
    SetOption,
    app,
    build_choice,
    emit,
    progress_display,
)


@app.command()
def generate(
    core: Annotated[str, typer.Argument(metavar="CORE", help="neue, sapphire or system.")],
    output: OutputOption,
    top: Annotated[
        str | None, typer.Option(metavar="NAME", help="The top module's name; else lanner_CORE.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="With --data: the model for the testbench and the example.")
    ] = None,
    data: Annotated[Path | None, typer.Option(help="Test images for --model.")] = None,
    build: BuildOption = None,
    config: ConfigOption = None,
    settings: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a core's Verilog, with its driver, testbench and tool files."""
    from lanner.api.generate import Bundle, generate
    from lanner.views.console import say

    def show(bundle: Bundle) -> None:
        say(f"{bundle.top}: {bundle.core}, build {bundle.build} (id 0x{bundle.build_id:08X}).")
        say(f"Wrote {len(bundle.files)} files; start with {bundle.folder / 'README.md'}.")

    choice = build_choice(build, config, settings)
    with progress_display() as progress:
        bundle = generate(
            core, output, top=top, model=model, data=data, build=choice, progress=progress
        )
    emit(bundle, as_json, show)
