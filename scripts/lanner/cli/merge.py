"""`lanner merge`."""

from typing import Annotated, Any

from typer import Argument

from lanner.cli import common


@common.app.command()
def merge(
    models: Annotated[list[str], Argument(metavar="MODEL MODEL...", help="Models to join.")],
    output: common.OutputOption,
    as_json: common.JsonOption = False,
) -> None:
    """Join FALCON trees, or a SAPPHIRE filter and a tree, with no retraining."""
    from lanner.api.merge import merge

    def show(facts: dict[str, Any]) -> None:
        print(f"Wrote {output}: a {facts['kind']} model of {len(facts['classes'])} classes")

    common.emit(merge(models, output).describe(), as_json, show)
