"""`lanner predict`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument

from lanner.cli import common

if TYPE_CHECKING:
    from lanner.results.predict import Prediction


@common.app.command()
def predict(
    model: common.ModelArgument,
    images: Annotated[list[str], Argument(metavar="IMAGE...", help="Image files.")],
    bit_depth: common.BitDepthOption = None,
    fit: common.FitOption = None,
    as_json: common.JsonOption = False,
) -> None:
    """Label images with the golden model."""
    from lanner.api.predict import predict

    common.emit(predict(model, images, bit_depth=bit_depth, fit=fit), as_json, _show)


def _show(predictions: "list[Prediction]") -> None:
    for each in predictions:
        fired = each.fired if len(each.scores) > 1 else []
        print(each.path, each.label, f"{each.score:.3f}", *fired, sep="\t")
