"""`lanner demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from lanner.cli import common
from lanner_spec.errors import CheckError


@common.app.command()
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("lanner-demo"),
    as_json: common.JsonOption = False,
) -> None:
    """Train, generate and verify both cores, with no data set."""
    from lanner.api.demo import demo
    from lanner.cli.views.demo import show_demo

    with common.progress_display() as progress:
        result = demo(out, progress=progress)
    common.emit(result, as_json, show_demo)
    if failure := result.neue.failure or result.sapphire.failure:
        raise CheckError(failure)
