"""`lanner demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lanner.cli import common
from lanner_spec.errors import CheckError

if TYPE_CHECKING:
    from lanner.api.demo import Demo


@common.app.command()
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("lanner-demo"),
    as_json: common.JsonOption = False,
) -> None:
    """Train, generate and verify both cores, with no data set."""
    from lanner.api.demo import demo
    from lanner.cli.views.verify import failure

    with common.progress_display() as progress:
        result = demo(out, progress=progress)
    common.emit(result, as_json, _show)
    for check in (result.neue, result.sapphire):
        if check.mismatches:
            raise CheckError(failure(check))


def _show(result: "Demo") -> None:
    from lanner.api.demo import POSITIVE
    from lanner.cli.views.console import say, show_table

    tree, detector = result.falcon, result.detector
    checks = (result.neue, result.sapphire)
    passed = f"{detector.coverage:.1%} of {POSITIVE} kept, {detector.frames_transmitted:.1%} sent"
    show_table(
        "Crops of eight photographs, tested on regions that training never saw",
        ["", "FALCON on NeuE", "SAPPHIRE"],
        [
            ["Result", f"{tree.accuracy:.1%} right", passed],
            ["Estimated µJ per image", *(f"{each.energy_uj:.3g}" for each in (tree, detector))],
            ["Cycles per image, RTL", *(f"{each.cycles_per_image:,.0f}" for each in checks)],
            ["Images under cocotb", *(each.images for each in checks)],
            ["Values compared", *(f"{each.values_compared:,}" for each in checks)],
            ["Mismatches", *(each.mismatches for each in checks)],
        ],
    )
    say(f"The images, models and Verilog are in {result.folder}")
