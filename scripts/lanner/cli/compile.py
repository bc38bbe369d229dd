"""`lanner compile`."""

from typing import Annotated

from typer import Option

from lanner.cli import common


@common.app.command("compile")
def compile_(
    model: common.ModelArgument,
    output: common.OutputOption,
    name: Annotated[str, Option(help="Starts the file names and the C symbols.")] = "model",
    build: common.BuildOption = None,
    config: common.ConfigOption = None,
    settings: common.SetOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Write a model's memory image as .bin, .hex and a C array."""
    from lanner.api.compile import compile_model
    from lanner.cli.views.console import say
    from lanner.results.compile import Compiled

    def show(done: Compiled) -> None:
        say(f"For {done.core}, build {done.build} (id 0x{done.build_id:08X}).")
        vectors = f", and {done.vector_bytes:,} of support vectors" * bool(done.vector_bytes)
        say(f"{done.image_bytes:,} bytes to load{vectors}.")
        say(f"Wrote {', '.join(done.files)} in {done.folder}.")

    choice = common.build_choice(build, config, settings)
    common.emit(compile_model(model, output, name=name, build=choice), as_json, show)
