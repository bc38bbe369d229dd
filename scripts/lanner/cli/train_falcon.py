"""`lanner train falcon`."""

from typing import Annotated

from typer import Option

from lanner.cli import common, threshold


@common.train_app.command("falcon")
def falcon(
    data: common.DataArgument,
    output: common.OutputOption,
    recipe: Annotated[
        str | None,
        Option(metavar="NAME", help="efficient (the default), paper or conv (a filter's default)."),
    ] = None,
    positive: threshold.Positive = None,
    none_of_these: threshold.NoneOfThese = False,
    coverage: threshold.Coverage = None,
    accuracy: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Reach this mean recall on the least energy. Default: near the best.",
        ),
    ] = None,
    size: Annotated[
        str | None,
        Option(
            metavar="WxH",
            help="The model's image size. Default: the images' own if small, else 75x50, "
            "or 48x48 for a conv filter.",
        ),
    ] = None,
    seed: common.SeedOption = 0,
    epochs: Annotated[int | None, Option(help="Default: by the number of images.")] = None,
    budget: Annotated[
        int | None, Option(help="Recipe efficient: how many candidates to train. Default: all.")
    ] = None,
    feature_threshold: Annotated[
        float | None,
        Option(help="Recipe paper: the confidence Δ that selects a feature. Default: 0.7."),
    ] = None,
    divergence: Annotated[
        str | None, Option(metavar="TEST", help="Recipe paper: margin (the default) or spread.")
    ] = None,
    fallback: Annotated[
        bool, Option(help="Recipe paper: add a flat network as the fallback.")
    ] = True,
    float_weights: Annotated[
        bool, Option(help="Keep the float weights, for comparison with the integer model.")
    ] = True,
    bit_depth: common.BitDepthOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Train a tree for NeuE, to classify images or filter frames."""
    from lanner.api.train_falcon import train_falcon
    from lanner.cli.views.classes import show_found
    from lanner.cli.views.train_falcon import show_training

    with common.progress_display() as progress:
        result = train_falcon(
            common.source(data, bit_depth),
            output,
            recipe=recipe,
            positive=threshold.one_label(positive),
            none_of_these=none_of_these,
            coverage=coverage,
            size=common.parse_size(size),
            accuracy=accuracy,
            seed=seed,
            epochs=epochs,
            budget=budget,
            feature_threshold=feature_threshold,
            divergence=divergence,
            fallback=fallback,
            float_weights=float_weights,
            progress=progress,
            found=None if as_json else show_found,
        )
    common.emit(result, as_json, show_training)
