"""`lanner inspect`."""

from lanner.cli import common


@common.app.command()
def inspect(model: common.ModelArgument, as_json: common.JsonOption = False) -> None:
    """Show what a model holds, and which builds it fits."""
    from lanner.api.inspect import inspect
    from lanner.cli.views.model import show_model

    common.emit(inspect(model), as_json, show_model)
