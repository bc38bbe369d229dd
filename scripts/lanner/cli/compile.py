"""`lanner compile`."""

from typing import Annotated

import typer

from lanner.cli.common import (
    BuildOption,
    ConfigOption,
    JsonOption,
    ModelArgument,
    OutputOption,
    SetOption,
    app,
    build_choice,
    emit,
)


@app.command("compile")
def compile_(
    model: ModelArgument,
    output: OutputOption,
    name: Annotated[str, typer.Option(help="Starts the file names and the C symbols.")] = "model",
    build: BuildOption = None,
    config: ConfigOption = None,
    settings: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a model's memory image as .bin, .hex and a C array."""
    from lanner.api.compile import Compiled, compile_model
    from lanner.views.console import say

    def show(done: Compiled) -> None:
        say(f"For {done.core}, build {done.build} (id 0x{done.build_id:08X}).")
        vectors = f", and {done.vector_bytes:,} of support vectors" * bool(done.vector_bytes)
        say(f"{done.image_bytes:,} bytes to load{vectors}.")
        say(f"Wrote {', '.join(done.files)} in {done.folder}.")

    choice = build_choice(build, config, settings)
    emit(compile_model(model, output, name=name, build=choice), as_json, show)
