"""`lanner merge`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lanner.cli import common


@common.app.command()
def merge(
    models: Annotated[list[str], Argument(metavar="MODEL MODEL...", help="Models to join.")],
    output: common.OutputOption,
    data: Annotated[
        Path | None,
        Option(
            "--data", metavar="DATA", help="Images of the trees' classes, to train the chooser."
        ),
    ] = None,
    recipe: Annotated[
        str,
        Option(
            metavar="NAME", help="chooser, or paper, which needs no data but is far less accurate."
        ),
    ] = "chooser",
    seed: common.SeedOption = 0,
    bit_depth: common.BitDepthOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Join FALCON trees, or a SAPPHIRE detector and a tree.

    Trees are put behind a small network, the chooser, which picks one of them for each image. The
    models' own nodes are not retrained.
    """
    from lanner.api.merge import merge_models
    from lanner.cli.views.classes import show_found
    from lanner.cli.views.train_falcon import show_merger

    images = None if data is None else common.source(data, bit_depth)
    found = None if as_json else show_found
    with common.progress_display() as progress:
        result = merge_models(
            models, output, data=images, recipe=recipe, seed=seed, progress=progress, found=found
        )
    facts = {**result.model.describe(), "chooser": result.chooser}
    common.emit(facts, as_json, lambda _: show_merger(result))
