"""Say what a model holds, and which builds it fits."""

from typing import Any

from lanner_model import kinds
from lanner_model.io.files import StrPath
from lanner_model.models.file import as_model
from lanner_model.models.model import Model
from lanner_spec.errors import InputError

FITS = "fits"


def inspect(model: StrPath | Model) -> dict[str, Any]:
    """A description in JSON values. Under `builds`, each build has `fits`, or why it does not."""
    loaded = as_model(model)
    builds = kinds.kind_of(loaded).build_class

    def fit(name: str) -> str:
        try:
            kinds.compile_model(loaded, builds.preset(name))
        except InputError as misfit:
            return str(misfit)
        return FITS

    return loaded.describe() | {"builds": {name: fit(name) for name in builds.named}}
