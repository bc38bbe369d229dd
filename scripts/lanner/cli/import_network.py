"""`lanner import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lanner.cli import common, threshold
from lanner_spec.errors import InputError

if TYPE_CHECKING:
    from lanner.api.import_network import Imported


@common.app.command("import")
def import_command(
    network: Annotated[Path, Argument(metavar="NET", help="An ONNX or TFLite classifier.")],
    calibrate: Annotated[
        Path, Option(metavar="DATA", help="Images like those that it was trained on.")
    ],
    output: common.OutputOption,
    classes: Annotated[
        str | None,
        Option(metavar="A,B,...", help="Each output's name. Default: DATA's, in order."),
    ] = None,
    size: Annotated[
        str | None, Option(metavar="WxH", help="If the file leaves the size open.")
    ] = None,
    white: Annotated[
        float | None, Option(help="A white pixel before --mean and --std: 1 or 255.")
    ] = None,
    mean: Annotated[str | None, Option(metavar="R,G,B", help="Subtracted from the pixels.")] = None,
    std: Annotated[str | None, Option(metavar="R,G,B", help="Then divides them.")] = None,
    bgr: Annotated[bool, Option("--bgr", help="The network takes blue first.")] = False,
    tolerance: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Answers that may change to save energy. Default: 0.035 if quantised, else 0.",
        ),
    ] = None,
    fallback_of: Annotated[
        str | None,
        Option(metavar="MODEL", help="Write this tree, with the network as its fallback."),
    ] = None,
    accuracy: Annotated[
        float | None, Option(metavar="SHARE", help="What that tree should reach on DATA.")
    ] = None,
    positive: threshold.Positive = None,
    none_of_these: threshold.NoneOfThese = False,
    coverage: threshold.Coverage = None,
    bit_depth: common.BitDepthOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Turn an ONNX or TFLite network into a FALCON model, and check it against the source.

    Without --white, --mean, --std or --bgr, the file's input range or DATA's labels must settle
    how pixels are scaled.
    """
    from lanner.api.import_network import import_network

    with common.progress_display() as progress:
        result = import_network(
            network,
            common.source(calibrate, bit_depth),
            output,
            classes=None if classes is None else [name.strip() for name in classes.split(",")],
            size=common.parse_size(size),
            white=white,
            mean=_numbers("--mean", mean),
            std=_numbers("--std", std),
            bgr=bgr,
            tolerance=tolerance,
            fallback_of=fallback_of,
            accuracy=accuracy,
            positive=threshold.one_label(positive),
            none_of_these=none_of_these,
            coverage=coverage,
            progress=progress,
        )
    common.emit(result, as_json, _show)


def _numbers(option: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{option} {text}: expected numbers, such as 0.5,0.5,0.5") from None


def _show(result: "Imported") -> None:
    from lanner.cli.views.threshold import show_threshold

    width, height = result.size
    print(f"Wrote {result.model}")
    print(f"Network: {result.layers} layers, {result.weights:,} weights, {width}x{height} images")
    print(f"Pixels:  {result.scaling}" + " (inferred)" * result.scaling_guessed)
    print(f"Classes: {', '.join(result.classes)}")
    if result.economised:
        print("Some precision was traded for cycles and energy; --tolerance 0 keeps it")
    print(f"On {result.images:,} calibration images:")
    shares = f"{result.agreement:.1%}, and on {result.clear_agreement:.1%} of the clear cases"
    print(f"  it agrees with {result.runtime} on {shares}")
    if result.accuracy is None:
        print("  no image is labelled with these classes, so accuracy was not measured")
    else:
        print(f"  accuracy {result.accuracy:.1%}, against the source's {result.float_accuracy:.1%}")
    if result.tree_accuracy is not None:
        print(f"The tree: {result.tree_accuracy:.1%}, falling back on {result.fallback_share:.1%}")
    show_threshold(result.validation, result.none_of_these_share)
