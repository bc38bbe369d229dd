"""`lanner import`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lanner.cli import common, threshold
from lanner_spec.errors import InputError


@common.app.command("import")
def import_command(
    network: Annotated[Path, Argument(metavar="NET", help="An ONNX or TFLite classifier.")],
    calibrate: Annotated[
        Path, Option(metavar="DATA", help="At least 10 images like those that it was trained on.")
    ],
    output: common.OutputOption,
    classes: Annotated[
        str | None,
        Option(metavar="A,B,...", help="Each output's name. Default: DATA's, in order."),
    ] = None,
    size: Annotated[
        str | None, Option(metavar="WxH", help="The image size, if the file leaves it open.")
    ] = None,
    white: Annotated[
        float | None, Option(help="A white pixel before --mean and --std: 1 or 255.")
    ] = None,
    mean: Annotated[str | None, Option(metavar="R,G,B", help="Subtracted from the pixels.")] = None,
    std: Annotated[
        str | None, Option(metavar="R,G,B", help="Divides the pixels, after --mean.")
    ] = None,
    bgr: Annotated[bool, Option("--bgr", help="The network takes blue first.")] = False,
    tolerance: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="The share of answers that may change to save energy. "
            "Default: 0.035 for a quantised file, else 0.",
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
    """Turn an ONNX or TFLite network into a model for NeuE.

    The model is checked against the source network. Without --white, --mean, --std or --bgr, the
    file's input range or DATA's labels must settle how pixels are scaled.
    """
    from lanner.api.import_network import import_network
    from lanner.cli.views.import_network import show_imported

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
    common.emit(result, as_json, show_imported)


def _numbers(option: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{option} {text}: expected numbers, such as 0.5,0.5,0.5") from None
