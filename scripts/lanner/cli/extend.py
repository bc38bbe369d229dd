"""`lanner extend`."""

from lanner.cli import common


@common.app.command("extend")
def extend(
    model: common.ModelArgument,
    data: common.DataArgument,
    output: common.OutputOption,
    seed: common.SeedOption = 0,
    bit_depth: common.BitDepthOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Add classes to a FALCON tree, reusing its nodes.

    DATA holds the old classes and the new.
    """
    from lanner.api.extend import extend
    from lanner.cli.views.classes import show_found
    from lanner.cli.views.train_falcon import show_extension

    with common.progress_display() as progress:
        result = extend(
            model,
            common.source(data, bit_depth),
            output,
            seed=seed,
            progress=progress,
            found=None if as_json else show_found,
        )
    common.emit(result, as_json, show_extension)
