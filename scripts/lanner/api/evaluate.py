"""Measure a model of any kind on test data."""

import importlib
import inspect
from typing import Any

from lanner_model.io.files import StrPath
from lanner_model.models.file import Packable, as_model
from lanner_spec.config import BuildChoice
from lanner_spec.errors import InputError
from lanner_spec.progress import Progress, quiet


def evaluate(
    model: StrPath | Packable,
    data: StrPath,
    *,
    build: BuildChoice = BuildChoice(),
    progress: Progress = quiet,
    **options: Any,
) -> Any:
    """Call `evaluate_falcon`, `evaluate_sapphire` or `evaluate_system`, by the model's kind."""
    loaded = as_model(model)
    name = f"evaluate_{loaded.kind}"
    function = getattr(importlib.import_module(f"lanner.api.{name}"), name)
    for option in options.keys() - inspect.signature(function).parameters.keys():
        raise InputError(f"the {option} option does not apply to a {loaded.kind} model")
    return function(loaded, data, build=build, progress=progress, **options)
